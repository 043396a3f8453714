// The traces of the partitioned log, which docs/partitioned-log.md lists by number, and its life beside the sealed one.
#include <catch2/catch.hpp>

#include "tests/scenarios/table.hpp"

namespace sherd::sim {
namespace {

using partition::Holder;
using Card = Table::Card;
using Rounds = Table::Rounds;

auto votes_for(const Card& card, Slot slot) {
  return [&card, slot](const Holder& holder) {
    return std::ranges::any_of(holder.votes(),
                               [&](const auto& vote) { return vote.slot == slot && vote.entry.id == card.id; });
  };
}

auto has_deposit(const Card& card) {
  return [&card](const Holder& holder) { return holder.deposit(card.id) != nullptr; };
}

bool is_whole(const Holder& holder) { return !holder.hollow() && holder.state().catalog().lacking().empty(); }

void kill(Table& table, const std::string& names) {
  for (Host* host : table.hosts(names)) host->kill();
}

bool has_files(Host& host, std::string_view prefix) {
  return std::ranges::any_of(host.disk.list(), [&](const FileInfo& file) { return file.name.starts_with(prefix); });
}

void reshare(Table& table) {
  Host& leader = table.simulation.await_leader();
  const Epoch next = leader.charter()->epoch() + 1;
  REQUIRE(leader.node().steward().begin_change(leader.charter()->renewal(), table.simulation.clock.now()) == "");
  REQUIRE(table.simulation.run_until([&] {
    return std::ranges::all_of(table.simulation.hosts, [&](Host& host) {
      return host.charter()->epoch() == next && host.node().steward().details().tidings.erased;
    });
  }));
}

}  // namespace

TEST_CASE("Fast quorums are those of the paper") {
  const auto sizes = [](unsigned voters, unsigned threshold) {
    return partition::fast_quorum(make_cluster(1, voters - 1, threshold)).value();
  };
  CHECK(std::vector{sizes(4, 2), sizes(5, 2), sizes(6, 2), sizes(7, 2), sizes(7, 3)} ==
        std::vector<size_t>{3, 4, 5, 5, 5});
}

TEST_CASE("T10: after a collision only the entry that a fast quorum could have chosen is legal") {
  Table table(make_cluster(1, 6), Rounds::fast);
  table.begin();
  const Card v = table.put('k', "v");
  const Card w = table.put('k', "w");
  const auto [for_v, for_w] = GENERATE(std::pair{"u1 u2 u3 u4", "u5 u6"}, std::pair{"u1 u4 u5 u6", "u2 u3"});
  table.await_fast_round();
  const Slot slot = table.holder("t1").applied() + 1;
  table.hand(v, "t1");
  table.simulation.host("t1").paused = true;
  table.hand(v, for_v);
  table.hand(w, for_w);
  REQUIRE(table.those(votes_for(v, slot)) == std::string("t1 ") + for_v);
  REQUIRE(table.those(votes_for(w, slot)) == for_w);

  kill(table, "t1 u1");
  CHECK(table.read('k') == "v");
  CHECK(table.holder(table.leader()->name()).chosen(slot)->id == v.id);
}

TEST_CASE("T11: a slot that a fast quorum has chosen is not acknowledged while an earlier one is open") {
  Table table(make_cluster(1, 5), Rounds::fast);
  table.begin();
  const Card y = table.put('k', "y");
  const Card other = table.put('o', "o");
  const Card x = table.put('k', "x");
  table.await_fast_round();
  const Slot slot = table.holder("t1").applied() + 1;
  table.hand(y, "t1 u1 u2 u3");
  table.hand(other, "u4");
  table.hand(x, "t1 u1 u2 u3 u4");
  table.run_for(100ms);
  REQUIRE(table.those(votes_for(x, slot + 1)) == "t1 u1 u2 u3 u4");
  CHECK_FALSE(table.is_done(x));

  // Whichever Q1 is heard now has three votes for y, so it keeps its slot.
  kill(table, "u5");
  REQUIRE(table.run_until([&] { return table.is_done(x); }));
  CHECK(table.holder("t1").chosen(slot)->id == y.id);
  CHECK(table.holder("t1").chosen(slot + 1)->id == x.id);
  CHECK(table.read('k') == "x");
}

TEST_CASE("T12: an entry is proposed again only once blinded repair has given a Q2 its shares") {
  Table table(make_cluster(1, 6), Rounds::fast);
  table.begin();
  const Card v = table.put('k', "the value");
  table.await_fast_round();
  const Slot slot = table.holder("t1").applied() + 1;
  table.hand(v, "u1 u2 u3");
  // The holders cannot exchange pads, so nobody can be repaired.
  table.separate("u1 u2", "u2 u3");
  kill(table, "u5 u6");
  table.run_for(3s);
  REQUIRE(table.holder("t1").promised() > table.holder("u1").votes().at(0).ballot);
  CHECK(table.those(votes_for(v, slot)) == "u1 u2 u3");
  CHECK(table.those(has_deposit(v)) == "u1 u2 u3");
  CHECK(table.holder("t1").applied() < slot);

  table.simulation.network.heal();
  REQUIRE(table.run_until([&] {
    return table.those([&](const Holder& holder) { return holder.applied() >= slot && is_whole(holder); }) ==
           "t1 u1 u2 u3 u4";
  }));
  for (const std::string name : {"t1", "u4"})
    CHECK(table.record(name, 'k')->body.share.bytes == v.deals.at(name).shares.bodies.bytes);
  kill(table, "u1 u2");
  for (Host* host : table.hosts("u5 u6")) host->start();
  CHECK(table.read('k') == "the value");
}

TEST_CASE("T20: the terms of a sum stay until a Q2 holds the sum") {
  Table table(make_cluster(2, 4), Rounds::classic);
  table.begin();
  const Card x = table.add('k', 1000);
  const Card many = table.add('k', -1, 99);
  table.separate("u1 u2 u3 u4", "t2 u1 u2 u3 u4");
  table.hand(x, "t1 t2 u1 u2");
  table.hand(many, "t1 t2 u3 u4");
  REQUIRE(table.run_until([&] { return table.is_done(many); }));
  table.run_for(3s);
  REQUIRE(table.those(is_whole) == "t1 t2");
  for (const std::string name : {"t1", "u1", "u3"}) CHECK(table.record(name, 'k')->terms.size() == 100);

  kill(table, "t1 t2");
  table.simulation.network.heal();
  CHECK(table.read('k') == "901");
  REQUIRE(table.run_until([&] { return table.record("u1", 'k')->terms.size() == 1; }));
  CHECK(table.read('k') == "901");
}

TEST_CASE("A dealer that dies half-way leaves nothing stuck, and in time no deposit and no session") {
  Table table(make_cluster(1, 5), GENERATE(Rounds::classic, Rounds::fast));
  for (Host& host : table.simulation.hosts) host.config.tuning.dealer_timeout = 5s;
  table.begin();
  const Card half = table.put('k', "half");
  table.run_for(1500ms);
  table.hand(half, "u1 u2");
  const Card whole = table.put('k', "whole");
  table.hand(whole, "t1 u1 u2 u3 u4 u5");
  REQUIRE(table.run_until([&] { return table.is_done(whole); }, 1s));
  REQUIRE(table.those(has_deposit(half)) == "u1 u2");

  const auto is_clean = [](const Holder& holder) {
    return holder.deposits().empty() && holder.state().core().sessions.empty();
  };
  CHECK(table.run_until([&] { return table.those(is_clean) == "t1 u1 u2 u3 u4 u5"; }));
  table.hand(half, "t1 u1 u2 u3 u4 u5");
  CHECK(table.those(has_deposit(half)).empty());
  CHECK(table.read('k') == "whole");
}

TEST_CASE("The partitioned log makes no file until it is used, and then follows a re-sharing with new shares") {
  Table table(make_cluster(1, 4), Rounds::fast);
  table.simulation.start_all();
  reshare(table);
  for (Host& host : table.simulation.hosts) REQUIRE_FALSE(has_files(host, "p"));

  // After the first epoch, any one of these may know of a log that is on its way.
  kill(table, "u4");
  table.run_for(3s);
  CHECK(table.leader() == nullptr);
  CHECK(table.bulletins.at("u1").obstacle == "u4 must be up for the first use of the partitioned keyspace");
  table.simulation.host("u4").start();
  REQUIRE(table.run_until([&] { return table.leader() != nullptr; }));
  const Card v = table.put('k', "a value of some length");
  table.hand(v, "t1 u1 u2 u3 u4");
  REQUIRE(table.is_done(v));

  reshare(table);
  for (Host& host : table.simulation.hosts) {
    CHECK_FALSE(has_files(host, "p2-"));
    CHECK_FALSE(table.record(host.name(), 'k')->body.share.bytes == v.deals.at(host.name()).shares.bodies.bytes);
    host.kill();
  }
  for (Host* host : table.hosts("u1 u2 u3 u4")) host->start();
  CHECK(table.read('k') == "a value of some length");
}

TEST_CASE("A voter whose partitioned log is an older copy, or gone, is stopped by its peers") {
  Table table(make_cluster(1, 5), Rounds::classic);
  Host& voter = table.simulation.host("u1");
  voter.stops_on_error = true;
  const DiskImage unused = save_disk(voter.disk);
  table.begin();
  // With no trusted node, the sealed log cannot tell.
  kill(table, "t1 u1");
  const DiskImage early = save_disk(voter.disk);
  voter.start();
  REQUIRE(table.run_until([&] { return table.leader() != nullptr; }));
  table.hand(table.put('k', "v"), "u1 u2 u3 u4 u5");
  table.run_for(2s);
  REQUIRE(voter.running());

  voter.kill();
  restore_disk(voter.disk, GENERATE(true, false) ? early : unused);
  voter.start();
  REQUIRE(table.run_until([&] { return !voter.running(); }));
  CHECK_THAT(voter.stop_reason, Catch::Contains("is condemned") && Catch::Contains("older copy"));
  CHECK(table.read('k') == "v");
}

}  // namespace sherd::sim
