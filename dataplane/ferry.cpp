#include "dataplane/ferry.hpp"

#include "base/overloaded.hpp"

namespace sherd {
namespace {

constexpr int bursts_per_turn = 8;
constexpr size_t packets_for_receipts = 512;
constexpr Duration report_every = 100ms;

}  // namespace

size_t Ferry::packets_needed(const Cluster& cluster) {
  return packets_for_receipts + cluster.members.size() * Links::most_held;
}

Ferry::Ferry(LogId log, size_t rekey_bytes, FerryRings& rings, DatagramPort& port, AeadSource& ciphers)
    : label_{MessageKind::freight, log, Epoch(1)},
      rekey_bytes_(rekey_bytes),
      rings_(rings),
      port_(port),
      links_(port, ciphers) {}

Ferry::~Ferry() {
  for (const NodeId peer : links_.peers()) links_.close(peer);
}

bool Ferry::poll(Instant now) {
  nap_.polled_at = now;
  bool worked = take_from_lanes();
  worked |= take_from_network(now);
  if (worked) nap_.traffic_at = now;
  worked |= links_.flush(now);
  return report(now) || worked;
}

bool Ferry::take_from_lanes() {
  size_t taken = 0;
  for (; taken < rings_.to_ferry.capacity(); ++taken) {
    std::optional<ToFerry> message = rings_.to_ferry.pop();
    if (!message) break;
    std::visit(Overloaded{
                   [&](LinkUp& up) { links_.open(up); },
                   [&](LinkDown& down) { links_.close(down.peer); },
                   [&](Ferried& ferried) { send(ferried); },
               },
               *message);
  }
  return taken != 0;
}

void Ferry::send(const Ferried& ferried) {
  Link* link = links_.to(ferried.peer);
  std::optional<OutgoingMessage> message =
      link != nullptr ? links_.lay_out(label_, ferried.freight.size(), {ferried.peer}) : std::nullopt;
  if (!message || link->held() + message->packets.size() > Links::most_held) return;
  message->write(0, ferried.freight.view());
  link->send(std::move(*message));
  // There are no votes for it to ride, and alone it would wake both ends once more.
  link->send_receipt_if_owed();
}

bool Ferry::take_from_network(Instant now) {
  bool worked = hand_over();
  for (int bursts = 0; bursts < bursts_per_turn && waiting_.empty() && links_.receive(now, arrivals_); ++bursts) {
    for (Arrival& arrival : arrivals_) {
      Bytes* freight = std::get_if<Bytes>(&arrival.content);
      if (freight == nullptr || arrival.label.kind != label_.kind || arrival.label.log != label_.log ||
          freight->size() > freight_bytes) {
        ++links_.counters().dropped_messages;
      } else {
        waiting_.push_back({arrival.from, links_.to(arrival.from)->incoming_id(), std::move(*freight)});
      }
    }
    arrivals_.clear();
    hand_over();
    worked = true;
  }
  return worked;
}

bool Ferry::hand_over() {
  const size_t before = waiting_.size();
  while (!waiting_.empty() && rings_.from_ferry.try_push(std::move(waiting_.front()))) waiting_.pop_front();
  return waiting_.size() != before;
}

bool Ferry::report(Instant now) {
  report_pending_ = links_.counters() != reported_;
  if (!report_pending_ || now < report_at_) return false;
  report_at_ = now + report_every;
  Ring<FromFerry>& ring = rings_.from_ferry;
  if (!ring.try_push(links_.counters())) return false;
  reported_ = links_.counters();
  report_pending_ = false;
  for (const NodeId peer : links_.peers()) {
    if (links_.to(peer)->sealed_bytes() >= rekey_bytes_ && !ring.full()) ring.push(LinkWorn{peer});
  }
  return true;
}

Instant Ferry::deadline() const {
  return std::min({links_.deadline(), report_pending_ ? report_at_ : never, nap_.end(port_)});
}

}  // namespace sherd
