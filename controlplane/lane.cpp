#include "controlplane/lane.hpp"

#include "base/overloaded.hpp"
#include "controlplane/line.hpp"

namespace sherd {
namespace {

/// Each KiB of weight is one datagram at most, so a full window fits the link's.
constexpr size_t window_weight = 768 * KiB;
constexpr size_t cargo_weight = 1 * KiB;
constexpr size_t message_weight = 32;
constexpr int longest_pause_in_patiences = 64;

size_t weight_of(const Cargo& cargo) {
  size_t weight = cargo_weight;
  for (const Bytes& message : cargo.messages) weight += message_weight + message.size();
  return weight;
}

}  // namespace

Lane::Lane(NodeId self, NodeId peer, const PortDescription& port, Duration patience, FerryRings& rings,
           Randomness& randomness)
    : peer_(peer),
      largest_datagram_(port.largest_datagram),
      patience_(patience),
      rings_(rings),
      agreement_(self, peer, port, randomness) {}

void Lane::open(ControlChannel& channel) {
  SHERD_ASSERT(trip_.channel == nullptr);
  trip_.channel = &channel;
  agreement_.begin(channel);
}

void Lane::close() {
  if (trip_.incoming_id) news_ = LinkDown{peer_};
  trip_ = {};
}

void Lane::rekey() {
  if (trip_.incoming_id) agreement_.rekey(*trip_.channel);
}

bool Lane::take(ControlMessage& frame) {
  if (const auto* offer = std::get_if<LinkOffer>(&frame)) {
    take_offer(*offer);
    return true;
  }
  Cargo* cargo = std::get_if<Cargo>(&frame);
  if (cargo == nullptr) {
    ++trip_.next_in;
    return false;
  }
  take_confirmation(cargo->confirmed);
  if (cargo->messages.empty() || cargo->number < trip_.next_in) return true;
  const bool is_sound = cargo->number == trip_.next_in && weight_of(*cargo) <= freight_bytes;
  is_sound ? unload(*cargo) : trip_.channel->close("it left a gap in its messages, or put too many together");
  return true;
}

/// New keys replace the link, with all that was in flight on it.
void Lane::take_offer(const LinkOffer& offer) {
  const std::optional<LinkUp> keys = agreement_.take(*trip_.channel, offer);
  if (!keys) return;
  news_ = *keys;
  trip_.incoming_id = keys->incoming.link_id;
  trip_.passable = false;
  trip_.echo_owed.reset();
  trip_.probe_at = Instant{};
  repeat_on_stream();
}

void Lane::take(const Ferried& arrival) {
  if (arrival.link_id != trip_.incoming_id) return;
  std::optional<Freight> freight = decode<Freight>(arrival.freight, limits::list_bytes);
  if (!freight) return trip_.channel->close("it sent a malformed datagram");
  std::visit(Overloaded{
                 [&](Cargo& cargo) {
                   take_confirmation(cargo.confirmed);
                   hold(std::move(cargo));
                 },
                 [&](const Probe& probe) { trip_.echo_owed = std::max(trip_.echo_owed.value_or(0), probe.number); },
                 [&](const Echo& echo) { trip_.passable |= echo.number == trip_.probes; },
             },
             *freight);
}

void Lane::take_confirmation(uint64_t confirmed) {
  if (confirmed > trip_.next_out) return trip_.channel->close("it confirmed a message that was never sent");
  std::deque<Unconfirmed>& all = trip_.unconfirmed;
  for (; !all.empty() && all.front().cargo.number < confirmed; all.pop_front()) {
    trip_.unconfirmed_weight -= all.front().weight;
    trip_.repeated -= std::min<size_t>(trip_.repeated, 1);
  }
}

void Lane::hold(Cargo cargo) {
  if (cargo.messages.empty() || cargo.number < trip_.next_in || trip_.early.contains(cargo.number)) return;
  const size_t weight = weight_of(cargo);
  if (trip_.early_weight + weight > window_weight) return trip_.channel->close("it sent more than its window allows");
  trip_.early_weight += weight;
  const uint64_t number = cargo.number;
  trip_.early.emplace(number, std::move(cargo));
}

void Lane::unload(Cargo& cargo) {
  // Whoever keeps a slice of one message must not thereby keep the others in memory.
  for (Bytes& message : cargo.messages)
    trip_.ready.push_back(cargo.messages.size() == 1 ? std::move(message) : Bytes::copy_of(message.view()));
  ++trip_.next_in;
  trip_.owes_confirmation = true;
}

std::optional<Bytes> Lane::next() {
  while (trip_.ready.empty() && !trip_.early.empty() && trip_.early.begin()->first <= trip_.next_in) {
    Cargo cargo = std::move(trip_.early.extract(trip_.early.begin()).mapped());
    trip_.early_weight -= weight_of(cargo);
    if (cargo.number == trip_.next_in) unload(cargo);
  }
  if (trip_.ready.empty()) return std::nullopt;
  Bytes message = std::move(trip_.ready.front());
  trip_.ready.pop_front();
  return message;
}

void Lane::send(Bytes message) {
  trip_.waiting_bytes += message.size();
  trip_.waiting.push_back(std::move(message));
}

bool Lane::flush(Instant now) {
  bool worked = hand_over_keys();
  if (trip_.channel == nullptr) return worked;
  if (trip_.repeated < trip_.unconfirmed.size() && now >= trip_.unconfirmed[trip_.repeated].sent_at + patience_)
    fall_back(now);
  for (; !trip_.waiting.empty(); worked = true) {
    if (!ferry_waiting(now)) stream_first_waiting();
  }
  if (!trip_.incoming_id) return worked;
  worked |= probe(now);
  return confirm(now) || worked;
}

bool Lane::hand_over_keys() {
  if (!news_ || !rings_.to_ferry.try_push(*news_)) return false;
  news_.reset();
  return true;
}

bool Lane::can_ferry() { return !news_ && !rings_.to_ferry.full(); }

void Lane::ferry(const Freight& freight) { rings_.to_ferry.push(Ferried{peer_, 0, encode(freight)}); }

/// Each failure holds the peer's messages up, so a path that keeps failing is tried ever less often.
void Lane::fall_back(Instant now) {
  const Duration longest = longest_pause_in_patiences * patience_;
  const bool was_lately = now < std::exchange(trip_.failed_at, now) + trip_.pause + longest;
  trip_.pause = std::clamp(was_lately ? 2 * trip_.pause : Duration{}, 2 * patience_, longest);
  trip_.probe_at = now + trip_.pause;
  trip_.passable = false;
  // So that no echo of an earlier probe counts.
  ++trip_.probes;
  ++fallbacks_;
  repeat_on_stream();
}

/// As many of the first as fit one Cargo. False if that is none.
bool Lane::ferry_waiting(Instant now) {
  if (!trip_.passable || !can_ferry()) return false;
  const size_t room = std::min(freight_bytes, window_weight - trip_.unconfirmed_weight);
  Unconfirmed load{{trip_.next_out, trip_.next_in}, cargo_weight, now};
  std::deque<Bytes>& waiting = trip_.waiting;
  for (; !waiting.empty() && load.weight + message_weight + waiting.front().size() <= room; waiting.pop_front()) {
    load.weight += message_weight + waiting.front().size();
    trip_.waiting_bytes -= waiting.front().size();
    load.cargo.messages.push_back(std::move(waiting.front()));
  }
  if (load.cargo.messages.empty()) return false;
  ferry(load.cargo);
  ++trip_.next_out;
  trip_.owes_confirmation = false;
  trip_.confirm_at = never;
  trip_.unconfirmed_weight += load.weight;
  trip_.unconfirmed.push_back(std::move(load));
  return true;
}

void Lane::stream_first_waiting() {
  repeat_on_stream();
  trip_.waiting_bytes -= trip_.waiting.front().size();
  trip_.channel->send(Partitioned{std::move(trip_.waiting.front())});
  trip_.waiting.pop_front();
  ++trip_.next_out;
}

/// They go on counting against the window, since the peer may hold them until it has read that far in the stream.
void Lane::repeat_on_stream() {
  for (; trip_.repeated < trip_.unconfirmed.size(); ++trip_.repeated) {
    Cargo& cargo = trip_.unconfirmed[trip_.repeated].cargo;
    trip_.channel->send(Cargo{cargo.number, trip_.next_in, std::exchange(cargo.messages, {})});
  }
}

bool Lane::probe(Instant now) {
  const bool echoes = trip_.echo_owed && can_ferry();
  if (echoes) ferry(Echo{*std::exchange(trip_.echo_owed, std::nullopt)});
  if (trip_.passable || now < trip_.probe_at) return echoes;
  if (!can_ferry()) {
    trip_.probe_at = now + patience_;
    return echoes;
  }
  // The link keeps sending it until it arrives. Another is needed only if the ferry had no room for this one.
  trip_.probe_at = now + longest_pause_in_patiences * patience_;
  const std::vector<uint8_t> padding(largest_datagram_);
  ferry(Probe{++trip_.probes, Bytes::copy_of(padding)});
  return true;
}

/// A confirmation usually rides the next Cargo. The stream must also never fall silent.
bool Lane::confirm(Instant now) {
  if (trip_.owes_confirmation) trip_.confirm_at = std::min(trip_.confirm_at, now + patience_ / 4);
  if (now < std::min(trip_.confirm_at, trip_.keep_alive_at)) return false;
  trip_.channel->send(Cargo{.confirmed = trip_.next_in});
  trip_.owes_confirmation = false;
  trip_.confirm_at = never;
  trip_.keep_alive_at = now + Line::keep_alive_every;
  return true;
}

Instant Lane::deadline() const {
  if (!trip_.incoming_id) return never;
  const bool awaits = trip_.repeated < trip_.unconfirmed.size();
  return std::min({awaits ? trip_.unconfirmed[trip_.repeated].sent_at + patience_ : never,
                   trip_.passable ? never : trip_.probe_at, trip_.confirm_at, trip_.keep_alive_at});
}

}  // namespace sherd
