// An extent is a byte string that stays on the voters' disks, as shares, within the change that carried it. A node
// keeps only its place in the log. A snapshot reads it back and deals it again, so it outlives the log before that.
//
// Which extents exist is part of the keyspace, where it runs ahead of the log on a leader and can be rolled back. In
// the database records::extents, the list `live` has each one's size under its id as the label, and the string `latest`
// is the last id given. Their places are known only once they are committed, and are kept here.
#pragma once

#include <map>

#include "protocol/identifiers.hpp"
#include "sidecar/state/keyspace.hpp"

namespace sherd::sidecar {

/// From 1.
using ExtentId = uint64_t;

inline constexpr std::string_view live_extents_key = "live";
inline constexpr std::string_view latest_extent_key = "latest";

/// Null if there are none.
inline const Collection* live_extents(const Keyspace& keyspace) {
  const Item* item = keyspace[records::extents].find(live_extents_key);
  return item == nullptr ? nullptr : &item->collection();
}

struct ExtentPlace {
  /// Where its first byte is. It may run on through the next slots, which are full pieces of the same change.
  EntryId entry;
  uint32_t offset = 0;
  uint32_t size = 0;
  /// The change's own checksum is of no use to whoever reads only a part of it.
  uint64_t checksum = 0;

  Slot last_slot() const { return entry.slot + (offset + std::max(size, 1U) - 1) / limits::entry_bytes; }
  /// The extent, from the plaintext of its slots. Nothing if that is not what was written.
  std::optional<Bytes> cut_from(const std::function<ByteView(Slot)>& plaintext_of) const;
};

class Extents {
 public:
  /// `bytes` lie `offset` into the change that starts at `first`.
  void put(ExtentId id, const EntryId& first, size_t offset, ByteView bytes);
  void erase(ExtentId id);
  /// Null if it is not committed, or is gone.
  const ExtentPlace* find(ExtentId id) const;
  /// For places that were counted from slot zero of a log that turns out to start after `base`.
  void move_to(const EntryId& base);

  bool empty() const { return places_.empty(); }
  size_t bytes() const { return bytes_; }
  /// Whether they hold the same, wherever it is.
  bool operator==(const Extents& other) const;

 private:
  std::map<ExtentId, ExtentPlace> places_;
  size_t bytes_ = 0;
};

}  // namespace sherd::sidecar
