// Joins the ranges in which a snapshot copies a large outcome. A snapshot copies one thing at a time, so a
// first range discards whatever was left unfinished.
#pragma once

#include <optional>
#include <tuple>

#include "base/bytes.hpp"

namespace sherd::sidecar {

/// Part of a byte string, or all of it.
struct Range {
  uint32_t total = 0;
  uint32_t offset = 0;
  ByteView bytes;

  bool whole() const { return bytes.size() == total; }
  bool valid() const { return offset <= total && bytes.size() <= total - offset; }
  static auto fields(auto& self) { return std::tie(self.total, self.offset, self.bytes); }
};

class Assembly {
 public:
  /// Returns the whole string once `range` completes it. Ignores a range that does not follow the one before.
  std::optional<Bytes> add(const Range& range) {
    if (range.offset == 0) joined_ = {};
    if (range.offset != joined_.size()) return std::nullopt;
    joined_.append(range.bytes);
    if (joined_.size() != range.total) return std::nullopt;
    return Bytes(std::exchange(joined_, {}));
  }

 private:
  Buffer joined_;
};

}  // namespace sherd::sidecar
