#include <xxhash.h>

#include <catch2/catch.hpp>
#include <deque>
#include <map>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "sidecar/state/draft.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::sidecar {
namespace {

using namespace std::string_literals;
using Model = std::map<std::string, std::string>;

bool matches(const Keyspace& all, const Model& model) {
  const Database& keyspace = all[0];
  size_t bytes = 0;
  for (const auto& [key, value] : model) {
    const Item* item = keyspace.find(key);
    if (item == nullptr || item->value() != value) return false;
    bytes += key.size() + value.size() + Database::item_overhead_bytes;
  }
  size_t visited = 0;
  keyspace.for_each([&](const Item&) { ++visited; });
  return keyspace.size() == model.size() && visited == model.size() && keyspace.memory_bytes() == bytes;
}

void apply_one(State& state, const Plaintext& change) { apply_change(state, {&change, 1}); }

Plaintext with_checksum(const std::string& body) {
  Buffer out;
  out.append(body);
  Writer{out}(uint64_t{XXH3_64bits(body.data(), body.size())});
  return {Bytes(std::move(out))};
}

TEST_CASE("the keyspace follows a map through growth, shrinking, commits and rollbacks") {
  sim::SeededRandomness random(7);
  State leader(1);
  State follower(2);
  Model speculative;
  Model committed;
  std::deque<std::pair<Draft, Model>> drafts;
  size_t most_keys = 0;
  for (int round = 0; round < 40; ++round) {
    Draft draft(leader.keyspace);
    bool erasures_agree = true;
    for (int edit = 0; edit < 6000; ++edit) {
      const std::string key = std::to_string(random.below(30'000));
      if (random.chance(round < 15 ? 0.85 : 0.03)) {
        draft.put(0, key, speculative[key] = std::string(random.below(20), static_cast<char>(edit)));
      } else {
        erasures_agree &= draft.erase(0, key) == (speculative.erase(key) == 1);
      }
    }
    REQUIRE(erasures_agree);
    drafts.emplace_back(std::move(draft), speculative);
    for (; !drafts.empty() && random.chance(0.6); drafts.pop_front()) {
      apply_one(follower, drafts.front().first.change().finish());
      committed = std::move(drafts.front().second);
    }
    if (round % 5 == 4) {
      for (; !drafts.empty(); drafts.pop_back()) drafts.back().first.roll_back();
      speculative = committed;
      REQUIRE(matches(follower.keyspace, committed));
      REQUIRE(leader == follower);
    }
    REQUIRE(matches(leader.keyspace, speculative));
    most_keys = std::max(most_keys, speculative.size());
  }
  CHECK(most_keys > 15'000);
  CHECK(speculative.size() < most_keys / 3);
}

TEST_CASE("a scan meets once every key that stays, while tables grow and shrink under it") {
  sim::SeededRandomness random(GENERATE(1U, 2U));
  Database keyspace(random.below(1000));
  constexpr size_t staying = 150'000;
  for (size_t key = 0; key < staying; ++key) keyspace.write(std::to_string(key), "");
  const auto churn = [&](bool adding) {
    for (size_t key = staying; key < 4 * staying; ++key) {
      if (adding) keyspace.write(std::to_string(key), "");
      if (!adding) keyspace.erase(std::to_string(key));
    }
  };

  std::vector<int> meetings(4 * staying);
  uint64_t place = 0;
  size_t steps = 0;
  do {
    std::vector<const Item*> met;
    place = keyspace.scan(place, met);
    for (const Item* item : met) ++meetings.at(std::stoul(std::string(item->key())));
    if (++steps % 701 == 0) churn(steps % 2 == 1);
  } while (place != 0);
  CHECK(steps > 3 * 701);
  CHECK(std::ranges::all_of(std::span(meetings).first(staying), [](int count) { return count == 1; }));
  CHECK(std::ranges::max(meetings) == 1);
}

TEST_CASE("a value that is overwritten in place comes back with a rollback") {
  Keyspace keyspace(1);
  const Item* item = keyspace[0].write("k", "one").after;
  Draft first(keyspace);
  first.put(0, "k", "two");
  CHECK(keyspace[0].find("k") == item);

  Draft second(keyspace);
  for (const char* value : {"six", "seven", "eight", "ten"}) second.put(0, "k", value);
  second.erase(0, "k");
  second.put(0, "k", "new");
  second.roll_back();
  CHECK(matches(keyspace, {{"k", "two"}}));
  first.roll_back();
  CHECK(matches(keyspace, {{"k", "one"}}));
}

TEST_CASE("the quick encodings of an operation are the general one's") {
  const auto check = [](const auto& operation) {
    ChangeWriter quick;
    ChangeWriter general;
    quick.add(operation);
    general.add(Operation(operation));
    CHECK(to_hex(quick.finish().bytes.view()) == to_hex(general.finish().bytes.view()));
  };
  check(PutString{.database = 3, .key = bytes_of("key"), .value = bytes_of("value")});
  check(PutString{});
  check(
      CopyString{.database = 3, .key = bytes_of("key"), .value = {.total = 9, .offset = 4, .bytes = bytes_of("part")}});
}

TEST_CASE("keyspaces that differ in a key or a value are unequal") {
  Database first(1);
  Database second(2);
  first.put(Item::make("", "a"));
  CHECK(first != second);
  second.put(Item::make("", "b"));
  CHECK(first != second);
  second.put(Item::make("", "a"));
  CHECK(first == second);
}

TEST_CASE("a change is encoded as documented") {
  ChangeWriter writer;
  writer.add(PutString{.key = bytes_of("k"), .value = bytes_of("v")});
  writer.add(EraseKey{.key = bytes_of("e")});
  writer.add(OpenSession{NodeId(2), {9}});
  writer.add(RecordOutcome{SessionNumber(1), Sequence(5), Sequence(4), {1, Bytes::copy_of(bytes_of("+"))}});
  const ByteView::size_type checksum_bytes = 8;
  const Plaintext change = writer.finish();
  CHECK(to_hex(change.bytes.view().first(change.bytes.size() - checksum_bytes)) ==
        "01"
        "000000010000006b0100000076"
        "0100000100000065"
        "02020009000000000000000000000000000000"
        "0301000000000000000500000000000000040000000000000001000000010000002b");
}

TEST_CASE("a change applies whole from any pieces, and a damaged one not at all") {
  ChangeWriter writer;
  writer.add(PutString{.key = bytes_of("a"), .value = bytes_of("1")});
  writer.add(PutString{.key = bytes_of("b"), .value = bytes_of("2")});
  const Bytes change = writer.finish().bytes;
  State untouched(1);
  for (size_t index = 0; index < change.size(); ++index) {
    State state(1);
    apply_change(state, std::vector<Plaintext>{{change.slice(0, index)}, {change.slice(index, change.size() - index)}});
    CHECK(matches(state.keyspace, {{"a", "1"}, {"b", "2"}}));

    std::string flipped(text_of(change.view()));
    flipped[index] ^= 1;
    CHECK_THROWS_AS(apply_one(untouched, {Bytes::copy_of(bytes_of(flipped))}), Error);
    CHECK_THROWS_AS(apply_one(untouched, {change.slice(0, index)}), Error);
  }
  const std::string body(text_of(change.view().first(change.size() - 8)));
  CHECK_THROWS_WITH(apply_one(untouched, with_checksum("\2" + body.substr(1))), Catch::Contains("format 2"));
  for (const std::string& tail : {"\x7f"s, "\0\0\0\xff\xff\xff\xff"s, "\1\x7f\0\0\0\0\0"s}) {
    CHECK_THROWS_WITH(apply_one(untouched, with_checksum(body + tail)), Catch::Contains("cannot read"));
  }
  CHECK(untouched == State(1));
}

TEST_CASE("a session forgets outcomes below its floor, and ends when its node opens another") {
  Sessions sessions;
  sessions.apply(OpenSession{NodeId(1), {1}});
  sessions.apply(OpenSession{NodeId(2), {2}});
  const SessionNumber first = sessions.number_of({1});
  sessions.apply(RecordOutcome{first, Sequence(1), Sequence(1)});
  sessions.apply(RecordOutcome{first, Sequence(3), Sequence(2)});
  sessions.apply(RecordOutcome{first, Sequence(2), Sequence(1)});
  CHECK(sessions.find(first)->floor == Sequence(2));
  CHECK(sessions.find(first)->outcomes.size() == 2);
  CHECK_FALSE(sessions.find(first)->outcomes.contains(Sequence(1)));

  sessions.apply(OpenSession{NodeId(1), {3}});
  sessions.apply(OpenSession{NodeId(1), {1}});
  CHECK(sessions.find(first) == nullptr);
  CHECK(sessions.number_of({1}) == SessionNumber(4));
  CHECK(sessions.number_of({2}) == SessionNumber(2));
  CHECK(sessions.number_of({3}) == SessionNumber());
}

}  // namespace
}  // namespace sherd::sidecar
