// Short names for ballots and entries.
#pragma once

#include "protocol/entry.hpp"

namespace sherd {

inline Ballot ballot(uint32_t round) { return {round, NodeId(1), 0}; }
inline EntryId entry_id(uint64_t slot, uint32_t round) { return {Slot(slot), ballot(round)}; }
inline Bytes bytes(std::string_view text) { return Bytes::copy_of(bytes_of(text)); }

/// With a secret of one byte, unless its kind has none.
inline EntryHeader header(EntryId id, EntryId prev = {}, EntryKind kind = EntryKind::change) {
  return {.id = id,
          .prev = prev,
          .kind = kind,
          .secret_bytes = kind >= EntryKind::change && kind <= EntryKind::last_piece ? 1U : 0U};
}

}  // namespace sherd
