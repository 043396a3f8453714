// Everything that the sealed log replicates. The same changes, applied in order, give equal states on any node.
#pragma once

#include "sidecar/state/assembly.hpp"
#include "sidecar/state/extents.hpp"
#include "sidecar/state/keyspace.hpp"
#include "sidecar/state/sessions.hpp"

namespace sherd::sidecar {

struct State {
  explicit State(uint64_t hash_seed) : keyspace(hash_seed) {}

  Keyspace keyspace;
  Sessions sessions;
  Extents extents;
  /// Used only while the state is being rebuilt from a snapshot, and no part of it.
  Assembly assembly;

  /// What a snapshot must copy.
  size_t live_bytes() const { return keyspace.memory_bytes() + extents.bytes(); }
  bool operator==(const State& other) const {
    return keyspace == other.keyspace && sessions == other.sessions && extents == other.extents;
  }
};

}  // namespace sherd::sidecar
