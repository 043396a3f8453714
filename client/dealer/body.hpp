// The stored format of what is inside a record's shares. No node sees any of it.
//
//   version (1 byte), flags (1), key length (4), value length (4), stamp (8), key, value, zeros, XXH3-64 of all that
//   (8)
//
// Flag 1 says that it holds nothing, and flag 2 that it has the stamp, which is otherwise left out.
// An integer's body has its key and an empty value. That of a tenant's key has the tenant's name as its key.
#pragma once

#include <optional>
#include <string_view>

#include "base/bytes.hpp"

namespace sherd::dealer {

struct Contents {
  std::string_view key;
  /// Nothing in a veiled record that stands for an absent key.
  std::optional<std::string_view> value;
  /// In a veiled record that was only written back: the version since which it has not changed. Otherwise zero.
  uint64_t stamp = 0;
};

/// Without padding.
size_t body_size(const Contents& contents);
/// The size class of a veiled record: a power of two, from 128. It has room for a stamp.
size_t veiled_size(const Contents& contents);

/// Fills `body`, which has at least body_size().
void write_body(const Contents& contents, MutableBytes body);
/// Views of `body`. Nothing if it is damaged, or of a later version.
std::optional<Contents> read_body(ByteView body);

}  // namespace sherd::dealer
