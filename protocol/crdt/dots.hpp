// Names for updates, and for sets of them.
#pragma once

#include <vector>

#include "base/tagged.hpp"
#include "protocol/identifiers.hpp"

namespace sherd::crdt {

/// One node for as long as its journal is whole. Drawn at random.
using Actor = Tagged<struct ActorTag, uint64_t>;

/// One update. An actor numbers all that it makes, from 1, and each changes one cell.
struct Dot {
  Actor actor;
  uint64_t tick = 0;

  auto operator<=>(const Dot&) const = default;
  static auto fields(auto& self) { return std::tie(self.actor, self.tick); }
};

/// For each actor, all its updates up to a tick.
struct Horizon {
  /// One for each actor, in order.
  std::vector<Dot> latest;

  uint64_t of(Actor actor) const;
  bool covers(const Dot& dot) const { return dot.tick <= of(dot.actor); }
  bool covers(const Horizon& other) const;
  void raise(const Dot& dot);
  void raise(const Horizon& other);
  /// Rises with every raise that changes it.
  uint64_t height() const;
  bool well_formed() const;

  bool operator==(const Horizon&) const = default;
  static auto fields(auto& self) { return std::tie(self.latest); }
};

}  // namespace sherd::crdt
