// Well-formed values that seeds are made of.
#pragma once

#include "base/codec.hpp"
#include "protocol/messages.hpp"

namespace sherd::fuzz {

inline constexpr unsigned sample_threshold = 2;
inline constexpr Ballot sample_ballot{3, NodeId(1), 0xfeed};

inline Bytes bytes_from(std::string_view text) { return Bytes::copy_of(bytes_of(text)); }

inline Milestone sample_milestone(uint64_t slot) { return {Slot(slot), {Slot(slot), sample_ballot}, {"rescuer"}}; }

inline StoredEntry sample_entry(uint64_t slot, EntryKind kind = EntryKind::change, uint32_t secret_bytes = 20) {
  EntryHeader header{.id = {Slot(slot), sample_ballot}, .prev = {Slot(slot - 1), sample_ballot}, .kind = kind};
  if (kind >= EntryKind::change && kind <= EntryKind::last_piece) header.secret_bytes = secret_bytes;
  if (kind == EntryKind::manifest) header.public_body = encode(Manifest{Epoch(1), sample_milestone(slot - 1)});
  if (kind == EntryKind::fence) header.public_body = bytes_from("rescuer");
  const Bytes share = bytes_from(std::string(share_size(header, sample_threshold), 's'));
  return {.accepted = sample_ballot, .header = header, .share = {share}};
}

inline std::vector<Signal> sample_signals() {
  const SlotRun run{Slot(4), Slot(9)};
  return {Canvass{1},
          Support{1, true, sample_ballot},
          Prepare{sample_ballot},
          Promise{sample_ballot, Slot(3)},
          Commit{{sample_ballot, Slot(3)}, 7, true},
          Accepted{sample_ballot, 7, Slot(3), {run}, run},
          Reject{sample_ballot}};
}

}  // namespace sherd::fuzz
