#include "controlplane/control_plane.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/overloaded.hpp"

namespace sherd {
namespace {

/// With this much unsent to a peer, pages and repairs for it are dropped. Whoever wanted them asks again.
constexpr size_t most_backlog_for_pages = 16 * MiB;
/// With this much, relayed messages are dropped too. Holding them back instead would hold up those for other peers.
constexpr size_t most_backlog_for_relay = 256 * MiB;

template <typename T>
bool drain_into(std::deque<T>& waiting, Ring<T>& ring) {
  const size_t before = waiting.size();
  while (!waiting.empty() && ring.try_push(std::move(waiting.front()))) waiting.pop_front();
  return waiting.size() != before;
}

}  // namespace

ControlPlane::ControlPlane(const Charter& charter, NodeId self, const Tuning& tuning, const PortDescription& port,
                           const Standing& at_start, Wiring wiring)
    : charter_(charter),
      cluster_(charter.cluster),
      self_(self),
      port_kind_(port.kind),
      wiring_(wiring),
      election_(cluster_, self, tuning, wiring.randomness.draw<uint64_t>(), to_dataplane_),
      sessions_(charter, self, port, at_start, wiring.network, wiring.randomness, *this),
      pages_(wiring.log),
      gatherer_(cluster_, sealed_log, *this) {}

bool ControlPlane::poll(Instant now) {
  now_ = now;
  bool worked = hand_over();
  worked |= take_from_dataplane(now);
  worked |= sessions_.receive(now);
  if (to_dataplane_.empty()) {
    election_.tick(now);
    worked |= gatherer_.tick(now);
  }
  for (; const std::optional<Recall> recall = wiring_.sidecar.recalls.pop(); worked = true) {
    gatherer_.start(*recall, now);
  }
  worked |= serve_pages(now);
  worked |= relay();
  worked |= sessions_.flush();
  worked |= hand_over();
  return worked;
}

Instant ControlPlane::deadline() const {
  // While a ring is full the timers cannot be served, and it is the ring that wakes us.
  if (!to_dataplane_.empty() || !to_sidecar_.empty()) return now_ + 10ms;
  return std::min({election_.deadline(), sessions_.deadline(), gatherer_.deadline()});
}

bool ControlPlane::hand_over() {
  const bool handed = drain_into(to_dataplane_, wiring_.planes.to_dataplane);
  return drain_into(to_sidecar_, wiring_.sidecar.relay_in) || handed;
}

bool ControlPlane::has_room() {
  hand_over();
  return to_dataplane_.empty() && to_sidecar_.empty();
}

bool ControlPlane::take_from_dataplane(Instant now) {
  Ring<ToControlPlane>& ring = wiring_.planes.to_control_plane;
  size_t taken = 0;
  for (; taken < ring.capacity() && to_dataplane_.size() < ring.capacity(); ++taken) {
    const std::optional<ToControlPlane> message = ring.pop();
    if (!message) break;
    std::visit(Overloaded{
                   [&](const Standing& standing) { on_standing(standing); },
                   [&](const LinkWorn& worn) { sessions_.rekey(worn.peer); },
                   [&](const ElectionSignal& signal) { election_.on_signal(signal, now); },
                   [&](const Inquiry& inquiry) { gatherer_.start(inquiry, now); },
                   [&](const FastForward& forward) {
                     regenerated(forward.voter, {sealed_log, cluster_.epoch, {}, forward.floor});
                   },
                   [&](const Regenerate& regenerate) {
                     // While a repair is still on its way, another would only repeat it.
                     if (sessions_.backlog(regenerate.voter) < limits::page_bytes) gatherer_.start(regenerate, now);
                   },
               },
               *message);
  }
  return taken != 0;
}

void ControlPlane::on_standing(const Standing& standing) {
  if (standing.role != standing_.role || standing.leader != standing_.leader) {
    const uint32_t round = standing.leader.round;
    if (standing.role == Role::leader) {
      log::info("leading in round {}, from slot {}", round, standing.applied.value);
    } else if (standing.role != Role::follower) {
      log::info("{} in round {}", standing.role == Role::candidate ? "campaigning" : "recovering", round);
    } else if (const Member* leader = cluster_.find(standing.leader.node)) {
      log::info("following {} in round {}", leader->name, round);
    } else {
      log::info("there is no leader");
    }
  }
  standing_ = standing;
  election_.on_standing(standing);
  sessions_.on_standing(standing);
}

bool ControlPlane::serve_pages(Instant now) {
  bool worked = false;
  while (std::optional<PageServer::Answer> answer = pages_.next_answer()) {
    if (answer->asker == self_) {
      gatherer_.on_page(self_, std::move(answer->fetched), now);
    } else if (sessions_.backlog(answer->asker) < most_backlog_for_pages) {
      sessions_.send(answer->asker, std::move(answer->fetched));
    }
    worked = true;
  }
  return pages_.start_reads() || worked;
}

bool ControlPlane::relay() {
  size_t relayed = 0;
  for (; relayed < wiring_.sidecar.relay_out.capacity() && to_sidecar_.empty(); ++relayed) {
    std::optional<Relayed> next = wiring_.sidecar.relay_out.pop();
    if (!next) break;
    if (sessions_.backlog(next->peer) < most_backlog_for_relay) {
      sessions_.send(next->peer, Relay{std::move(next->message.bytes)});
    } else {
      to_sidecar_.emplace_back(RelayReset{next->peer});
    }
  }
  return relayed != 0;
}

void ControlPlane::on_opened(NodeId peer) {
  if (cluster_.member(self_).trusted && cluster_.member(peer).trusted) to_sidecar_.emplace_back(RelayReset{peer});
  wiring_.overseer.on_opened(cluster_.member(peer));
}

void ControlPlane::on_keys(const LinkUp& keys) {
  to_dataplane_.emplace_back(keys);
  linked_.add(keys.peer);
  election_.on_link(keys.peer, true);
  ++links_keyed_;
}

void ControlPlane::on_closed(NodeId peer) {
  to_dataplane_.emplace_back(LinkDown{peer});
  linked_.remove(peer);
  election_.on_link(peer, false);
  gatherer_.on_lost(peer, now_);
}

void ControlPlane::on_outdated(NodeId witness) {
  wiring_.log.condemnations.push(Condemnation{fmt::format(
      "{} remembers this folder holding more than it does, so it is an older copy", cluster_.member(witness).name)});
}

bool ControlPlane::on_message(NodeId peer, ControlMessage message, Instant now) {
  const auto sound = [&](const StoredEntry& entry) { return well_formed(entry, cluster_.threshold); };
  return std::visit(Overloaded{
                        [&](Fetch& fetch) {
                          if (fetch.log != sealed_log || fetch.epoch != cluster_.epoch) return false;
                          if (fetch.first == Slot{} || fetch.last < fetch.first) return false;
                          pages_.ask(peer, fetch);
                          return true;
                        },
                        [&](Fetched& fetched) {
                          if (!well_formed(fetched.page, cluster_.threshold)) return false;
                          gatherer_.on_page(peer, std::move(fetched), now);
                          return true;
                        },
                        [&](Repair& repair) {
                          if (repair.log != sealed_log || repair.epoch != cluster_.epoch) return false;
                          if (!std::ranges::all_of(repair.entries, sound)) return false;
                          to_dataplane_.emplace_back(std::move(repair));
                          return true;
                        },
                        [&](Relay& relay) {
                          to_sidecar_.emplace_back(Relayed{peer, {std::move(relay.message)}});
                          return true;
                        },
                        [&](Chore& chore) { return wiring_.overseer.on_notice(chore); },
                        [](auto&) { return false; },
                    },
                    message);
}

NodeSet ControlPlane::reachable() const { return (sessions_.open() | NodeSet{self_}) & cluster_.voters(); }

void ControlPlane::fetch(NodeId voter, const Fetch& fetch) {
  voter == self_ ? pages_.ask(self_, fetch) : sessions_.send(voter, fetch);
}

void ControlPlane::found(Findings findings) { to_dataplane_.emplace_back(std::move(findings)); }

void ControlPlane::regenerated(NodeId voter, Repair repair) {
  entries_regenerated_ += repair.entries.size();
  if (voter == self_) {
    to_dataplane_.emplace_back(std::move(repair));
  } else if (sessions_.backlog(voter) < most_backlog_for_pages) {
    sessions_.send(voter, std::move(repair));
  }
}

NodeStatus ControlPlane::status() const {
  NodeStatus status{.version = SHERD_VERSION,
                    .role = standing_.role,
                    .leader = standing_.leader,
                    .promised = standing_.promised,
                    .committed = standing_.committed,
                    .floor = standing_.floor,
                    .applied = standing_.applied,
                    .port = port_kind_};
  for (const NodeId peer : linked_) status.links.push_back(peer);
  status.counters = counters_of(standing_.counters);
  const std::vector<Counter> own{
      {"control_refused", sessions_.refused()},
      {"slots_damaged", standing_.damaged},
      {"short_of_space", standing_.short_of_space ? 1U : 0U},
      {"links_keyed", links_keyed_},
      {"campaigns", election_.campaigns()},
      {"entries_regenerated", entries_regenerated_},
  };
  std::ranges::copy(own, std::back_inserter(status.counters));
  if (wiring_.filter != nullptr) std::ranges::move(wiring_.filter->counters(), std::back_inserter(status.counters));
  return status;
}

}  // namespace sherd
