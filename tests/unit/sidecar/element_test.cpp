// Collections, patches, expiry and moves, below the commands: rollback, replay, and snapshots taken among them.
#include <catch2/catch.hpp>
#include <map>

#include "sidecar/state/draft.hpp"
#include "sidecar/state_cursor.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::sidecar {
namespace {

/// Makes any edit that a command might, on few enough keys that they collide.
class Editor {
 public:
  explicit Editor(uint64_t seed) : random_(seed) {}

  void edit(Draft& draft) {
    const auto [database, key] = any_key();
    const Item* item = draft.keyspace()[database].find(key);
    const Type type = item != nullptr ? item->type() : static_cast<Type>(random_.below(5));
    const size_t choice = random_.below(1000);
    if (choice == 0 && random_.chance(0.2)) return draft.empty(database);
    if (choice < 10) return void(draft.erase(database, key));
    if (choice < 20) return void(draft.put(database, key, text(random_.chance(0.5) ? 8 : 2000)));
    if (item != nullptr && choice < 70)
      return draft.set_expiry(database, *item, static_cast<UnixTime>(random_.below(4)));
    if (item != nullptr && choice < 170) {
      const auto [to, new_key] = any_key();
      const bool free = draft.keyspace()[to].find(new_key) == nullptr || random_.chance(0.1);
      if (free && (to != database || new_key != key)) draft.move(database, *item, to, new_key);
      return;
    }
    if (type == Type::string) return draft.patch(database, key, random_.below(3000), text(40));
    for (size_t count = random_.below(8); count != 0; --count) edit_element(draft, database, key, type);
  }

  sim::SeededRandomness& random() { return random_; }

 private:
  KeyName any_key() { return {static_cast<DatabaseId>(random_.below(2)), std::to_string(random_.below(20))}; }
  std::string text(size_t most) {
    return std::string(random_.below(most + 1), static_cast<char>('a' + random_.below(26)));
  }

  void edit_element(Draft& draft, DatabaseId database, const std::string& key, Type type) {
    // Small collections empty now and then, and large ones take many steps to copy.
    const Word name(uint64_t{random_.below(key.size() == 1 ? 3 : 200)});
    if (random_.chance(0.4)) return void(draft.erase_element(database, key, name));
    std::string value = type == Type::set ? "" : text(20);
    if (type == Type::sorted_set) value = Word(static_cast<double>(random_.below(9)) - 4);
    draft.put_element(database, key, type, {name, value});
  }

  sim::SeededRandomness random_;
};

void require_same(const State& one, const State& other) {
  REQUIRE(one == other);
  REQUIRE(one.keyspace.memory_bytes() == other.keyspace.memory_bytes());
  for (const DatabaseId database : {0, 1}) {
    size_t bytes = 0;
    size_t expiring = 0;
    one.keyspace[database].for_each([&](const Item& item) {
      bytes += Database::cost_of(item);
      expiring += item.expires_at() != no_expiry ? 1 : 0;
    });
    REQUIRE(one.keyspace[database].memory_bytes() == bytes);
    REQUIRE(one.keyspace[database].expiring() == expiring);
  }
}

TEST_CASE("a snapshot taken among edits and rollbacks of every kind gives the leader's state") {
  Editor editor(GENERATE(1U, 2U, 3U));
  State leader(1);
  State follower(2);
  const Sessions sessions;
  size_t steps = 0;
  for (int snapshot = 0; snapshot < 60; ++snapshot) {
    State rebuilt(3);
    const auto commit = [&](ChangeWriter& writer) {
      if (writer.empty()) return;
      const Plaintext change = writer.finish();
      for (State* state : {&follower, &rebuilt}) apply_change(*state, {&change, 1});
    };
    for (StateCursor cursor({leader, sessions}); !cursor.done(); ++steps) {
      ChangeWriter step;
      cursor.copy(step, 300);
      commit(step);
      Draft draft(leader.keyspace);
      for (size_t command = editor.random().below(4); command != 0; --command) {
        const Draft::Mark mark = draft.mark();
        for (size_t edit = editor.random().below(4); edit != 0; --edit) editor.edit(draft);
        if (editor.random().chance(0.3)) draft.roll_back_to(mark);
      }
      commit(draft.change());
      draft.keep();
    }
    require_same(follower, leader);
    require_same(rebuilt, leader);

    Draft abandoned(leader.keyspace);
    for (int edit = 0; edit < 300; ++edit) editor.edit(abandoned);
    abandoned.roll_back();
    require_same(leader, follower);
  }
  CHECK(steps > 60 * 40);
}

TEST_CASE("a snapshot ends although a large collection is renamed at every step") {
  State leader(1);
  Draft draft(leader.keyspace);
  for (uint64_t label = 0; label < 1000; ++label) draft.put_element(0, "0", Type::list, {Word(label), "element"});
  draft.change().finish();
  State rebuilt(2);
  const Sessions sessions;
  size_t steps = 0;
  for (StateCursor cursor({leader, sessions}); !cursor.done() && steps < 1000; ++steps) {
    draft.move(0, *leader.keyspace[0].find(std::to_string(steps)), 0, std::to_string(steps + 1));
    cursor.copy(draft.change(), 500);
    const Plaintext change = draft.change().finish();
    apply_change(rebuilt, {&change, 1});
  }
  CHECK(steps < 100);
  require_same(rebuilt, leader);
}

TEST_CASE("a snapshot's steps stay small among names that share one hash") {
  State leader(1);
  Draft draft(leader.keyspace);
  // These first bytes cancel XXH3's own, and the next eight then count for nothing.
  for (uint64_t number = 0; number < 200; ++number) {
    const std::string name = std::string("\xb8\xfe\x6c\x39\x23\xa4\x4b\xbe").append(Word(number)).append(16, 'x');
    draft.put_element(0, "k", Type::hash, {name, std::string(100, 'v')});
  }
  REQUIRE(leader.keyspace[0].find("k")->collection().scan(0, [](const Element&) { return false; }) == 0);
  State rebuilt(2);
  const Sessions sessions;
  for (StateCursor cursor({leader, sessions}); !cursor.done();) {
    ChangeWriter step;
    cursor.copy(step, 500);
    REQUIRE(step.size() < 1000);
    if (!step.empty()) apply_change(rebuilt, std::array{step.finish()});
  }
  require_same(rebuilt, leader);
}

TEST_CASE("a sorted set ranks by score and then by member, and its two zeros are one score") {
  Collection set(Type::sorted_set);
  const double infinity = std::numeric_limits<double>::infinity();
  const std::vector<std::pair<std::string, double>> sorted{{"z", -infinity}, {"y", -1.5},  {"a", 0.0},     {"b", -0.0},
                                                           {"c", 0.0},       {"", 1e-300}, {"d", infinity}};
  for (const auto& [member, score] : sorted) set.put({member, Word(7.0)});
  for (const auto& [member, score] : sorted) set.put({member, Word(score)});
  REQUIRE(set.size() == sorted.size());
  for (size_t rank = 0; rank < sorted.size(); ++rank) {
    CHECK(set.at(rank).name == sorted[rank].first);
    CHECK(set.rank_of(*set.find(sorted[rank].first)) == rank);
  }
  CHECK(set.partition_point([](const Element& element) { return element.score() < 0; }) == 2);
  CHECK(set.partition_point([](const Element& element) { return element.score() <= 0; }) == 5);
  std::string backwards;
  set.walk_back(3, [&](const Element& element) { return backwards += element.name, true; });
  CHECK(backwards == "bayz");
}

TEST_CASE("what a large collection held is freed bit by bit") {
  Keyspace keyspace(1);
  Draft draft(keyspace);
  for (uint64_t label = 0; label < 10'000; ++label) draft.put_element(0, "k", Type::list, {Word(label), ""});
  GENERATE(true, false) ? void(draft.erase(0, "k")) : draft.empty(0);
  draft.keep();
  CHECK(keyspace.memory_bytes() == 0);
  size_t turns = 0;
  while (keyspace.shed(100 * Collection::element_overhead_bytes)) ++turns;
  CHECK(turns > 50);
}

}  // namespace
}  // namespace sherd::sidecar
