#include "controlplane/disk/thread_queue.hpp"

#include <fcntl.h>
#include <sys/eventfd.h>

#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <csignal>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>

#include "base/error.hpp"

namespace sherd {
namespace {

int create_file(int folder, const DiskOperation& operation) {
  const Descriptor file(openat(folder, operation.file.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return errno;
  int error = EINTR;
  while (error == EINTR) error = posix_fallocate(file.get(), 0, static_cast<off_t>(operation.file_bytes));
  if (error == 0 && (fsync(file.get()) != 0 || fsync(folder) != 0)) error = errno;
  if (error != 0) unlinkat(folder, operation.file.c_str(), 0);
  return error;
}

int transfer(int file, DiskOperation& operation) {
  const bool reading = operation.kind == DiskOperation::Kind::read;
  for (size_t done = 0; done < operation.buffer.size();) {
    const MutableBytes rest = operation.buffer.span().subspan(done);
    const auto offset = static_cast<off_t>(operation.offset + done);
    const ssize_t count =
        reading ? pread(file, rest.data(), rest.size(), offset) : pwrite(file, rest.data(), rest.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return errno;
    if (count == 0 || static_cast<size_t>(count) % block_bytes != 0) return cut_short_error(operation);
    done += static_cast<size_t>(count);
  }
  return reading || fdatasync(file) == 0 ? 0 : errno;
}

int carry_out(int target, DiskOperation& operation) {
  if (operation.transfers()) return transfer(target, operation);
  if (operation.kind == DiskOperation::Kind::create) return create_file(target, operation);
  const char* file = operation.file.c_str();
  const bool done = operation.kind == DiskOperation::Kind::rename
                        ? renameat(target, file, target, operation.new_name.c_str()) == 0
                        : unlinkat(target, file, 0) == 0 || errno == ENOENT;
  if (!done) return errno;
  // Whatever the cause, the change is made and may not last, so it must not pass for a shortage to be tried again.
  return fsync(target) == 0 ? 0 : EIO;
}

/// Threads started in its lifetime take no signals, whatever the program later arranges for its own.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

class ThreadQueue final : public IoQueue {
 public:
  explicit ThreadQueue(size_t threads) : event_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {
    if (!event_) throw Error("cannot create an event descriptor: {}", describe_errno(errno));
    const SignalsBlocked blocked;
    while (threads_.size() < threads) threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
  }

  void submit(IoRequest request) override {
    {
      const std::lock_guard lock(mutex_);
      waiting_.push_back(std::move(request));
    }
    arrival_.notify_one();
  }

  std::optional<DiskOperation> poll() override {
    if (!any_completed_.load()) return std::nullopt;
    const std::lock_guard lock(mutex_);
    DiskOperation operation = std::move(completed_.front().operation);
    completed_.pop_front();
    any_completed_ = !completed_.empty();
    return operation;
  }

  int descriptor() const override { return event_.get(); }

  void rearm() override {
    eventfd_t count = 0;
    eventfd_read(event_.get(), &count);
  }

 private:
  void work(const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    while (arrival_.wait(lock, stop, [this] { return !waiting_.empty(); })) {
      IoRequest request = std::move(waiting_.front());
      waiting_.pop_front();
      lock.unlock();
      request.operation.error = carry_out(request.target->get(), request.operation);
      lock.lock();
      completed_.push_back(std::move(request));
      any_completed_ = true;
      lock.unlock();
      eventfd_write(event_.get(), 1);
      lock.lock();
    }
  }

  Descriptor event_;
  std::mutex mutex_;
  std::condition_variable_any arrival_;
  /// Together they hold at most BlockDevice::most_pending.
  std::deque<IoRequest> waiting_;
  std::deque<IoRequest> completed_;
  std::atomic<bool> any_completed_ = false;
  /// Last, so that they end before the rest goes.
  std::vector<std::jthread> threads_;
};

}  // namespace

std::unique_ptr<IoQueue> make_thread_queue(size_t threads) { return std::make_unique<ThreadQueue>(threads); }

}  // namespace sherd
