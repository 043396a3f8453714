// What one lying node and one tenant can send to the three correct replicas of a Byzantine store. The liar's messages
// are signed after each mutation. The three must agree, accuse only the liar, and find their state again in their
// journals.
#include <deque>

#include "base/overloaded.hpp"
#include "controlplane/byzantine/founding.hpp"
#include "tests/fuzz/targets.hpp"
#include "tests/sim/seeded_randomness.hpp"
#include "tests/sim/toy_suite.hpp"
#include "tests/sim/wired_replica.hpp"

namespace sherd::fuzz {
namespace {

using namespace byzantine;

/// The first primary.
constexpr NodeId liar{1};
constexpr size_t most_events = 128;
constexpr uint8_t to_all = 0xff;

struct Heartbeat {
  static auto fields(auto&) { return std::tie(); }
};

struct Event {
  /// Bit x stands for node x.
  uint8_t receivers = to_all;
  std::variant<Heartbeat, Consensus, Deal> what;
  static auto fields(auto& self) { return std::tie(self.receivers, self.what); }
};

struct Founded {
  Founding founding;
  Council council{founding.constitution, sim::toy_suite()};
  const Client tenant{Client::Role::tenant, "a"};
};

const Founded& founded() {
  static sim::SeededRandomness random(0);
  static const Founded once{
      found_council({.checking = Checking::quorum, .seats = {{"b1"}, {"b2"}, {"b3"}, {"b4"}}, .checkpoint_slots = 2},
                    random, sim::toy_suite())};
  return once;
}

using Node = sim::WiredReplica;

void check_journal(Node& node) {
  // A state that was fetched is in no journal until that is compacted.
  SHERD_ASSERT(node.replica.transfers() != 0 || node.digest_from_journal() == node.replica.state().now().digest());
}

class Bench {
 public:
  Bench() {
    const Tuning tuning{.heartbeat = 50ms, .election_timeout = 100ms, .dealer_timeout = 400ms};
    for (const NodeId self : founded().council.everyone() - NodeSet{liar}) {
      nodes_.emplace_back(founded().council, founded().founding.secrets[self.value - 1U], self, tuning, mail_);
    }
  }

  void play(Event event) {
    if (auto* message = std::get_if<Consensus>(&event.what))
      sim::sign_as(founded().council, founded().founding.secrets.front(), liar, *message);
    for (Node& node : nodes_) {
      if ((event.receivers >> node.around.self.value & 1) == 0) continue;
      std::visit(Overloaded{
                     [&](Heartbeat) { node.around.now += node.tuning.heartbeat; },
                     [&](const Consensus& message) { node.replica.on_message(liar, message); },
                     [&](const Deal& deal) { node.take(founded().tenant, deal); },
                 },
                 event.what);
      settle(node);
    }
    for (; !mail_.empty(); mail_.pop_front()) {
      for (Node& node : nodes_) {
        if (!mail_.front().to.contains(node.around.self)) continue;
        node.replica.on_message(mail_.front().from, mail_.front().message);
        settle(node);
      }
    }
  }

  /// True if anything was executed.
  bool finish() {
    for (Node& node : nodes_) check_journal(node);
    return states_.size() > 1;
  }

 private:
  void settle(Node& node) {
    node.settle();
    const Snapshot& state = node.replica.state().now();
    const Digest& agreed = states_.try_emplace(state.core.executed, state.digest()).first->second;
    SHERD_ASSERT(agreed == state.digest());
    for (const Accusation& accusation : node.replica.accusations()) SHERD_ASSERT(accusation.node == liar);
  }

  std::deque<sim::Letter> mail_;
  std::deque<Node> nodes_;
  std::map<Slot, Digest> states_;
};

bool run(ByteView input) {
  auto events = decode<std::vector<Event>>(input);
  if (!events || events->size() > most_events) return false;
  Bench bench;
  for (Event& event : *events) bench.play(std::move(event));
  return bench.finish();
}

/// Adds the events that deal it, and gives its header.
Header deal(std::vector<Event>& events, uint64_t sequence, Operation operation, std::vector<Shares> shares = {}) {
  const Body body{sequence - 1, {}, "a", std::move(operation)};
  const Bytes encoded = encode(body);
  shares.resize(founded().council.size());
  for (size_t place = 1; place < shares.size(); ++place)
    events.push_back({static_cast<uint8_t>(2U << place), Deal{{}, sequence, encoded, shares[place]}});
  return admit(founded().council, {founded().tenant}, sequence, encoded.view(), body, shares[0]).value();
}

std::vector<Bytes> seeds() {
  const Council& council = founded().council;
  sim::SeededRandomness random(1);
  const verifiable::Shared key = council.keys().share({1}, council.keys().make_key(random), random);
  const verifiable::Dealt integer = council.pedersen().deal({2}, council.size(), random);
  std::vector<Shares> shares;
  shares.reserve(council.size());
  for (size_t place = 0; place < council.size(); ++place)
    shares.push_back({{}, key.holdings[place], {integer.openings[place]}});
  const Write write{{{{1}, Action::put_string, false, {}, 2}, {{2}, Action::add, true}},
                    Bytes::copy_of(bytes_of("ab")),
                    key.transcript,
                    {integer.commitment}};

  // The liar proposes the first request. The others must depose it for the rest.
  std::vector<Event> events;
  const Batch batch{{deal(events, 1, Begin{})}};
  events.push_back({to_all, PrePrepare{{}, Slot(1), batch}});
  deal(events, 2, write, shares);
  deal(events, 3, write, shares);
  deal(events, 4, Read{{{{1}}}, {{{{2}}}}});
  deal(events, 5, ThresholdDraw{});
  const Header bare = deal(events, 6, BareWrite{{{{2}, Action::add, true}}}, {council.size(), {{{}, {Element{3}}}}});
  events.resize(events.size() + 6);

  const Stable stable{Slot(2), {}, {3, {liar}}};
  const ViewChange change{View(4), {}, {{{}, Slot(1), batch, stable.endorsements}}};
  std::vector<Bytes> all;
  for (const Consensus& message : std::initializer_list<Consensus>{
           Attestation{{bare}}, Survey{Version(9), Version(9), {{founded().tenant}}}, Evidence{{{{bare}}}, {{}}},
           Prepare{View(1), Slot(3)}, Commit{View(1), Slot(3)}, CoinShares{Slot(3), {{}}, {{}}}, Checkpoint{Slot(4)},
           stable, change, NewView{View(4), {3, change}}, Pulse{.stalled = true}, Executed{Slot(3), batch},
           WantBodies{{bare.id()}}, FetchedBody{bare.id()}, WantState{1, {{}}}, byzantine::Manifest{1, stable},
           Branches{1, {{}}}}) {
    std::vector<Event> story = events;
    story.push_back({to_all, message});
    story.resize(story.size() + 6);
    all.push_back(encode(story));
  }
  return all;
}

}  // namespace

Target replica_target() { return {"replica", run, seeds}; }

}  // namespace sherd::fuzz
