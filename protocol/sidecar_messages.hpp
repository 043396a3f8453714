// What passes between the replicated state machine (the sidecar) and the two planes.
//
// The dataplane's events arrive in one order, which is the whole contract:
//  - Committed changes come in log order, each exactly once, starting from the empty state.
//  - Serving(b) comes after every change that precedes b's barrier. From then until the next Following or Serving,
//    the sidecar may execute and propose in b, and each Committed is its own oldest outstanding proposal.
//  - On Following, or another Serving, it rolls back all that is not committed. A rolled-back proposal may yet be
//    chosen; it then arrives as a Committed to apply, like anyone else's.
#pragma once

#include <variant>
#include <vector>

#include "base/ring.hpp"
#include "base/secrets.hpp"
#include "protocol/copy_messages.hpp"
#include "protocol/entry.hpp"
#include "protocol/sidecar_gauges.hpp"

namespace sherd {

/// A state diff, not empty and within limits::change_bytes. Ignored unless the node still leads in `ballot`.
/// The dataplane queues whatever it is given, so the sidecar bounds what it has outstanding.
struct Propose {
  Ballot ballot;
  Plaintext change;
};

/// Asks a Q2 to confirm, from now, that they promised nothing above `ballot`. Tickets rise within a ballot, from 1.
/// The commit of a change proposed after a read confirms that read just as well.
struct Confirm {
  Ballot ballot;
  uint64_t ticket = 0;
};

/// The changes proposed between these two, applied to an empty state, must give the whole state as of the second. So
/// among its clients' diffs the sidecar copies in everything that is live. A change of leader abandons the snapshot.
struct BeginSnapshot {
  Ballot ballot;
};
struct EndSnapshot {
  Ballot ballot;
};

/// STOP, ACTIVATE or ABORT, in its place among the changes.
struct Decree {
  Ballot ballot;
  EntryKind kind = EntryKind::abort;
  Bytes public_body;
};

using SidecarRequest = std::variant<Propose, Confirm, BeginSnapshot, EndSnapshot, Decree>;

/// An effective change. Its pieces, joined, are what was proposed; most changes have one.
struct Committed {
  EntryId id;
  std::vector<Plaintext> pieces;
};

/// Covers every ticket up to this one. A read still waits for the changes that it saw to be committed.
struct Confirmed {
  Ballot ballot;
  uint64_t ticket = 0;
};

struct Serving {
  Ballot ballot;
};

/// Another node serves in `ballot`, or nobody is known to (a zero ballot).
struct Following {
  Ballot ballot;
};

/// The snapshot that began last is committed, and the log before it is being dropped. Every keyspace is told.
struct Compacted {};

/// The slots that would have come next are gone. Empty the state: the changes that follow start with a snapshot's
/// first, and the state is whole again at the next Compacted. Never while serving, and no Serving comes before then.
struct StartOver {};

/// While serving: whether the voters that have disk space left are too few to commit. What is already outstanding
/// still commits, out of a reserve of some 16 MiB. Serving starts with space.
struct DiskSpace {
  bool short_of_space = false;
};

using SidecarEvent = std::variant<Committed, Confirmed, Serving, Following, Compacted, StartOver, DiskSpace>;

/// A message to or from the sidecar of another trusted node, within limits::trusted_frame_bytes less 1 KiB. It rides
/// the control stream: in order and at most once, but lost if the stream is down or backed up.
struct Relayed {
  NodeId peer;
  Plaintext message;
};

/// The stream to `peer` has just opened, or has dropped a message: what was relayed before may never arrive.
struct RelayReset {
  NodeId peer;
};

using RelayEvent = std::variant<Relayed, RelayReset>;

/// Asks for the plaintext of committed entries, which is rebuilt from the voters' disks. They are in slot order.
struct Recall {
  uint64_t ticket = 0;
  std::vector<EntryId> entries;
};

/// Answers each Recall, with as many of its first entries as one page gave. None if they are compacted or out of reach.
struct Recalled {
  uint64_t ticket = 0;
  std::vector<Plaintext> secrets;
};

/// The sidecar has no more than this many recalls unanswered.
inline constexpr size_t most_recalls = 4;

/// A producer that finds one of these full keeps its item and tries again.
struct SidecarRings {
  Ring<SidecarRequest> requests{256};
  Ring<SidecarEvent> events{256};
  Ring<Relayed> relay_out{1024};
  Ring<RelayEvent> relay_in{1024};
  Ring<CopyOrder> copy_orders{16};
  Ring<CopyEvent> copy_events{256};
  Ring<Recall> recalls{most_recalls};
  Ring<Recalled> recalled{most_recalls};
  SidecarGauges gauges;
};

}  // namespace sherd
