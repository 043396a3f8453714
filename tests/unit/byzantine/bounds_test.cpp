// The state of a Byzantine node, and the bounds on what clients can make it hold.
#include <algorithm>

#include "controlplane/dealer_lines.hpp"
#include "tests/sim/memory_stream.hpp"
#include "tests/unit/byzantine/bench.hpp"

namespace sherd::byzantine {
namespace {

using Model = std::map<Path, uint64_t>;

Model contents_of(const Trie& trie) {
  Model contents;
  for (Trie::Cursor cursor(trie); const Entry* entry = cursor.next();) {
    REQUIRE((contents.empty() || contents.rbegin()->first < entry->path));
    contents[entry->path] = entry->record()->version.value;
  }
  return contents;
}

uint64_t version_in(const Entry* entry) { return entry != nullptr ? entry->record()->version.value : 0; }

struct Stocked : Bench {
  Stocked() { deal(owner, 1, Begin{}); }

  verifiable::Dealt share_out() {
    verifiable::Dealt dealt = council.pedersen().deal({2}, council.size(), randomness);
    shares.clear();
    for (const Opening& opening : dealt.openings) shares.push_back({.openings = {opening}});
    return dealt;
  }

  void add(uint64_t sequence) {
    const Write write{{{{1}, Action::add, true}}, {}, {}, {share_out().commitment}};
    deal(owner, sequence, write, shares);
  }

  const SessionKey owner = session_of("a");
  std::vector<Shares> shares;
};

}  // namespace

TEST_CASE("a trie holds what a map does, its copies stay as they were, and its digest depends on its entries alone") {
  sim::SeededRandomness random(GENERATE(1, 2, 3));
  Trie trie;
  Model model;
  std::vector<std::pair<Trie, Model>> copies;
  for (uint64_t step = 1; step <= 6000; ++step) {
    // Long common starts make deep forks, and it grows and shrinks by turns, so that they split and join.
    Path path{};
    path[random.below(2) * (path.size() - 1)] = static_cast<uint8_t>(random.below(100));
    const uint64_t before = model.contains(path) ? model[path] : 0;
    REQUIRE(version_in(trie.find(path)) == before);
    if (random.chance(step / 1000 % 2 == 0 ? 0.1 : 0.95)) {
      REQUIRE(version_in(trie.erase(path).get()) == before);
      model.erase(path);
    } else if (model[path] = step; before != 0 && random.chance(0.5)) {
      std::get<Record>(trie.edit(path).holding).version = Version(step);
    } else {
      REQUIRE(version_in(trie.put({path, Record{Version(step)}}).get()) == before);
    }
    if (step % 7 == 0) trie.digest();
    if (step % 100 == 0) copies.emplace_back(trie, model);
  }

  std::map<Digest, Model> seen;
  for (const auto& [copy, expected] : copies) {
    CHECK((contents_of(copy) == expected));
    std::vector<std::pair<Path, uint64_t>> shuffled(expected.begin(), expected.end());
    for (size_t count = shuffled.size(); count > 1; --count)
      std::swap(shuffled[count - 1], shuffled[random.below(count)]);
    Trie rebuilt;
    for (const auto& [path, version] : shuffled) rebuilt.put({path, Record{Version(version)}});
    CHECK(rebuilt.digest() == copy.digest());
    CHECK((seen.try_emplace(copy.digest(), expected).first->second == expected));
  }
}

TEST_CASE("the limit on decoding is on the memory of all a message's lists together") {
  using Item = std::optional<Opening>;
  using Lists = std::vector<std::vector<Item>>;
  const Bytes encoded = encode(Lists(3, std::vector<Item>(100)));
  const size_t bytes = 3 * (sizeof(std::vector<Item>) + 100 * sizeof(Item));
  CHECK(decode<Lists>(encoded, bytes).has_value());
  CHECK(!decode<Lists>(encoded, bytes - 1).has_value());
}

TEST_CASE_METHOD(Bench, "a write is admitted up to the limits on its steps, and on one step's body") {
  const auto admits = [&](size_t steps, size_t bytes) {
    const Body body{1, {}, "a", BareWrite{{steps, {{1}, Action::put_string, true, {}, static_cast<uint32_t>(bytes)}}}};
    const Shares shares{{{Bytes(Buffer(steps * bytes))}}};
    return admit(council, session_of("a"), 2, encode(body).view(), body, shares).has_value();
  };
  CHECK(admits(1, 2 * limits::partitioned_value_bytes));
  CHECK(!admits(1, 2 * limits::partitioned_value_bytes + 1));
  CHECK(admits(limits::dealing_keys, 1));
  CHECK(!admits(limits::dealing_keys + 1, 1));
}

TEST_CASE_METHOD(Bench, "a long list of bare terms is folded, however often other integers were replaced meanwhile") {
  const SessionKey owner = session_of("a");
  deal(owner, 1, Begin{});
  const size_t kept_bare_terms = council.kept_bare_terms();
  const auto step = [](uint8_t tag, Action action) { return Step{{tag}, action, true}; };
  std::vector<Step> steps(kept_bare_terms + 2, step(1, Action::add));
  for (int round = 0; round < 1500; ++round) {
    steps.push_back(step(2, Action::put_integer));
    steps.insert(steps.end(), kept_bare_terms, step(2, Action::add));
  }
  steps.insert(steps.end(), kept_bare_terms, step(4, Action::add));
  steps.insert(steps.end(), kept_bare_terms, step(3, Action::add));
  steps.insert(steps.end(), {step(3, Action::add), step(3, Action::add), {{3}, Action::erase, true}});
  const size_t terms = steps.size() - 1;
  const Shares ones{{{}, std::vector(terms, Element::of(1))}};
  deal(owner, 2, BareWrite{steps}, std::vector(council.size(), ones));
  const State& state = replica(b2).state();
  CHECK(state.spare_bare_terms() == 3);

  beat(10);
  CHECK(!state.has_loose_terms());
  const auto terms_of = [&](uint8_t tag) {
    return state.now().record(path_of_record(partition::tenant_named("a"), {tag}))->bare;
  };
  CHECK(terms_of(1).at(0).share == Element::of(kept_bare_terms + 2));
  CHECK(terms_of(2).at(0).share == Element::of(kept_bare_terms + 1));

  // A short list waits for its next addition.
  CHECK(terms_of(4).size() == kept_bare_terms);
  deal(owner, 3, BareWrite{{step(4, Action::add)}}, std::vector(council.size(), Shares{{{}, {Element::of(1)}}}));
  CHECK(terms_of(4).size() == 2);
  CHECK(terms_of(4).at(0).share == Element::of(kept_bare_terms));
  const State recounted(council, state.now());
  CHECK(std::tuple(state.weight(), state.lost(), state.spare_bare_terms()) ==
        std::tuple(recounted.weight(), recounted.lost(), recounted.spare_bare_terms()));
}

TEST_CASE_METHOD(Stocked, "one read sums only so many committed integers") {
  add(2);
  uint64_t sequence = 2;
  const auto is_too_large = [&](std::vector<Sum> sums) {
    deal(owner, ++sequence, Read{{}, std::move(sums)});
    REQUIRE(at(b2).latest.sequence == sequence);
    return decode<Findings>(at(b2).latest.reading.value().findings).value().too_large;
  };
  const std::vector<Tag> most(limits::committed_integers, Tag{1});
  const Tag absent{2};
  CHECK(!is_too_large({{most, {absent}}}));
  CHECK(is_too_large({{most, {most[0]}}}));
  CHECK(is_too_large({{most}, {{most[0]}}}));
}

TEST_CASE_METHOD(Stocked, "full disks take no shares from clients, and all else") {
  for (sim::WiredReplica& node : nodes) node.journal.short_of_space = true;
  CHECK(replica(b1).bulletin(owner).disk_is_full);
  CHECK(replica(b1).bulletin(owner).obstacle.empty());
  add(2);
  CHECK(replica(b1).state().next_of(owner) == 2);
  deal(owner, 2, Read{});
  deal(owner, 3, Write{{{{1}, Action::erase, true}}});
  deal(owner, 4, AgreedDraw{});
  for (const char* name : {"b1", "b2"}) {
    const Contribution contribution{share_out().commitment};
    deal({{Client::Role::node, name}}, 1, contribution, shares);
  }
  CHECK(replica(b1).state().next_of(owner) == 5);
}

TEST_CASE_METHOD(Bench, "a session that could never begin takes no room") {
  SessionKey owner = session_of("a");
  owner.session.born = Slot(2 * council.window() + GENERATE(0U, 1U));
  deal(owner, 1, Begin{});
  CHECK((replica(b1).ledger().vault().weight() != 0) == (owner.session.born == Slot(2 * council.window())));
}

TEST_CASE_METHOD(Bench, "a client's last session works while one more is refused") {
  for (uint64_t number = 1; number <= limits::client_sessions; ++number) hand_in(session_of("a", number), 1, Begin{});
  deliver();
  const SessionKey last = session_of("a", limits::client_sessions);
  const SessionKey surplus = session_of("a", limits::client_sessions + 1);
  deal(surplus, 1, Begin{});
  deal(last, 2, Read{});
  beat(20);
  for (const NodeId node : running) {
    CHECK(replica(node).state().next_of(last) == 3);
    CHECK(replica(node).bulletin(last).obstacle.empty());
    CHECK(!has_session(node, surplus));
    CHECK(replica(node).bulletin(surplus).obstacle == "a has 256 dealers, which is the limit");
    CHECK(replica(node).bulletin(session_of("b")).obstacle.empty());
    CHECK(replica(node).views().view() == View{});
  }
}

TEST_CASE_METHOD(Bench, "a session ends only if 2f + 1 nodes miss it at one time") {
  std::vector<SessionKey> shy;
  while (shy.size() <= sessions_per_survey) hand_in(shy.emplace_back(session_of("a", shy.size() + 1)), 1, Begin{});
  const auto ping_for_long = [&](NodeSet to) {
    for (int second = 0; second < 7; ++second) {
      for (const SessionKey& session : shy) {
        for (const NodeId node : to) replica(node).on_ping(session);
      }
      beat(20);
    }
  };
  SECTION("those that half the nodes miss do not keep another client's alive") {
    deal(session_of("gone"), 1, Begin{});
    REQUIRE(has_session(b1, session_of("gone")));
    ping_for_long({b1, b2});
  }
  SECTION("a node that hears of it again takes its word back") {
    for (const NodeSet to : {NodeSet{b1, b2}, running, NodeSet{b3, b4}}) ping_for_long(to);
  }
  CHECK((replica(b1).state().sessions() == std::set(shy.begin(), shy.end())));
}

TEST_CASE_METHOD(HastyBench, "a journal that has just been compacted is not due again") {
  const bool ordered = GENERATE(false, true);
  for (uint64_t number = 1; number <= 40; ++number) {
    ordered ? deal(session_of("a", number), 1, Begin{})
            : deal(session_of("a", number), 2, Read{std::vector<Lookup>(2000)});
  }
  sim::WiredReplica& node = at(b2);
  node.journal.notes = {};
  node.replica.begin_checkpoint();
  while (node.replica.continue_checkpoint(1 * KiB)) continue;
  CHECK(node.journal.notes.size() <= 2 * node.replica.weight());
  CHECK(node.digest_from_journal() == node.replica.state().now().digest());
}

TEST_CASE_METHOD(Bench, "tenants that take every session and every connection do not shut an administrator out") {
  Snapshot crowded = Snapshot::blank(council);
  for (size_t number = 0; number < limits::dealer_sessions; ++number) {
    const SessionKey session = session_of(std::to_string(number));
    crowded.trie.put({path_of(session), SessionState{session, 1}});
  }
  const State state(council, crowded);
  CHECK(!state.admits({session_of("a"), 1}));
  CHECK(state.admits({{{Client::Role::administrator, "a"}}, 1}));

  DealerLines<DealerLine> lines;
  const auto places_for = [&](Authority authority, const std::string& name) {
    for (size_t count = 0;; ++count) {
      const auto wire = std::make_shared<sim::Wire>();
      wire->ends[1].identity = {authority, name};
      DealerLine dealer{{}, partition::tenant_named(name), randomness.draw<partition::DealerToken>()};
      dealer.line.open(std::make_unique<sim::MemoryStream>(wire, 0), {});
      if (lines.take(std::move(dealer), name, 1 * KiB) == nullptr) return count;
    }
  };
  CHECK(places_for(Authority::tenant, "a") == limits::dealers / 2);
  CHECK(places_for(Authority::tenant, "b") == limits::dealers / 2);
  CHECK(places_for(Authority::tenant, "c") == 0);
  CHECK(places_for(Authority::administrator, "admin") == 16);
}

}  // namespace sherd::byzantine
