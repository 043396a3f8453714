#include "link/udp/network_namespace.hpp"

#include <fcntl.h>
#include <sched.h>

#include <cerrno>
#include <future>

#include "base/assert.hpp"
#include "base/error.hpp"

namespace sherd {
namespace {

constexpr const char* own_namespace_path = "/proc/thread-self/ns/net";

Descriptor open_namespace(const std::string& path) {
  // Without O_NONBLOCK, a path that names a pipe by mistake would hang.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) {
    throw Error("cannot open the network namespace {}: {}; `ip netns add NAME` makes one at /run/netns/NAME", path,
                describe_errno(errno));
  }
  return file;
}

}  // namespace

NamespaceVisit::NamespaceVisit(const std::string& path) {
  if (path.empty()) return;
  const Descriptor away = open_namespace(path);
  Descriptor home = current_network_namespace();
  // Entering our own namespace first shows that the way back is open: in a user namespace it may not be.
  if (setns(home.get(), CLONE_NEWNET) != 0 || setns(away.get(), CLONE_NEWNET) != 0) {
    if (errno == EINVAL) throw Error("{} is not a network namespace; name one such as /run/netns/NAME", path);
    throw Error("cannot enter the network namespace {}: {}; run as root or with CAP_SYS_ADMIN", path,
                describe_errno(errno));
  }
  home_ = std::move(home);
}

NamespaceVisit::~NamespaceVisit() {
  if (!home_) return;
  const int result = setns(home_.get(), CLONE_NEWNET);
  SHERD_ASSERT(result == 0);
}

Descriptor current_network_namespace() { return open_namespace(own_namespace_path); }

Descriptor make_network_namespace() {
  // A thread of its own, so that the caller never has to find its way back.
  return std::async(std::launch::async,
                    [] {
                      if (unshare(CLONE_NEWNET) != 0) {
                        throw Error("cannot make a network namespace: {}; run as root or with CAP_SYS_ADMIN",
                                    describe_errno(errno));
                      }
                      return current_network_namespace();
                    })
      .get();
}

std::string namespace_path(const Descriptor& network_namespace) {
  return fmt::format("/proc/{}/fd/{}", getpid(), network_namespace.get());
}

}  // namespace sherd
