#include "protocol/recovery.hpp"

#include <catch2/catch.hpp>

#include "tests/unit/protocol/entries.hpp"

namespace sherd {
namespace {

/// Four of five voters have promised round 9, and hold nothing.
struct Promises {
  Promises() {
    for (uint8_t x = 1; x <= 5; ++x) cluster.members.push_back({.id = NodeId(x), .x = x});
    for (uint8_t x = 1; x <= 4; ++x)
      pages.push_back({NodeId(x), x, {.promised = ballot(9), .first = slot, .last = slot}});
  }
  void hold(size_t voter, uint32_t origin, uint32_t accepted, bool chosen = false) {
    pages[voter].page.entries = {{ballot(accepted), chosen, header(entry_id(1, origin)), {bytes("s")}}};
    pages[voter].page.highest = slot;
  }
  Judgement judge() const { return recover_slot(slot, ballot(9), pages, 2, Quorums(cluster)); }

  const Slot slot{1};
  Cluster cluster;
  std::vector<Testimony> pages;
};

}  // namespace

TEST_CASE_METHOD(Promises, "the log ends where no promiser holds anything") {
  CHECK(judge().verdict == Verdict::end);
  pages[0].page.highest = Slot(7);
  CHECK(judge().verdict == Verdict::free);
}

TEST_CASE_METHOD(Promises, "only the entry at the top ballot can be adopted") {
  hold(0, 1, 1);
  hold(1, 1, 1);
  hold(2, 2, 2);
  CHECK(judge().verdict == Verdict::free);
  hold(3, 1, 3);
  CHECK(judge().verdict == Verdict::adopt);
  CHECK(judge().header.id == entry_id(1, 1));
}

TEST_CASE_METHOD(Promises, "nothing is decided without a Q1 that speaks for the slot") {
  Page& page = pages[0].page;
  SECTION("a page from before the promise") { page.promised = ballot(8); }
  SECTION("a page from after a higher one") { page.promised = ballot(10); }
  SECTION("a damaged record") { page.unknown = {slot}; }
  SECTION("a page that starts later") { page.first = page.last = Slot(2); }
  SECTION("a voter too few") { pages.pop_back(); }
  CHECK(judge().verdict == Verdict::undecided);
}

TEST_CASE_METHOD(Promises, "a slot reported as committed or compacted is never free") {
  pages.push_back({NodeId(5), 5, {.first = slot, .last = slot}});
  SECTION("chosen, with one share") { hold(0, 1, 1, true); }
  SECTION("committed, and damaged") { pages[4].page.committed = slot; }
  SECTION("compacted") { pages[4].page.floor.slot = slot; }
  CHECK(judge().verdict == Verdict::undecided);
}

TEST_CASE_METHOD(Promises, "a chosen entry is learned from any t holders of its id") {
  hold(0, 1, 1);
  hold(1, 2, 2);
  hold(2, 1, 1);
  CHECK(learn_slot(slot, pages, 2).verdict == Verdict::undecided);
  hold(3, 2, 0, true);
  CHECK(learn_slot(slot, pages, 2).holders == NodeSet{NodeId(2), NodeId(4)});
}

}  // namespace sherd
