// Feeds, sessions, limits and damage, case by case.
#include <catch2/catch.hpp>
#include <set>

#include "tests/sim/toy_paillier.hpp"
#include "tests/unit/crdt/replicas.hpp"

namespace sherd::crdt::test {
namespace {

using Values = std::vector<std::string>;
namespace paillier = sim::toy_paillier;

CellKey register_key(uint8_t object) { return {tenant, {object}}; }
SessionKey session(uint64_t number, TenantId of = tenant) {
  return {of, {static_cast<uint8_t>(number), static_cast<uint8_t>(number >> 8)}};
}

}  // namespace

TEST_CASE("a relay passes on an early update that it hears of after a late one") {
  Replica origin(1);
  Replica relay(2);
  Replica peer(3);
  origin.update(Verb::set, 1, "early");
  // With this much, a pass takes two messages.
  for (uint8_t object = 2; object <= 3; ++object) {
    origin.update(Verb::set, object, std::string(300 * KiB, 'v'));
    pass_cell(origin, relay, register_key(object));
  }
  Link link(relay, peer);
  const bool in_mid_pass = GENERATE(false, true);
  REQUIRE((in_mid_pass ? link.send() : link.drain() == 2));
  Link(origin, relay).drain();
  link.drain();
  CHECK(peer.read(Verb::get, 1) == Values{"early"});
  CHECK(peer.store().heard() == origin.store().heard());
  CHECK(link.drain() == 0);
}

TEST_CASE("a peer is sent only the cells and the members that it lacks, on a new connection too") {
  Replica one(1);
  Replica other(2);
  for (uint8_t object = 1; object <= 100; ++object) one.update(Verb::set, object, "v");
  for (int member = 0; member < 100; ++member) one.update(Verb::add_member, 200, "m" + std::to_string(member));
  CHECK(Link(one, other).drain() == 101);
  CHECK(Link(other, one).drain() == 0);
  one.update(Verb::add_member, 200, "more");
  Feed feed(one.store(), 1s, {});
  CHECK_FALSE(feed.next({}));
  feed.hear({other.store().actor(), other.store().heard()}, {});
  CHECK_FALSE(feed.owes_nothing());
  const Deltas deltas = feed.next({}).value();
  REQUIRE(deltas.cells.size() == 1);
  CHECK(deltas.cells[0].delta.news.members.size() == 1);
  CHECK_FALSE(deltas.cells[0].delta.kept);
  CHECK(feed.owes_nothing());
  CHECK_FALSE(feed.peer_has_all());
}

TEST_CASE("a set that has had 20,000 members, and has none, weighs what it did after one") {
  Replica one(1);
  Replica other(2);
  Link there(one, other);
  Link back(other, one);
  std::set<size_t> weights;
  for (int round = 0; round < 20'000; ++round) {
    one.update(Verb::add_member, 1, "m" + std::to_string(round));
    there.drain();
    other.update(Verb::remove_member, 1, "m" + std::to_string(round));
    back.drain();
    weights.insert({one.store().weight(), other.store().weight()});
  }
  CHECK(weights.size() == 1);
  CHECK(one.read(Verb::members, 1).empty());
}

TEST_CASE("rights that a peer gave are on the disk before anybody is told of them") {
  Replica giver(1);
  Replica taker(2);
  giver.update(Verb::create_bound, 1, "0");
  giver.add(Verb::gain, 1, 10);
  REQUIRE(giver.spend(1, 10, "2") == Status::done);
  const uint64_t before = taker.journal.written;
  pass_cell(giver, taker, {tenant, {1}, Type::bounded});
  CHECK(taker.number(Verb::rights, 1) == 10);
  CHECK(taker.store().own_mark() > before);
}

TEST_CASE("of two dealers that saw the same rights, only one spends them") {
  Replica replica(1);
  replica.update(Verb::create_bound, 1, "0");
  replica.add(Verb::gain, 1, 10);
  const Call spend{Verb::spend, {1}, paillier::encrypt(-10), {}, {}, replica.call({Verb::rights, {1}}).guard};
  replica.add(Verb::gain, 1, 1);
  CHECK(replica.call(spend).status == Status::done);
  CHECK(replica.call(spend).status == Status::conflict);
  replica.restart(replica.notes());
  CHECK(replica.call(spend).status == Status::conflict);
  CHECK(replica.spend(1, 1, "1") == Status::no_such_node);
  CHECK(replica.spend(1, 1, "stranger") == Status::no_such_node);
  CHECK(replica.number(Verb::count, 1) == 1);
}

TEST_CASE("a node that has lost a note spends nothing until it is sure, through snapshots and restarts") {
  Replica replica(1);
  replica.update(Verb::create_bound, 1, "0");
  replica.add(Verb::gain, 1, 10);
  const Call stale{Verb::spend, {1}, paillier::encrypt(-10), {}, {}, replica.call({Verb::rights, {1}}).guard};
  REQUIRE(replica.call(stale).status == Status::done);
  replica.restart(replica.notes(), replica.notes().size() - 1);
  REQUIRE(replica.number(Verb::rights, 1) == 10);
  CHECK(replica.store().needs_checkpoint());
  replica.checkpoint();
  replica.restart(replica.notes());
  CHECK_FALSE(replica.store().was_damaged());
  CHECK(replica.spend(1, 10) == Status::unsure_of_rights);

  const Call unsure{Verb::spend, {1}, paillier::encrypt(-10), {}, {}, replica.call({Verb::rights, {1}}).guard};
  replica.store().become_sure();
  CHECK(replica.call(stale).status == Status::conflict);
  CHECK(replica.call(unsure).status == Status::conflict);
  CHECK(replica.spend(1, 10) == Status::done);
}

TEST_CASE("later writes of a register and a counter outlast a lost note") {
  Replica replica(1);
  const size_t first = replica.notes().size();
  replica.update(Verb::set, 1, "old");
  replica.add(Verb::increment, 2, 5);
  const size_t increment = replica.notes().size() - 1;
  replica.update(Verb::set, 1, "new");
  replica.add(Verb::increment, 2, 7);
  replica.restart(replica.notes(), GENERATE(false, true) ? increment : first);
  CHECK(replica.read(Verb::get, 1) == Values{"new"});
  CHECK(replica.number(Verb::count, 2) == 12);
}

TEST_CASE("a note that could not be read at one start, and can at the next, does not bring old ticks back") {
  Replica replica(1);
  replica.update(Verb::add_member, 1, "a1");
  replica.restart(replica.notes(), 1);
  replica.update(Verb::add_member, 1, "a2");
  const Dot used{replica.store().actor(), 1};
  replica.restart(replica.notes());
  CHECK(replica.store().was_damaged());
  CHECK(replica.store().next_dot() != used);
}

TEST_CASE("a whole snapshot makes up for a note that was lost before it, and for none within it") {
  Replica replica(1);
  replica.store().open_session(session(1), false);
  replica.update(Verb::add_member, 1, "a1");
  replica.update(Verb::add_member, 1, "a2");
  const size_t begin = replica.notes().size();
  for (replica.store().begin_checkpoint(); replica.store().continue_checkpoint(1);) continue;
  std::vector<Note> notes = replica.notes();
  const Dot next = replica.store().next_dot();
  // This stands for a session whose end is among what is lost.
  notes.insert(notes.begin() + 1, Progress{session(2)});
  const size_t lost = GENERATE_COPY(range<size_t>(2, notes.size()));
  replica.restart(notes, lost);
  CHECK(replica.store().was_damaged() == (lost > begin));
  CHECK((replica.store().next_dot() == next) == (lost <= begin));
  CHECK(replica.store().open_session(session(1), true) == (lost <= begin));
  CHECK_FALSE(replica.store().open_session(session(2), true));
}

TEST_CASE("a session that was forgotten is never resumed, however often its dealer asks") {
  Replica replica(1);
  Store& store = replica.store();
  store.open_session(session(0, TenantId(2)), false);
  for (uint64_t number = 0; number <= limits::dealers; ++number) store.open_session(session(number), false);
  CHECK(store.sessions().size() == limits::dealers + 1);
  CHECK_FALSE(store.open_session(session(0), true));
  CHECK_FALSE(store.open_session(session(0), true));
  CHECK(store.open_session(session(1), true));
  CHECK(store.open_session(session(0, TenantId(2)), true));
}

TEST_CASE("a snapshot is no longer than the store says, or it would be compacted again at once") {
  Replica replica(1);
  for (uint64_t number = 0; number < 100; ++number)
    replica.store().record({session(number), 0, 500, std::vector(500, Status::done)});
  replica.update(Verb::set, 1, "v");
  replica.checkpoint();
  CHECK(replica.journal.notes.size() <= replica.store().weight());
  for (uint64_t number = 0; number < 100; ++number) replica.store().record({session(number), 500, 501, {Status::done}});
  CHECK(replica.store().weight() < 100 * 500);
}

TEST_CASE("at the memory limit nothing grows, not even by empty values, and what shrinks is taken") {
  Replica replica(1);
  replica.update(Verb::set, 1, "long value");
  replica.update(Verb::add_member, 2, "a1");
  replica.circumstances.memory_limit = 100;
  for (const Verb verb : {Verb::set, Verb::multi_set, Verb::add_member, Verb::create_bound})
    CHECK(replica.update(verb, 3, "") == Status::out_of_memory);
  CHECK(replica.add(Verb::increment, 3, 1) == Status::out_of_memory);
  CHECK(replica.update(Verb::set, 1, "a longer value") == Status::out_of_memory);
  CHECK(replica.update(Verb::set, 1, "short") == Status::done);
  CHECK(replica.update(Verb::remove_member, 2, "a1") == Status::done);
  CHECK(replica.store().cells().size() == 2);
}

TEST_CASE("tenants that use one tag see nothing of each other, not even its type") {
  Replica replica(1);
  replica.update(Verb::set, 1, "mine");
  for (const TenantId other : {TenantId(0), TenantId(2)}) {
    CHECK(replica.read(Verb::get, 1, other).empty());
    CHECK(replica.call({Verb::add_member, {1}, bytes("theirs")}, other).status == Status::done);
    CHECK(replica.read(Verb::members, 1, other) == Values{"theirs"});
  }
  CHECK(replica.read(Verb::get, 1) == Values{"mine"});
  CHECK(replica.update(Verb::add_member, 1, "mine") == Status::wrong_type);
}

TEST_CASE("what is no ciphertext, or is under another modulus, changes nothing") {
  Replica replica(1);
  replica.add(Verb::increment, 1, 5);
  const uint64_t written = replica.journal.written;
  for (const std::string& amount : {std::string(), std::string(15, '1'), std::string(16, '\xff')})
    CHECK(replica.update(Verb::increment, 1, amount) == Status::bad_ciphertext);
  for (const std::string& modulus :
       {std::string(), std::string(8, '\xfe'), std::string(8, '\xfd'), std::string(2048, '\xff')}) {
    Clerk clerk(replica.store(), tenant);
    clerk.use_modulus(bytes(modulus));
    CHECK(clerk.carry_out({Verb::increment, {1}, paillier::encrypt(1)}, replica.circumstances).status ==
          Status::bad_ciphertext);
    CHECK(clerk.carry_out({Verb::count, {1}}, replica.circumstances).status == Status::bad_ciphertext);
  }
  CHECK(replica.journal.written == written);
}

TEST_CASE("a peer cannot move a node's own ticks on") {
  Replica replica(1);
  const Dot last{replica.store().actor(), UINT64_MAX};
  CHECK_FALSE(replica.store().merge({Actor(7), {{register_key(1), {{.seen = {{last}}}}}}}));
  CHECK(replica.store().merge({last.actor, {}, last.tick}));
  CHECK(replica.store().next_dot().tick == 1);
}

}  // namespace sherd::crdt::test
