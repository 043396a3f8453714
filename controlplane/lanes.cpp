#include "controlplane/lanes.hpp"

#include "base/overloaded.hpp"

namespace sherd {

Lanes::Lanes(NodeId self, NodeSet peers, Duration patience, Wiring wiring, Randomness& randomness)
    : wiring_(std::move(wiring)) {
  for (const NodeId peer : peers)
    lanes_.try_emplace(peer, self, peer, wiring_.port, patience, wiring_.rings, randomness);
}

bool Lanes::receive() {
  Ring<FromFerry>& ring = wiring_.rings.from_ferry;
  size_t taken = 0;
  for (; taken < ring.capacity(); ++taken) {
    const std::optional<FromFerry> message = ring.pop();
    if (!message) break;
    std::visit(Overloaded{
                   [&](const Ferried& arrival) { to(arrival.peer).take(arrival); },
                   [&](const LinkWorn& worn) { to(worn.peer).rekey(); },
                   [&](const LinkCounters& counters) { counters_ = counters; },
               },
               *message);
  }
  return taken != 0;
}

void Lanes::describe(NodeStatus& status) const {
  status.port = wiring_.port.kind;
  uint64_t by_datagrams = 0;
  uint64_t fallbacks = 0;
  for (const auto& [peer, lane] : lanes_) {
    by_datagrams += lane.uses_datagrams() ? 1 : 0;
    fallbacks += lane.fallbacks();
  }
  status.counters.push_back({"datagram_peers", by_datagrams});
  status.counters.push_back({"stream_fallbacks", fallbacks});
  std::ranges::move(counters_of(counters_), std::back_inserter(status.counters));
  if (wiring_.filter != nullptr) std::ranges::move(wiring_.filter->counters(), std::back_inserter(status.counters));
}

}  // namespace sherd
