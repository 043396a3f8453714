// Random histories of updates and partial exchanges among four replicas. RC_PARAMS="seed=N max_success=M" picks others.
#include <rapidcheck.h>

#include <catch2/catch.hpp>

#include "tests/unit/crdt/model.hpp"
#include "tests/unit/crdt/replicas.hpp"

namespace sherd::crdt::test {
namespace {

constexpr size_t nodes = 4;
/// Each number is one step, read as digits.
using Script = std::vector<uint32_t>;

rc::Gen<Script> scripts() {
  return rc::gen::scale(1.5,
                        rc::gen::container<Script>(rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint32_t>())));
}

template <typename Property>
void check(Property property) {
  // The same cases in every run, unless the environment asks for others.
  setenv("RC_PARAMS", "seed=1 max_success=200", 0);
  REQUIRE(rc::check([&] { property(*scripts()); }));
}

/// An object's number is that of its type. The set has members in two cells.
constexpr uint8_t object_of(Type type) { return static_cast<uint8_t>(type); }
CellKey key_of(Type type, char member = 0) {
  return {tenant, {object_of(type)}, type, static_cast<uint8_t>(member % cells_of_a_set)};
}
const std::array keys{key_of(Type::last_writer), key_of(Type::multi_value), key_of(Type::set, 'a'),
                      key_of(Type::set, 'b'),    key_of(Type::counter),     key_of(Type::bounded)};

class World {
 public:
  World() {
    for (uint8_t number = 1; number <= nodes; ++number) replicas.emplace_back(number);
  }

  void play(const Script& script, const std::function<void(size_t node)>& after_each = [](size_t) {}) {
    for (const uint32_t step : script) {
      digits_ = step;
      const size_t node = digit(nodes);
      const size_t other = (node + 1 + digit(nodes - 1)) % nodes;
      replicas[node].circumstances.unix_milliseconds = 1000 + digit(4);
      digit(5) < 2 ? exchange(other, node) : update(node, other);
      after_each(node);
    }
  }

  void compare_with_model(size_t node) {
    Replica& replica = replicas[node];
    const Model::Known& known = known_.at(node);
    RC_ASSERT(is_one_of(replica.read(Verb::get, object_of(Type::last_writer)), model_.last_writes(known)));
    RC_ASSERT(replica.read(Verb::multi_get, object_of(Type::multi_value)) == model_.siblings(known));
    RC_ASSERT(replica.read(Verb::members, object_of(Type::set)) == model_.members(known));
    RC_ASSERT(replica.number(Verb::count, object_of(Type::counter)) == model_.count(known));

    const Bytes bound = replica.call({Verb::count, {object_of(Type::bounded)}}).bound;
    RC_ASSERT(
        is_one_of(std::vector(bound.empty() ? 0 : 1, std::string(text_of(bound.view()))), model_.first_bounds(known)));
    int64_t above_bound = 0;
    for (size_t holder = 0; holder < nodes; ++holder) {
      const int64_t rights = replica.number(Verb::rights, object_of(Type::bounded), std::to_string(holder + 1));
      RC_ASSERT(rights == model_.rights(known, holder) && rights >= 0);
      above_bound += rights;
    }
    RC_ASSERT(replica.number(Verb::count, object_of(Type::bounded)) == above_bound);
  }

  /// Along a chain and back, so that most updates come by way of others.
  void settle() {
    for (size_t node = 1; node < nodes; ++node) drain(node - 1, node);
    for (size_t node = nodes - 1; node > 0; --node) drain(node, node - 1);
  }

  std::deque<Replica> replicas;

 private:
  static bool is_one_of(const std::vector<std::string>& read, const std::set<std::string>& allowed) {
    return read.empty() ? allowed.empty() : read.size() == 1 && allowed.contains(read.front());
  }

  size_t digit(size_t base) { return std::exchange(digits_, digits_ / base) % base; }

  void drain(size_t from, size_t to) {
    Link& link = links_.try_emplace({from, to}, replicas[from], replicas[to]).first->second;
    link.drain();
    known_.at(to) |= known_.at(from);
  }

  void exchange(size_t from, size_t to) {
    const size_t kind = digit(8);
    const auto link = links_.find({from, to});
    if (kind == 0) {
      links_.erase({from, to});
    } else if (kind == 1 && link != links_.end()) {
      link->second.report();
    } else if (kind <= 4) {
      drain(from, to);
    } else {
      const CellKey& key = keys.at(digit(keys.size()));
      pass_cell(replicas[from], replicas[to], key);
      known_.at(to) |= known_.at(from) & on_cell_[key];
    }
  }

  void update(size_t node, size_t other) {
    using enum Verb;
    Replica& replica = replicas[node];
    const Model::Known& known = known_.at(node);
    const Verb verb =
        std::array{set, multi_set, add_member, add_member, remove_member, increment, gain, spend, transfer}.at(
            digit(9));
    Model::Operation operation{verb, std::to_string(++values_), replica.circumstances.unix_milliseconds, 0, node};
    CellKey key = key_of(Type::bounded);
    if (verb <= multi_set) {
      key = key_of(verb == set ? Type::last_writer : Type::multi_value);
      RC_ASSERT(replica.update(verb, key.tag[0], operation.value) == Status::done);
    } else if (verb <= remove_member) {
      operation.value = std::array{"a1", "a2", "b1"}.at(digit(3));
      key = key_of(Type::set, operation.value[0]);
      const bool was_member = std::ranges::count(model_.members(known), operation.value) != 0;
      RC_ASSERT((replica.update(has_member, key.tag[0], operation.value) == Status::done) == was_member);
      RC_ASSERT(replica.update(verb, key.tag[0], operation.value) ==
                (was_member == (verb == add_member) ? Status::unchanged : Status::done));
    } else if (verb == increment) {
      key = key_of(Type::counter);
      operation.amount = static_cast<int64_t>(digit(200)) - 100;
      RC_ASSERT(replica.add(verb, key.tag[0], operation.amount) == Status::done);
    } else if (model_.first_bounds(known).empty()) {
      RC_ASSERT(replica.add(gain, key.tag[0], 1) == Status::not_created);
      RC_ASSERT(replica.update(operation.verb = create_bound, key.tag[0], operation.value) == Status::done);
    } else {
      const int64_t wanted = static_cast<int64_t>(digit(50));
      const int64_t amount = verb == gain ? wanted : std::min(wanted, model_.rights(known, node));
      const std::string receiver = verb == transfer ? std::to_string(other + 1) : "";
      RC_ASSERT((verb == gain ? replica.add(gain, key.tag[0], amount) : replica.spend(key.tag[0], amount, receiver)) ==
                Status::done);
      operation = {.verb = gain, .amount = verb == spend ? -amount : amount, .node = verb == transfer ? other : node};
      if (verb == transfer) operation.giver = node;
    }
    on_cell_[key].set(model_.record(std::move(operation), known_.at(node)));
  }

  Model model_;
  std::array<Model::Known, nodes> known_;
  std::map<CellKey, Model::Known> on_cell_;
  std::map<std::pair<size_t, size_t>, Link> links_;
  size_t digits_ = 0;
  size_t values_ = 0;
};

Cell merged(Cell cell, Delta delta) {
  if (std::optional<Edit> edit = edit_for(cell, std::move(delta))) crdt::apply(cell, std::move(*edit));
  return cell;
}

Cell join(const Cell& one, const Cell& other) { return merged(one, delta_of(other, {})); }

/// Three states that one cell has had, at any replicas and times, each with what its replica had heard.
template <typename Law>
void for_three_states(const Script& script, Law law) {
  struct State {
    Cell cell;
    Horizon heard;
  };
  std::map<CellKey, std::vector<State>> states;
  World world;
  world.play(script, [&](size_t node) {
    const Store& store = world.replicas[node].store();
    for (const auto& [key, kept] : store.cells()) states[key].push_back({kept.cell, store.heard()});
  });
  for (const auto& [key, all] : states) {
    for (size_t index = 2; index < script.size(); index += 3) {
      const auto any = [&, &all = all](size_t back) -> const State& { return all[script[index - back] % all.size()]; };
      law(any(0), any(1), any(2));
    }
  }
}

}  // namespace

TEST_CASE("merging whole cells is commutative, associative and idempotent") {
  check([](const Script& script) {
    for_three_states(script, [](const auto& a, const auto& b, const auto& c) {
      RC_ASSERT(join(a.cell, b.cell) == join(b.cell, a.cell));
      RC_ASSERT(join(join(a.cell, b.cell), c.cell) == join(a.cell, join(b.cell, c.cell)));
      RC_ASSERT(!edit_for(a.cell, delta_of(a.cell, {})) && !edit_for(join(a.cell, b.cell), delta_of(b.cell, {})));
      RC_ASSERT(join({}, a.cell) == a.cell);
    });
  });
}

TEST_CASE("a delta does what the whole cell would, in any order and grouping, and however often it comes") {
  check([](const Script& script) {
    for_three_states(script, [](const auto& a, const auto& b, const auto& c) {
      const Delta from_b = delta_of(b.cell, a.heard);
      const Delta from_c = delta_of(c.cell, a.heard);
      const Cell all = join(join(a.cell, b.cell), c.cell);
      RC_ASSERT(from_b.well_formed() && merged(a.cell, from_b) == join(a.cell, b.cell));
      RC_ASSERT(merged(merged(a.cell, from_b), from_c) == all && merged(merged(a.cell, from_c), from_b) == all);
      RC_ASSERT(merged(a.cell, delta_of(join(b.cell, c.cell), a.heard)) == all);
      RC_ASSERT(!edit_for(all, from_b) && !edit_for(all, from_c));
    });
  });
}

TEST_CASE("each type matches its plaintext model at every step, and the replicas converge") {
  check([](const Script& script) {
    World world;
    world.play(script, [&](size_t node) { world.compare_with_model(node); });
    world.settle();
    for (size_t node = 0; node < nodes; ++node) {
      world.compare_with_model(node);
      RC_ASSERT(same_cells(world.replicas[node].store(), world.replicas[0].store()));
    }
  });
}

TEST_CASE("a cell keeps only its contents and a few words for each node, however many updates it has had") {
  check([](const Script& script) {
    World world;
    world.play(script, [&](size_t node) {
      const Store& store = world.replicas[node].store();
      size_t weight = 0;
      for (const auto& [key, kept] : store.cells()) {
        const Cell& cell = kept.cell;
        RC_ASSERT(std::max({cell.seen.latest.size(), cell.removals.latest.size(), cell.rows.size()}) <= nodes);
        for (const Row& row : cell.rows) RC_ASSERT(row.credits.size() <= nodes);
        std::set<std::pair<Actor, std::string_view>> distinct;
        for (const Member& member : cell.members)
          distinct.emplace(member.dot.actor, key.type == Type::set ? text_of(member.value.view()) : "");
        RC_ASSERT(distinct.size() == cell.members.size());
        weight += cell.weight();
      }
      RC_ASSERT(weight == store.weight_of_cells() && store.heard().latest.size() <= nodes);
      for (const auto& [actor, trail] : store.trails()) RC_ASSERT(trail.cells.size() <= store.cells().size());
    });
  });
}

TEST_CASE("a journal leads to the same state from its start, or from a snapshot that was written among updates") {
  check([](const Script& script) {
    World world;
    Replica& replica = world.replicas[0];
    size_t steps = 0;
    bool under_way = false;
    size_t begun_at = 0;
    size_t floor = 0;
    world.play(script, [&](size_t) {
      if (under_way && steps % 3 == 0 && !replica.store().continue_checkpoint(1)) {
        under_way = false;
        floor = begun_at;
      }
      if (++steps % 30 != 0) return;
      begun_at = replica.journal.written;
      replica.store().begin_checkpoint();
      under_way = true;
    });
    const std::vector<Note> notes = replica.notes();
    for (const size_t first : {size_t{0}, floor}) {
      Replica again(1);
      again.restart({notes.begin() + static_cast<ptrdiff_t>(first), notes.end()});
      RC_ASSERT(!again.store().was_damaged() && again.store().next_dot() == replica.store().next_dot());
      RC_ASSERT(same_cells(again.store(), replica.store()) && again.store().heard() == replica.store().heard());
    }
  });
}

TEST_CASE("whichever note is lost, a replica has only states that could have been, and its peers make it whole") {
  check([](const Script& script) {
    RC_PRE(!script.empty());
    World world;
    world.play(script);
    world.settle();
    Replica& peer = world.replicas[1];
    const std::vector<Note> notes = world.replicas[0].notes();
    Replica damaged(1);
    damaged.restart(notes, script.back() % notes.size());
    RC_ASSERT(damaged.store().is_unsure() && damaged.store().actor() != world.replicas[0].store().actor());

    Replica newcomer(4);
    newcomer.restart({});
    Link(damaged, newcomer).drain();
    for (const auto& [key, kept] : newcomer.store().cells()) {
      // A state that claims to have seen what it lacks would make the peer drop that, or not be mended by a delta.
      const Cell& whole = *peer.store().find(key);
      RC_ASSERT(join(whole, kept.cell) == whole && merged(kept.cell, delta_of(whole, kept.cell.seen)) == whole);
    }
    Link(peer, damaged).drain();
    RC_ASSERT(same_cells(damaged.store(), peer.store()));
  });
}

}  // namespace sherd::crdt::test
