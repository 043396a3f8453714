#include "protocol/acceptor.hpp"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "tests/unit/protocol/entries.hpp"

namespace sherd {
namespace {

struct Voter {
  void accept(uint32_t round, EntryId id) {
    REQUIRE(acceptor.admit(ballot(round)));
    acceptor.on_accept({{{ballot(round), {}}, header(id)}, {bytes("s")}});
  }
  size_t writes() const {
    return static_cast<size_t>(std::ranges::count_if(
        effects.writes, [](const LogRecord& record) { return !std::holds_alternative<CommitRecord>(record); }));
  }
  void sync() { acceptor.on_durable({writes()}); }
  /// As "votes 1-2 4-4, committed 1, missing 3-3".
  std::string report() {
    acceptor.on_question(0);
    acceptor.report();
    const auto& accepted = std::get<Accepted>(effects.signals.back().signal);
    std::string text = "votes";
    for (const SlotRun& run : accepted.votes) text += fmt::format(" {}-{}", run.first.value, run.last.value);
    text += fmt::format(", committed {}", accepted.committed.value);
    if (!accepted.missing.empty())
      text += fmt::format(", missing {}-{}", accepted.missing.first.value, accepted.missing.last.value);
    return text;
  }

  Effects effects;
  Acceptor acceptor{{}, effects};
};

}  // namespace

TEST_CASE_METHOD(Voter, "a vote waits for its write, even when the accept is repeated") {
  accept(1, entry_id(1, 1));
  accept(1, entry_id(1, 1));
  CHECK(report() == "votes, committed 0");
  CHECK(writes() == 2);
  sync();
  CHECK(report() == "votes 1-1, committed 0");
}

TEST_CASE_METHOD(Voter, "votes join into runs in any order") {
  for (const uint64_t slot : {5U, 1U, 3U, 2U, 7U, 6U}) accept(1, entry_id(slot, 1));
  sync();
  CHECK(report() == "votes 1-3 5-7, committed 0");
  acceptor.on_commit({ballot(1), Slot(6)});
  CHECK(report() == "votes 5-7, committed 3, missing 4-4");
}

TEST_CASE_METHOD(Voter, "votes of one ballot are not reported to the next") {
  accept(1, entry_id(1, 1));
  REQUIRE(acceptor.admit(ballot(2)));
  CHECK_FALSE(acceptor.admit(ballot(1)));
  sync();
  CHECK(report() == "votes, committed 0");
}

TEST_CASE_METHOD(Voter, "a watermark covers only its own ballot, and a repair only a matching id") {
  accept(1, entry_id(1, 1));
  accept(1, entry_id(2, 1));
  REQUIRE(acceptor.admit(ballot(2)));
  sync();
  acceptor.on_commit({ballot(2), Slot(2)});
  CHECK(report() == "votes, committed 0, missing 1-2");

  const size_t before = writes();
  acceptor.on_repair({{.header = header(entry_id(1, 1)), .share = {bytes("s")}},
                      {.header = header(entry_id(2, 2)), .share = {bytes("w")}}});
  CHECK(writes() == before + 1);
  CHECK(report() == "votes, committed 1");
  sync();
  CHECK(report() == "votes, committed 2");
}

TEST_CASE_METHOD(Voter, "a chosen entry is voted for again, and never replaced") {
  acceptor.on_repair({{.header = header(entry_id(1, 5)), .share = {bytes("s")}},
                      {.header = header(entry_id(3, 5)), .share = {bytes("s")}}});
  accept(2, entry_id(3, 2));
  sync();
  accept(2, entry_id(1, 2));
  CHECK(report() == "votes, committed 1");
  accept(6, entry_id(1, 5));
  accept(6, entry_id(3, 5));
  CHECK(report() == "votes 1-1 3-3, committed 1");
  CHECK(writes() == 4);
}

TEST_CASE_METHOD(Voter, "what waits for a stalled disk is bounded") {
  for (uint64_t slot = 1; slot < 10'000; ++slot) accept(1, entry_id(slot, 1));
  CHECK(writes() == 4096);
}

}  // namespace sherd
