// Everything that the sealed log replicates. The same changes, applied in order, give equal states on any node.
#pragma once

#include "sidecar/state/keyspace.hpp"
#include "sidecar/state/sessions.hpp"

namespace sherd::sidecar {

struct State {
  explicit State(uint64_t hash_seed) : keyspace(hash_seed) {}

  Keyspace keyspace;
  Sessions sessions;

  bool operator==(const State&) const = default;
};

}  // namespace sherd::sidecar
