#include "base/randomness.hpp"

#include <sys/random.h>

#include <cerrno>

#include "base/error.hpp"

namespace sherd {

void SystemRandomness::fill(MutableBytes out) {
  while (!out.empty()) {
    const ssize_t count = getrandom(out.data(), out.size(), 0);
    if (count < 0 && errno != EINTR) throw Error("the kernel gave no random bytes: {}", describe_errno(errno));
    if (count > 0) out = out.subspan(static_cast<size_t>(count));
  }
}

}  // namespace sherd
