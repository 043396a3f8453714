#include "tests/unit/sidecar/rig.hpp"

namespace sherd::test {
namespace {

constexpr size_t unfinished = std::string::npos;

size_t end_of_reply(const std::string& bytes, size_t start) {
  size_t end = bytes.find("\r\n", start);
  if (end == unfinished) return unfinished;
  end += 2;
  const char type = bytes[start];
  if (std::string_view("$=*~%>").find(type) == std::string_view::npos) return end;
  const long count = std::strtol(&bytes[start + 1], nullptr, 10);
  if (count < 0) return end;
  if (type == '$' || type == '=') {
    end += static_cast<size_t>(count) + 2;
    return end <= bytes.size() ? end : unfinished;
  }
  for (long left = type == '%' ? 2 * count : count; left != 0 && end != unfinished; --left) {
    end = end_of_reply(bytes, end);
  }
  return end;
}

template <typename T>
bool fill(Ring<T>& ring, std::deque<T>& from) {
  const size_t before = from.size();
  for (; !from.empty() && !ring.full(); from.pop_front()) ring.push(std::move(from.front()));
  return from.size() != before;
}

}  // namespace

std::string bulk(std::string_view value) {
  return ("$" + std::to_string(value.size())).append("\r\n").append(value).append("\r\n");
}

std::string command(const std::vector<std::string>& arguments) {
  std::string bytes = "*" + std::to_string(arguments.size()) + "\r\n";
  for (const std::string& argument : arguments) bytes += bulk(argument);
  return bytes;
}

Replies codes(const Replies& replies) {
  Replies words;
  for (const std::string& reply : replies) words.push_back(reply.substr(0, reply.find_first_of(" \r")));
  return words;
}

Replies RedisClient::replies() {
  Replies whole;
  size_t start = 0;
  for (size_t end = end_of_reply(received_, 0); end != unfinished; end = end_of_reply(received_, start)) {
    whole.push_back(received_.substr(start, end - start));
    start = end;
  }
  received_.erase(0, start);
  return whole;
}

bool RedisClient::pump() {
  const size_t written = unsent() == 0 ? 0 : stream_->write(bytes_of(unsent_).subspan(sent_));
  sent_ += written;
  if (unsent() == 0) unsent_.erase(0, std::exchange(sent_, 0));
  const size_t before = received_.size();
  Buffer space(64 * KiB);
  while (const size_t count = reading ? stream_->read(space.span()) : 0) {
    received_ += text_of(space.view().first(count));
  }
  return written != 0 || received_.size() != before;
}

Rig::Rig(SidecarSettings settings, uint64_t seed) : settings_(std::move(settings)), randomness_(seed) {
  cluster_.members = {{.id = t1, .name = "t1", .trusted = true, .x = 1},
                      {.id = t2, .name = "t2", .trusted = true, .x = 2},
                      {.id = t3, .name = "t3", .trusted = true, .x = 3, .store_only = true},
                      {.id = u1, .name = "u1", .x = 4}};
  for (const NodeId node : {t1, t2, t3}) restart(node);
}

void Rig::restart(NodeId node) {
  Node& host = at(node);
  host.sidecar.reset();
  host.rings = std::make_unique<SidecarRings>();
  host.sidecar = std::make_unique<Sidecar>(
      cluster_, node, settings_, *host.rings, host.listener, randomness_,
      [this, node] { return unix_time + (skew[node] += clock_step) + now.time_since_epoch() / 1ms; });
  host.events.clear();
  host.delivered = host.snapshots_delivered = 0;
  host.serving = {};
  if (ballot_.node == node) ballot_ = {};
  start_over(node);
}

void Rig::start_over(NodeId node) {
  Node& host = at(node);
  if (snapshots.empty() || host.serving != Ballot()) return;
  host.events.emplace_back(StartOver{});
  host.delivered = snapshots.back().first;
  host.snapshots_delivered = snapshots.size() - 1;
}

RedisClient& Rig::connect(NodeId node, const std::shared_ptr<sim::Wire>& wire) {
  return clients_.emplace_back(at(node).listener.connect(wire));
}

Replies Rig::exchange(RedisClient& client, std::string_view bytes) {
  client.send(bytes);
  settle();
  return client.replies();
}

std::string Rig::ask(RedisClient& client, std::string_view line) {
  std::string all;
  for (const std::string& reply : exchange(client, std::string(line) + "\r\n")) all += reply;
  return all;
}

bool Rig::step(NodeId node) {
  Node& host = at(node);
  bool worked = fill(host.rings->events, host.events);
  worked |= fill(host.rings->relay_in, host.relay_events);
  worked |= host.sidecar->poll(now);
  while (const auto request = host.rings->requests.pop()) {
    if (std::visit([](const auto& body) { return body.ballot; }, *request) == ballot_) undecided.push_back(*request);
  }
  while (const auto relayed = host.rings->relay_out.pop()) letters.push_back({node, *relayed});
  return worked;
}

void Rig::settle() {
  for (bool worked = true; worked;) {
    worked = false;
    for (RedisClient& client : clients_) worked |= client.pump();
    for (const NodeId node : {t1, t2, t3}) {
      catch_up(node);
      worked |= step(node);
    }
    for (; deciding && ballot_ != Ballot() && !undecided.empty(); worked = true) decide_one();
    for (; relaying && !letters.empty(); worked = true) relay_one();
  }
}

void Rig::wait(Duration time) {
  const Instant end = now + time;
  for (settle(); true; settle()) {
    const Instant next = std::min({sidecar(t1).deadline(), sidecar(t2).deadline(), sidecar(t3).deadline()});
    SHERD_ASSERT(next > now);
    now = std::min(next, end);
    if (next > end) return;
  }
}

void Rig::choose(const SidecarRequest& request) {
  if (std::holds_alternative<BeginSnapshot>(request)) snapshot_first_ = log.size();
  if (std::holds_alternative<EndSnapshot>(request)) snapshots.push_back({snapshot_first_, log.size()});
  if (!std::holds_alternative<Propose>(request)) return;
  const auto& proposal = std::get<Propose>(request);
  Committed committed{.id = {Slot(log.size() + 1), proposal.ballot}};
  const Bytes& change = proposal.change.bytes;
  for (size_t offset = 0; offset < change.size(); offset += limits::entry_bytes) {
    committed.pieces.push_back({change.slice(offset, std::min(limits::entry_bytes, change.size() - offset))});
  }
  log.push_back(std::move(committed));
}

void Rig::decide_one() {
  if (const auto* confirm = std::get_if<Confirm>(&undecided.front())) {
    at(ballot_.node).events.emplace_back(Confirmed{confirm->ballot, confirm->ticket});
  } else {
    choose(undecided.front());
  }
  undecided.pop_front();
}

void Rig::catch_up(NodeId node) {
  Node& host = at(node);
  if ((host.serving != Ballot() && host.serving != ballot_) || node == lagging) return;
  const auto deliver_until = [&](size_t end) {
    for (; host.delivered < end; ++host.delivered) host.events.emplace_back(log[host.delivered]);
  };
  for (; host.snapshots_delivered < snapshots.size(); ++host.snapshots_delivered) {
    deliver_until(snapshots[host.snapshots_delivered].end);
    host.events.emplace_back(Compacted{});
  }
  deliver_until(log.size());
}

void Rig::promote(NodeId node, size_t recovered) {
  for (size_t index = 0; index < std::min(recovered, undecided.size()); ++index) choose(undecided[index]);
  undecided.clear();
  ballot_ = {};
  inform(node);
  catch_up(node);
  at(node).serving = ballot_ = {++round_, node};
  at(node).events.emplace_back(Serving{ballot_});
}

void Rig::inform(NodeId node) {
  if (node == ballot_.node) return;
  at(node).serving = {};
  at(node).events.emplace_back(Following{ballot_});
}

void Rig::elect(NodeId node, size_t recovered) {
  promote(node, recovered);
  for (const NodeId other : {t1, t2, t3}) inform(other);
  settle();
}

void Rig::lose_quorum() {
  ballot_ = {};
  for (const NodeId node : {t1, t2, t3}) inform(node);
  settle();
}

void Rig::relay_one() {
  const Letter& letter = letters.front();
  at(letter.relayed.peer).relay_events.emplace_back(Relayed{letter.from, letter.relayed.message});
  letters.pop_front();
}

void Rig::lose_one() {
  at(letters.front().from).relay_events.emplace_back(RelayReset{letters.front().relayed.peer});
  letters.pop_front();
}

const sidecar::State& Rig::state(NodeId node) {
  const sidecar::State* committed = sidecar(node).committed_state();
  SHERD_ASSERT(committed != nullptr);
  return *committed;
}

}  // namespace sherd::test
