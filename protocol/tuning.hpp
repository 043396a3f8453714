// The settings that change how fast a node reacts. Safety depends on none of them.
#pragma once

#include "base/clock.hpp"
#include "base/limits.hpp"
#include "sharing/scheme.hpp"

namespace sherd {

struct Tuning {
  Duration heartbeat = 50ms;
  /// How long a silent leader is waited for. One whose control connection closes is not waited for at all.
  Duration election_timeout = 1s;
  /// Under load, voters beyond the quickest Q2 hear from their leader this often. See protocol/spares.hpp.
  Duration spare_interval = 2ms;
  /// A link's keys are replaced after sealing this much, which is under half of what TLS 1.3 allows AES-GCM.
  size_t rekey_bytes = 128 * GiB;
  CoefficientSource coefficients = CoefficientSource::aes_ctr;

  /// Whether this node opens fast rounds while it leads the partitioned log.
  bool fast_rounds = true;
  /// What the partitioned records may take on each node. The leader's setting counts.
  size_t partitioned_memory = 1 * GiB;
  /// After this much silence, a dealer's session is ended, and what it left half dealt is discarded.
  Duration dealer_timeout = 30s;
  /// Past this, a node takes no updates that would make its CRDTs grow. It still merges those of other nodes.
  size_t crdt_memory = 1 * GiB;
  /// A Byzantine node starts even if damage has taken notes from its journal. It may then contradict its own votes.
  bool accept_amnesia = false;
};

}  // namespace sherd
