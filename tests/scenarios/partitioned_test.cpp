// The traces of the partitioned log, which docs/partitioned-log.md lists by number, and its life beside the sealed one.
#include <catch2/catch.hpp>

#include "sharing/linear.hpp"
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

TEST_CASE("A repair in which one helper lacks the share does not bare the other's") {
  Table table(make_cluster(1, 6), Rounds::classic);
  // For each attempt, the sum of what its helpers sent.
  std::map<partition::Id, std::pair<Buffer, size_t>> sums;
  table.simulation.network.make_tap = [&](HostId, HostId) {
    return [&, input = std::make_shared<Buffer>()](ByteView bytes) {
      input->append(bytes);
      for (ByteView frame; Reader(input->view()).read<ByteView>().data() != nullptr;
           input->erase_front(4 + frame.size())) {
        frame = Reader(input->view()).read<ByteView>();
        const auto control = decode<ControlMessage>(frame);
        const auto* partitioned = control ? std::get_if<Partitioned>(&*control) : nullptr;
        const auto message =
            partitioned != nullptr ? decode<partition::PeerMessage>(partitioned->message) : std::nullopt;
        const auto* help =
            message ? std::get_if<partition::Help>(std::get_if<partition::Repairing>(&*message)) : nullptr;
        if (help == nullptr) continue;
        auto& [sum, holders] = sums[help->attempt];
        const ByteView masked = help->masked.bodies.bytes.view();
        sum.empty() ? sum.append(masked) : sharing::add_scaled(sum.span(), masked);
        holders += help->held.at(0);
      }
    };
  };
  table.begin();
  size_t halves = 0;
  for (char key = 'a'; key < 'g'; ++key) {
    const Card card = table.put(key, std::string(32, key));
    table.hand(card, "t1 u1 u2 u3");
    table.run_for(500ms);
    REQUIRE(table.those(is_whole) == "t1 u1 u2 u3 u4 u5 u6");
    for (const auto& [attempt, heard] : std::exchange(sums, {})) {
      if (heard.second != 1) continue;
      ++halves;
      for (const auto& [name, deal] : card.deals) {
        for (unsigned weight = 1; weight < 256; ++weight) {
          std::array<uint8_t, 32> weighed{};
          sharing::add_scaled(weighed, deal.shares.bodies.bytes.view(), static_cast<uint8_t>(weight));
          if (std::ranges::equal(weighed, heard.first.view())) FAIL("the asker has the share of " << name);
        }
      }
    }
  }
  CHECK(halves != 0);
}

TEST_CASE("At the memory limit a transaction is credited once for each record that it replaces") {
  using namespace partition;
  State state;
  uint64_t sequence = 0;
  const auto deal = [&](std::vector<Step> steps) {
    if (!steps.empty()) steps.back().ends_transaction = true;
    ++sequence;
    const Docket docket{{}, {}, {}, sequence, sequence - 1, std::move(steps)};
    state.apply(Entry::of(Dealt{TenantId(1), encode(docket)}), {});
    return state.core().sessions.at(0).settled.back().results();
  };
  const auto put = [](uint8_t tag, uint32_t bytes) { return Step{{tag}, Action::put_string, false, {}, bytes}; };
  const Step erase{{1}, Action::erase};
  state.apply(Entry::of(Barrier{{}, 2000}), {});
  deal({});
  REQUIRE(deal({put(1, 1500)}) == std::vector{Result::done});
  CHECK(deal({erase, erase, erase, put(1, 1500), put(2, 1500)}) == std::vector{Result::out_of_memory});
  CHECK(deal({put(1, 1500)}) == std::vector{Result::done});
  CHECK(deal({erase, put(2, 1000)}) == std::vector{Result::done});
  CHECK(state.catalog().weight() <= 2000);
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
