// What the leader must know about the client that a request comes from.
#pragma once

#include "sidecar/state/keyspace.hpp"
#include "sidecar/users.hpp"

namespace sherd::sidecar {

struct Origin {
  DatabaseId database = 0;
  /// With the session, this names the holder of watches or subscriptions. A node never gives a number twice.
  uint64_t holder = 0;
  /// A blocking command that has found nothing before.
  bool waiting = false;
  /// Only if a command checks them on the leader.
  Rights rights;

  bool operator==(const Origin&) const = default;
  static auto fields(auto& self) { return std::tie(self.database, self.holder, self.waiting, self.rights); }
};

}  // namespace sherd::sidecar
