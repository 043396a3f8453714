#include "dataplane/dataplane.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "link/datagram_filter.hpp"

namespace sherd {
namespace {

constexpr int bursts_per_turn = 8;
constexpr size_t dealt_bytes_per_turn = 512 * KiB;
constexpr int orders_per_turn = 64;
constexpr Duration publish_every = 20ms;

}  // namespace

Dataplane::Dataplane(const Cluster& cluster, NodeId self, const std::string& recovered_name, const Tuning& tuning,
                     RecoveredLog recovered, Wiring wiring)
    : cluster_(cluster),
      self_(self),
      tuning_(tuning),
      wiring_(wiring),
      replica_(cluster, self, recovered_name, tuning, std::move(recovered), effects_),
      links_(wiring.port, wiring.ciphers),
      batcher_(cluster, tuning, wiring.randomness),
      dispatcher_(cluster, self, sealed_log, links_, wiring.workers) {}

/// The port's filter outlives an epoch.
Dataplane::~Dataplane() {
  for (const NodeId peer : links_.peers()) links_.close(peer);
}

bool Dataplane::poll(Instant now) {
  nap_.polled_at = now;
  bool worked = take_from_control_plane(now);
  worked |= take_from_log();
  worked |= take_from_network(now);
  worked |= take_from_sidecar();
  replica_.settle(now);
  if (replica_.fenced()) {
    throw Error(
        "this node is fenced for good: {} took over the cluster with the recovery kit. Use that node, and retire this "
        "one",
        replica_.fences().back());
  }
  worked |= batcher_.feed(replica_.leader());
  worked |= deal(now);
  worked |= carry_out_effects();
  inform_filter();
  worked |= links_.flush(now);
  worked |= publish_standing(now);
  return worked;
}

bool Dataplane::take_from_control_plane(Instant now) {
  size_t taken = 0;
  for (; taken < wiring_.planes.to_dataplane.capacity(); ++taken) {
    std::optional<ToDataplane> message = wiring_.planes.to_dataplane.pop();
    if (!message) break;
    std::visit(Overloaded{
                   [&](LinkUp& up) {
                     links_.open(up);
                     replica_.on_link(up.peer, true);
                   },
                   [&](LinkDown& down) {
                     links_.close(down.peer);
                     replica_.on_link(down.peer, false);
                   },
                   [&](ElectionSignal& signal) { effects_.signals.push_back({signal.peer, std::move(signal.signal)}); },
                   [&](Campaign& campaign) { replica_.on_campaign(campaign.ballot, now); },
                   [&](Suspect& suspect) { replica_.on_suspect(suspect.heard_at); },
                   [&](Findings& findings) { replica_.on_findings(std::move(findings), now); },
                   [&](Repair& repair) { replica_.on_repair(std::move(repair)); },
               },
               *message);
  }
  return taken != 0;
}

bool Dataplane::take_from_log() {
  bool took = false;
  while (const std::optional<LogDurable> durable = wiring_.log.durable.pop()) {
    replica_.on_durable(*durable);
    took = true;
  }
  while (const std::optional<LogDamage> damage = wiring_.log.damage.pop()) {
    replica_.on_damage(damage->slots);
    took = true;
  }
  return took;
}

bool Dataplane::take_from_network(Instant now) {
  int bursts = 0;
  for (; bursts < bursts_per_turn && links_.receive(now, arrivals_); ++bursts) {
    for (Arrival& arrival : arrivals_) {
      if (!deliver(std::move(arrival), now)) ++links_.counters().dropped_messages;
    }
    arrivals_.clear();
    nap_.traffic_at = now;
  }
  return bursts != 0;
}

bool Dataplane::deliver(Arrival arrival, Instant now) {
  if (arrival.label.log != sealed_log || arrival.label.epoch != cluster_.epoch) return false;
  if (const auto* signal = std::get_if<Signal>(&arrival.content)) return replica_.on_signal(arrival.from, *signal, now);
  const Bytes& message = std::get<Bytes>(arrival.content);
  if (arrival.label.kind == MessageKind::accept) {
    std::optional<Accept> accept = decode_accept(message, cluster_.threshold);
    return accept && replica_.on_accept(arrival.from, std::move(*accept), now);
  }
  std::optional<Plain> plain = arrival.label.kind == MessageKind::plain ? decode_plain(message) : std::nullopt;
  return plain && replica_.on_plain(arrival.from, std::move(*plain), now);
}

bool Dataplane::take_from_sidecar() {
  size_t taken = 0;
  for (; taken < wiring_.sidecar.requests.capacity(); ++taken) {
    std::optional<SidecarRequest> request = wiring_.sidecar.requests.pop();
    if (!request) break;
    const auto* confirm = std::get_if<Confirm>(&*request);
    if (confirm == nullptr) {
      batcher_.add(std::move(*request));
    } else if (Leader* leader = replica_.leader(); leader != nullptr && leader->ballot() == confirm->ballot) {
      leader->confirm(confirm->ticket);
    }
  }
  return taken != 0;
}

bool Dataplane::deal(Instant now) {
  bool worked = dispatcher_.collect();
  size_t bytes = 0;
  Leader* leader = replica_.leader();
  for (int orders = 0; leader != nullptr && orders < orders_per_turn && bytes < dealt_bytes_per_turn; ++orders) {
    std::optional<DealOrder> order = leader->next_order(dispatcher_.capacity(), now);
    if (!order) break;
    bytes += order->entry.header.secret_bytes;
    dispatcher_.deal(std::move(*order));
    nap_.traffic_at = now;
    worked = true;
  }
  for (Accept& accept : dispatcher_.own_accepts()) {
    const bool allowed = replica_.on_accept(self_, std::move(accept), now);
    SHERD_ASSERT(allowed);
  }
  dispatcher_.own_accepts().clear();
  return worked;
}

bool Dataplane::carry_out_effects() {
  bool worked = !effects_.requests.empty();
  for (const Addressed& addressed : effects_.signals) {
    // A ballot in a message can name any node at all. What we send ourselves waits for the next settle().
    if (addressed.to.value > limits::highest_node_id || addressed.to == self_) continue;
    if (Link* link = links_.to(addressed.to))
      link->send(label_of(addressed.signal, sealed_log, cluster_.epoch), addressed.signal);
  }
  std::erase_if(effects_.signals, [&](const Addressed& addressed) { return addressed.to != self_; });

  for (ToControlPlane& request : effects_.requests) {
    if (!wiring_.planes.to_control_plane.try_push(std::move(request))) break;
  }
  effects_.requests.clear();

  const size_t waiting = effects_.writes.size() + effects_.events.size();
  hand_over_writes();
  while (!effects_.events.empty() && wiring_.sidecar.events.try_push(std::move(effects_.events.front()))) {
    effects_.events.pop_front();
  }
  return worked || waiting != effects_.writes.size() + effects_.events.size();
}

bool Dataplane::hand_over_writes() {
  for (; !effects_.writes.empty() && !wiring_.log.writes.full(); effects_.writes.pop_front()) {
    wiring_.log.writes.push(LogWrite{sealed_log, std::move(effects_.writes.front())});
  }
  return !effects_.writes.empty();
}

/// Before anything is sent, so that the answers to a read's question are never pruned.
void Dataplane::inform_filter() {
  DatagramFilter* filter = wiring_.port.filter();
  if (filter == nullptr) return;
  const Leader* leader = replica_.leader();
  const bool may_prune = leader != nullptr && leader->serving() && !leader->confirming();
  filter->follow(
      {sealed_log, cluster_.epoch, replica_.promised().round, may_prune ? leader->watermark().through : Slot{}});
}

bool Dataplane::publish_standing(Instant now) {
  Standing standing = replica_.standing();
  standing.counters = links_.counters();
  publish_pending_ = standing != published_;
  const bool urgent = standing.role != published_.role || standing.leader != published_.leader ||
                      standing.promised != published_.promised || standing.fences != published_.fences ||
                      standing.served != published_.served || standing.activation != published_.activation;
  if (!urgent && (!publish_pending_ || now < publish_at_)) return false;
  publish_at_ = now + publish_every;
  Ring<ToControlPlane>& ring = wiring_.planes.to_control_plane;
  if (!ring.try_push(standing)) return false;
  published_ = standing;
  publish_pending_ = false;
  for (const NodeId peer : links_.peers()) {
    if (links_.to(peer)->sealed_bytes() >= tuning_.rekey_bytes && !ring.full()) ring.push(LinkWorn{peer});
  }
  return true;
}

Instant Dataplane::deadline() const {
  return std::min(
      {replica_.deadline(), links_.deadline(), publish_pending_ ? publish_at_ : never, nap_.end(wiring_.port)});
}

}  // namespace sherd
