// What every scheme checks before it writes a share.
#pragma once

#include "base/limits.hpp"
#include "sharing/dealing.hpp"

namespace sherd::sharing {

class CheckedDealing : public Dealing {
 public:
  size_t share_bytes() const final { return share_bytes_; }

  void write(size_t offset, size_t count, std::span<const ShareTarget> targets) const final {
    SHERD_ASSERT(offset <= share_bytes_ && count <= share_bytes_ - offset);
    SHERD_ASSERT(targets.size() <= limits::voters);
    // The "share" at zero is the secret.
    for (const ShareTarget& target : targets) SHERD_ASSERT(target.x != 0);
    if (count != 0 && !targets.empty()) write_checked(offset, count, targets);
  }

 protected:
  explicit CheckedDealing(size_t share_bytes) : share_bytes_(share_bytes) {}

 private:
  /// There is at least one byte and one target.
  virtual void write_checked(size_t offset, size_t count, std::span<const ShareTarget> targets) const = 0;

  size_t share_bytes_;
};

}  // namespace sherd::sharing
