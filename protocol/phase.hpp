// How far the entries that took effect have brought an epoch towards its end.
//
// After STOP, a leader proposes only no-ops, barriers, ACTIVATE and ABORT, and nothing but no-ops and barriers after
// ACTIVATE. An entry takes effect only after the very entries that its leader saw, so no other kind can, and of an
// ACTIVATE and an ABORT only the first. A snapshot never begins in between, so a floor is always in an open phase.
#pragma once

#include "protocol/entry.hpp"

namespace sherd {

struct Phase {
  /// The public body of the STOP that no ABORT has undone, or empty.
  Bytes stop;
  /// The public body of ACTIVATE, or empty.
  Bytes activation;

  bool stopped() const { return !stop.empty(); }
  bool activated() const { return !activation.empty(); }

  bool admits(EntryKind kind) const {
    if (kind == EntryKind::no_op || kind == EntryKind::barrier) return true;
    return !activated() && stopped() == (kind == EntryKind::activate || kind == EntryKind::abort);
  }

  /// The entry has taken effect.
  void pass(const EntryHeader& header) {
    SHERD_ASSERT(admits(header.kind));
    if (header.kind == EntryKind::stop) stop = header.public_body;
    if (header.kind == EntryKind::abort) stop = {};
    if (header.kind == EntryKind::activate) activation = header.public_body;
  }
};

}  // namespace sherd
