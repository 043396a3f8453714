#include "controlplane/disk/uring_queue.hpp"

#include <liburing.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"

namespace sherd {
namespace {

class UringQueue final : public IoQueue {
 public:
  UringQueue() {
    if (const int result = io_uring_queue_init(BlockDevice::most_pending, &ring_, 0); result < 0) {
      throw Error("{}", describe_errno(-result));
    }
    // This feature came with the plain read and write operations, in Linux 5.6.
    if ((ring_.features & IORING_FEAT_RW_CUR_POS) == 0) {
      io_uring_queue_exit(&ring_);
      throw Error("the kernel is older than 5.6");
    }
  }
  UringQueue(const UringQueue&) = delete;
  UringQueue& operator=(const UringQueue&) = delete;

  ~UringQueue() override {
    // The kernel may still be using the buffers.
    while (in_kernel_ != 0) {
      io_uring_cqe* completion = nullptr;
      const int result = io_uring_wait_cqe(&ring_, &completion);
      if (result == -EINTR) continue;
      SHERD_ASSERT(result == 0);
      io_uring_cqe_seen(&ring_, completion);
      --in_kernel_;
    }
    io_uring_queue_exit(&ring_);
  }

  void submit(IoRequest request) override {
    SHERD_ASSERT(request.operation.transfers());
    const auto transfer = std::ranges::find_if(transfers_, [](const Transfer& each) { return !each.request.target; });
    SHERD_ASSERT(transfer != transfers_.end());
    *transfer = {std::move(request)};
    start(*transfer);
  }

  std::optional<DiskOperation> poll() override {
    while (io_uring_cq_ready(&ring_) != 0) {
      io_uring_cqe* completion = nullptr;
      if (io_uring_peek_cqe(&ring_, &completion) != 0) break;
      Transfer& transfer = *static_cast<Transfer*>(io_uring_cqe_get_data(completion));
      const int result = completion->res;
      io_uring_cqe_seen(&ring_, completion);
      --in_kernel_;
      if (ends(transfer, result)) return std::exchange(transfer, {}).request.operation;
      start(transfer);
    }
    return std::nullopt;
  }

  int descriptor() const override { return ring_.ring_fd; }

 private:
  struct Transfer {
    IoRequest request;
    size_t done = 0;
    int interruptions = 0;
  };

  /// Takes note of a result. False if the rest of the transfer must be started again.
  static bool ends(Transfer& transfer, int result) {
    constexpr int most_interruptions = 16;
    DiskOperation& operation = transfer.request.operation;
    if (result > 0) {
      transfer.done += static_cast<size_t>(result);
      if (transfer.done == operation.buffer.size()) return true;
      if (transfer.done % block_bytes == 0) return false;
    }
    // The kernel cancels what a thread leaves behind when it ends, and another thread may be finishing the log.
    const bool interrupted = result == -ECANCELED || result == -EINTR || result == -EAGAIN;
    if (interrupted && ++transfer.interruptions <= most_interruptions) return false;
    operation.error = result < 0 ? -result : cut_short_error(operation);
    return true;
  }

  void start(Transfer& transfer) {
    DiskOperation& operation = transfer.request.operation;
    const MutableBytes rest = operation.buffer.span().subspan(transfer.done);
    const auto size = static_cast<unsigned>(rest.size());
    const int file = transfer.request.target->get();
    io_uring_sqe* entry = io_uring_get_sqe(&ring_);
    SHERD_ASSERT(entry != nullptr);
    if (operation.kind == DiskOperation::Kind::read) {
      io_uring_prep_read(entry, file, rest.data(), size, operation.offset + transfer.done);
    } else {
      io_uring_prep_write(entry, file, rest.data(), size, operation.offset + transfer.done);
      entry->rw_flags = RWF_DSYNC;
    }
    io_uring_sqe_set_data(entry, &transfer);
    int result = -EINTR;
    while (result == -EINTR) result = io_uring_submit(&ring_);
    if (result != 1) {
      throw Error("io_uring refused an operation on {}: {}; check the machine's free memory, then start the node again",
                  operation.file, describe_errno(result < 0 ? -result : EAGAIN));
    }
    ++in_kernel_;
  }

  io_uring ring_{};
  std::array<Transfer, BlockDevice::most_pending> transfers_;
  size_t in_kernel_ = 0;
};

}  // namespace

std::unique_ptr<IoQueue> make_uring_queue() { return std::make_unique<UringQueue>(); }

}  // namespace sherd
