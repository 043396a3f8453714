// Shared memory with one other process, set up through a Unix socket. The driver copies frames in and out.
#include <rte_alarm.h>
#include <sys/un.h>

#include <bit>
#include <filesystem>
#include <future>
#include <optional>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/patience.hpp"
#include "dataplane/dpdk/device.hpp"
#include "dataplane/dpdk/ethdev.hpp"

namespace sherd {
namespace {

namespace fs = std::filesystem;

/// Knocks with the wrong type of socket, which tells a live socket from a dead one without disturbing its owner.
bool is_listening(const fs::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.native().copy(address.sun_path, sizeof address.sun_path - 1);
  const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (socket.get() < 0) throw Error("cannot open a socket to probe {}: {}", path.native(), describe_errno(errno));
  return connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 || errno == EPROTOTYPE;
}

bool wait_until_listening_is(bool wanted, const fs::path& path) {
  return retry_while_busy(EAGAIN, [&] {
           if (is_listening(path) == wanted) return 0;
           errno = EAGAIN;
           return -1;
         }) == 0;
}

fs::path prepare_socket(const PortSettings& settings) {
  fs::path path = fs::absolute(settings.device);
  if (path.native().size() >= sizeof sockaddr_un::sun_path ||
      path.native().find_first_of(",=[]") != std::string::npos) {
    throw Error("{} cannot be a memif socket; choose a path of under {} bytes without any of ,=[]", path.native(),
                sizeof sockaddr_un::sun_path);
  }
  if (access(path.parent_path().c_str(), R_OK | W_OK) != 0) {
    throw Error("cannot use the folder of the memif socket {}: {}; create it, writable by this user", path.native(),
                describe_errno(errno));
  }
  if (!settings.memif_server) {
    if (wait_until_listening_is(true, path)) return path;
    throw Error("nothing listens on the memif socket {}; first start the end with memif_server = true", path.native());
  }
  if (!wait_until_listening_is(false, path)) {
    throw Error("the memif socket {} is in use; only one end may have memif_server = true", path.native());
  }
  std::error_code ignored;
  if (fs::is_socket(path, ignored)) fs::remove(path, ignored);  // A killed server left it.
  if (fs::exists(path, ignored))
    throw Error("{} is in the way of the memif socket; choose another path", path.native());
  return path;
}

std::string driver_arguments(const PortSettings& settings) {
  return fmt::format("role={},socket={},socket-abstract=no,bsize={},rsize={}",
                     settings.memif_server ? "server" : "client", prepare_socket(settings).native(),
                     frame_room(settings), std::countr_zero(Ethdev::ring_size));
}

class MemifDevice final : public Device {
 public:
  MemifDevice(const PortSettings& settings, size_t count)
      : mac_(mac_derived_from(ipv4_host(settings.address))),
        pool_(MbufPool::in_plain_memory(count, frame_room(settings))),
        ethdev_(std::in_place, "net_memif", driver_arguments(settings),
                fmt::format("the memif device at {}", settings.device)) {
    // The driver admits to no larger MTU, but carries whatever fits its buffers.
    ethdev_->bring_up(pool_, RTE_ETHER_MTU);
  }
  MemifDevice(const MemifDevice&) = delete;
  MemifDevice& operator=(const MemifDevice&) = delete;
  /// The driver handles its peer's farewell on DPDK's interrupt thread, with no lock against closing. An alarm runs on
  /// that same thread.
  ~MemifDevice() override {
    const std::future<void> closed = closed_.get_future();
    const auto close = [](void* device) {
      auto& self = *static_cast<MemifDevice*>(device);
      self.ethdev_.reset();
      std::promise(std::move(self.closed_)).set_value();
    };
    if (rte_eal_alarm_set(1, close, this) == 0) closed.wait();
  }

  MbufPool& pool() override { return pool_; }
  MacAddress mac() const override { return mac_; }
  size_t receive(std::span<rte_mbuf*> out) override { return ethdev_->receive(0, out); }
  void transmit(std::span<rte_mbuf*> frames) override { ethdev_->transmit(frames); }

 private:
  MacAddress mac_;
  MbufPool pool_;
  std::optional<Ethdev> ethdev_;
  std::promise<void> closed_;
};

}  // namespace

std::unique_ptr<Device> open_memif_device(const PortSettings& settings, size_t count) {
  return std::make_unique<MemifDevice>(settings, count);
}

}  // namespace sherd
