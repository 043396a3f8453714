// How the control plane has a leader's sidecar copy out its whole state while it serves, for a seed or for a backup.
// The copy is a snapshot that stays out of the log: its steps, among all the changes that clients make meanwhile.
#pragma once

#include <variant>

#include "base/secrets.hpp"
#include "protocol/identifiers.hpp"

namespace sherd {

/// What a change counts for against the credit below. The fixed part bounds their number.
constexpr uint64_t copy_cost(size_t change_bytes) { return change_bytes + 4 * KiB; }

/// Replaces any earlier copy. One that `stops` goes on until StopLog; any other ends by itself.
struct BeginCopy {
  Ballot ballot;
  bool stops = false;
};

/// In the cost of all changes so far. The snapshot goes on below the first, and clients are served below the second.
struct CopyCredit {
  uint64_t steps_below = 0;
  uint64_t clients_below = 0;
};

/// Serve nothing more, and propose STOP with this public body.
struct StopLog {
  Bytes body;
};
/// Only after CopyStopped.
struct ActivateSeed {
  Bytes body;
};
/// Gives the copy up, with an ABORT if need be. Never after ActivateSeed.
struct EndCopy {};

struct CopyOrder {
  /// Rises with each copy.
  uint64_t copy = 0;
  std::variant<BeginCopy, CopyCredit, StopLog, ActivateSeed, EndCopy> body;
};

struct CopiedChange {
  Plaintext change;
};
/// The changes so far give the whole state, if the log commits those that are the clients'.
struct CopyWhole {};
/// No change follows. STOP is proposed; or, if the copy does not stop, it is committed and known to be current.
struct CopyStopped {};
/// The node no longer leads.
struct CopyFailed {};

struct CopyEvent {
  uint64_t copy = 0;
  std::variant<CopiedChange, CopyWhole, CopyStopped, CopyFailed> body;
};

}  // namespace sherd
