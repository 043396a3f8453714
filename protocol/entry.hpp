// What fills a slot: a public header that every node sees, and a body of which each voter holds one share.
#pragma once

#include <optional>
#include <vector>

#include "base/secrets.hpp"
#include "protocol/milestone.hpp"
#include "sharing/scheme.hpp"

namespace sherd {

enum class EntryKind : uint8_t {
  /// Fills a hole that a new leader found.
  no_op = 1,
  /// A new leader's first own entry. It serves nothing until this is committed.
  barrier = 2,
  /// A whole state diff.
  change = 3,
  /// A diff larger than a slot is staged in consecutive pieces, and takes effect with its last.
  first_piece = 4,
  middle_piece = 5,
  last_piece = 6,
  /// Ends a snapshot. Its public body is a Manifest.
  manifest = 7,
  /// A recovered node's first own entry. Its public body is that node's name.
  fence = 8,
  /// These end an epoch: see protocol/phase.hpp. The public body of STOP is a SeedId, and that of ACTIVATE a Charter.
  stop = 9,
  activate = 10,
  abort = 11,
};

/// Of the piece of a change that is so many bytes long, from `offset` on.
constexpr EntryKind kind_of_piece(size_t offset, size_t change_bytes) {
  const bool last = change_bytes - offset <= limits::entry_bytes;
  if (offset == 0) return last ? EntryKind::change : EntryKind::first_piece;
  return last ? EntryKind::last_piece : EntryKind::middle_piece;
}

/// Public and immutable: a re-proposal carries the same header.
struct EntryHeader {
  EntryId id;
  /// The entry after which this one was computed.
  EntryId prev;
  EntryKind kind = EntryKind::no_op;
  Scheme scheme = Scheme::shamir;
  uint32_t secret_bytes = 0;
  /// For the kinds that untrusted nodes act on.
  Bytes public_body;

  Slot slot() const { return id.slot; }
  bool operator==(const EntryHeader&) const = default;
  static auto fields(auto& self) {
    return std::tie(self.id, self.prev, self.kind, self.scheme, self.secret_bytes, self.public_body);
  }
};

/// Whether a header from a peer or a disk is one that a leader could have made.
bool well_formed(const EntryHeader& header);

inline size_t share_size(const EntryHeader& header, unsigned threshold) {
  return share_size(header.scheme, threshold, header.secret_bytes);
}

/// Moves past the next slot, and says whether its entry took effect.
///
/// The prev rule: a diff is valid only on the state that it was made on, so an entry takes effect, and becomes the
/// tip, only if it follows the tip. Otherwise it is void: it fills its slot and changes nothing.
bool advance(Milestone& reached, const EntryHeader& header);

/// Nothing unless the entry is a manifest.
std::optional<Manifest> manifest_of(const EntryHeader& header);

/// What one voter holds for one slot.
struct StoredEntry {
  /// The ballot in which it was last accepted. Meaningless once `chosen`.
  Ballot accepted;
  /// Known to be the slot's final entry.
  bool chosen = false;
  EntryHeader header;
  Share share;

  static auto fields(auto& self) { return std::tie(self.accepted, self.chosen, self.header, self.share); }
};

bool well_formed(const StoredEntry& entry, unsigned threshold);

/// A stretch of one voter's log, as it stood on disk at one instant.
struct Page {
  /// The durable promise at that instant. Everything accepted before that promise is reflected here, so a page is
  /// the per-slot part of the promise to this ballot.
  Ballot promised;
  /// Slots up to here are covered by a snapshot, and may be gone: that one is not listed does not make it empty.
  Milestone floor;
  /// Slots above the floor and up to here are chosen, and held unless listed as unknown.
  Slot committed;
  /// The highest slot held, or known to have been.
  Slot highest;
  /// The page speaks for slots first..last, and for every later slot too if last >= highest. A slot that it speaks
  /// for, and that is in neither list below, is empty.
  Slot first;
  Slot last;
  /// In slot order. `chosen` is set on all that the voter knows to be.
  std::vector<StoredEntry> entries;
  /// Slots whose record is damaged. Unknown is never empty.
  std::vector<Slot> unknown;

  static auto fields(auto& self) {
    return std::tie(self.promised, self.floor, self.committed, self.highest, self.first, self.last, self.entries,
                    self.unknown);
  }
};

bool well_formed(const Page& page, unsigned threshold);

}  // namespace sherd
