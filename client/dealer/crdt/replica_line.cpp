#include "client/dealer/crdt/replica_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/codec.hpp"

namespace sherd::dealer {
namespace {

constexpr size_t messages_per_poll = 64;
constexpr size_t most_flights = crdt::open_updates / 2;
constexpr size_t most_flight_bytes = 16 * MiB;
constexpr size_t most_backlog_bytes = 4 * MiB;
/// A frame ends with the call that takes it past this.
constexpr size_t frame_bytes = 256 * KiB;
constexpr Duration pause_between_addresses = 250ms;

size_t size_of(const crdt::Call& call) { return sizeof call + call.value.size() + call.credit.size(); }

}  // namespace

ReplicaLine::ReplicaLine(ControlNetwork& network, Randomness& randomness, const Settings& settings,
                         const Roster& roster, Receiver receiver)
    : network_(network),
      randomness_(randomness),
      settings_(settings),
      roster_(roster),
      receiver_(std::move(receiver)),
      greeting_{randomness.draw<partition::DealerToken>(), settings.tenant} {}

bool ReplicaLine::has_room() const {
  return welcomed_ && flights_.size() < most_flights && flight_bytes_ < most_flight_bytes;
}

void ReplicaLine::call(crdt::Call call, std::shared_ptr<Task> task) {
  flight_bytes_ += size_of(call);
  flights_.push_back({std::move(call), std::move(task)});
}

void ReplicaLine::choose_address(Instant now) {
  const Charter* charter = roster_.charter();
  const Member* member = charter != nullptr ? charter->cluster.find(settings_.replica) : nullptr;
  if (member == nullptr) return line_.reset();
  const Posting& posting = charter->posting(member->id);
  const auto seed = std::ranges::find(settings_.seeds, member->name, &Seed::name);
  // The seed may be that of a member which this one has replaced.
  const bool by_seed = seed != settings_.seeds.end() && (posting.joined == Epoch(1) || breaks_ % 2 == 0);
  const Endpoint& address = by_seed ? seed->control : posting.control;
  if (!line_ || line_->endpoint() != address) {
    if (line_) dial_at_ = now + pause_between_addresses;
    line_.emplace(address, crdt::answers_frame_bytes);
  }
}

bool ReplicaLine::receive(Instant now) {
  if (!line_ || !line_->connected()) {
    const bool had_line = line_.has_value();
    choose_address(now);
    if (!line_ || now < dial_at_) return had_line && !line_;
  }
  Line& line = *line_;
  bool worked = line.dial_if_due(network_, now);
  const uint64_t before = line.bytes_received();
  for (size_t count = 0; count < messages_per_poll; ++count) {
    const std::optional<Bytes> frame = line.receive(now);
    if (!frame) break;
    worked = true;
    const std::optional<crdt::ToDealer> message = decode<crdt::ToDealer>(*frame, limits::reply_bytes);
    message ? std::visit([this](const auto& each) { hear(each); }, *message) : line.note_nonsense();
    if (line.peer() == nullptr) break;
  }
  worked |= line.bytes_received() != before;
  if (line.peer() != nullptr && !line.greeted() && check_peer()) line.greet({.from = greeting_}, now);
  if (!line.reap(now)) return worked;
  ++breaks_;
  failure_ = fmt::format("{}{}: {}", line.endpoint().text(), line.refused() ? " refuses" : "", line.failure());
  // It would refuse the same calls again.
  if (std::exchange(welcomed_, false) && line.refused()) lose_session();
  return true;
}

bool ReplicaLine::check_peer() {
  const Identity& peer = *line_->peer();
  std::string objection = roster_.objection(peer);
  if (objection.empty() && (peer.name != settings_.replica || roster_.member_for(peer) == nullptr))
    objection = fmt::format("its certificate is not that of the member {}", settings_.replica);
  if (objection.empty()) return true;
  line_->close(std::move(objection));
  return false;
}

void ReplicaLine::hear(const crdt::Welcome& welcome) {
  if (welcomed_) return line_->note_nonsense();
  line_->note_bulletin();
  if (!welcome.intact) {
    line_->close("it has forgotten this dealer's session");
    return lose_session();
  }
  welcomed_ = greeting_.resumes = true;
  failure_.clear();
  sent_ = 0;
  sent_updates_ = answered_updates_;
  drop_overtaken_reads();
}

/// A read that is sent again would come after what its own conversation went on to write.
void ReplicaLine::drop_overtaken_reads() {
  std::set<uint64_t> writers;
  std::vector<Flight> dropped;
  std::deque<Flight> earlier = std::exchange(flights_, {});
  for (; !earlier.empty(); earlier.pop_back()) {
    Flight& flight = earlier.back();
    const uint64_t talk = flight.task->talk_number;
    if (is_update(flight.call.verb)) writers.insert(talk);
    if (is_update(flight.call.verb) || (flight.task->is_open() && !writers.contains(talk))) {
      flights_.push_front(std::move(flight));
    } else {
      flight_bytes_ -= size_of(flight.call);
      dropped.push_back(std::move(flight));
    }
  }
  for (const Flight& flight : dropped) receiver_(flight.task, flight.call.verb, nullptr);
}

void ReplicaLine::hear(const crdt::Answers& answers) {
  if (answers.answers.size() > (welcomed_ ? sent_ : 0)) return line_->note_nonsense();
  for (const crdt::Answer& answer : answers.answers) {
    const Flight flight = std::move(flights_.front());
    flights_.pop_front();
    --sent_;
    flight_bytes_ -= size_of(flight.call);
    if (is_update(flight.call.verb)) ++answered_updates_;
    receiver_(flight.task, flight.call.verb, &answer);
  }
}

void ReplicaLine::lose_session() {
  greeting_ = {randomness_.draw<partition::DealerToken>(), settings_.tenant};
  sent_ = flight_bytes_ = answered_updates_ = sent_updates_ = 0;
  for (const Flight& flight : std::exchange(flights_, {})) receiver_(flight.task, flight.call.verb, nullptr);
}

bool ReplicaLine::send_calls() {
  crdt::Calls calls{sent_updates_ + 1, answered_updates_};
  calls.calls.reserve(std::min(flights_.size() - sent_, frame_bytes / sizeof(crdt::Call)));
  for (size_t bytes = 0; sent_ < std::min<size_t>(flights_.size(), crdt::open_updates) && bytes < frame_bytes;) {
    const crdt::Call& call = calls.calls.emplace_back(flights_[sent_++].call);
    bytes += size_of(call);
    if (is_update(call.verb)) ++sent_updates_;
    if (needs_paillier(call.verb)) calls.modulus = modulus_;
  }
  if (calls.calls.empty()) return false;
  line_->send(encode(calls));
  return true;
}

bool ReplicaLine::flush(Instant now) {
  if (!line_ || line_->peer() == nullptr) return line_ && line_->flush(now);
  // The roster may have changed since the greeting.
  if (line_->take_ping(now) && check_peer()) line_->send(encode(crdt::Calls{sent_updates_ + 1, answered_updates_}));
  bool worked = line_->peer() == nullptr;
  while (welcomed_ && line_->peer() != nullptr && line_->backlog() < most_backlog_bytes && send_calls()) worked = true;
  return line_->flush(now) || worked;
}

Instant ReplicaLine::deadline() const { return line_ ? std::max(line_->deadline(), dial_at_) : never; }

std::string ReplicaLine::misnaming() const {
  const Charter* charter = roster_.charter();
  if (charter == nullptr || charter->cluster.find(settings_.replica) != nullptr) return {};
  std::string names;
  for (const Member& member : charter->cluster.members) names.append(names.empty() ? "" : ", ").append(member.name);
  return fmt::format("the replica {} is not a member of the cluster, which has {}", settings_.replica, names);
}

std::string ReplicaLine::obstacle() const {
  if (welcomed_) return {};
  if (std::string unknown = misnaming(); !unknown.empty()) return unknown;
  return fmt::format("the replica {} cannot be reached{}", settings_.replica,
                     failure_.empty() ? "" : fmt::format(" ({})", failure_));
}

}  // namespace sherd::dealer
