#include "protocol/crdt/dots.hpp"

#include <algorithm>

namespace sherd::crdt {

uint64_t Horizon::of(Actor actor) const {
  const auto place = std::ranges::lower_bound(latest, actor, {}, &Dot::actor);
  return place != latest.end() && place->actor == actor ? place->tick : 0;
}

bool Horizon::covers(const Horizon& other) const {
  return std::ranges::all_of(other.latest, [this](const Dot& dot) { return covers(dot); });
}

void Horizon::raise(const Dot& dot) {
  const auto place = std::ranges::lower_bound(latest, dot.actor, {}, &Dot::actor);
  if (place != latest.end() && place->actor == dot.actor) {
    place->tick = std::max(place->tick, dot.tick);
  } else if (dot.tick != 0) {
    latest.insert(place, dot);
  }
}

void Horizon::raise(const Horizon& other) {
  for (const Dot& dot : other.latest) raise(dot);
}

uint64_t Horizon::height() const {
  uint64_t sum = 0;
  for (const Dot& dot : latest) sum += dot.tick;
  return sum;
}

bool Horizon::well_formed() const {
  return std::ranges::adjacent_find(latest, std::greater_equal(), &Dot::actor) == latest.end() &&
         std::ranges::count(latest, uint64_t{0}, &Dot::tick) == 0;
}

}  // namespace sherd::crdt
