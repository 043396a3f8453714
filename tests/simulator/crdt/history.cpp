#include "tests/simulator/crdt/history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "tests/sim/toy_paillier.hpp"

namespace sherd::crdt::simulated {
namespace {

/// Within one turn, only the order of one session's updates is known.
enum class Fate : uint8_t { stands, may_stand, superseded };

bool competes(const Update& one, const Update& other) { return one.key.type != Type::set || one.value == other.value; }

Fate fate_of(const Update& update, const std::vector<const Update*>& updates) {
  Fate fate = Fate::stands;
  bool is_past = false;
  for (const Update* other : updates) {
    const bool saw = other->before.covers(update.dot);
    if (other == &update) {
      is_past = true;
    } else if ((saw || other->dot == update.dot) && competes(update, *other)) {
      if (saw || (is_past && other->session == update.session)) return Fate::superseded;
      if (other->session != update.session) fate = Fate::may_stand;
    }
  }
  return fate;
}

std::string_view name_of(const Bytes& value) { return text_of(value.view()).substr(0, 8); }

int64_t total_of(const std::map<Holder, int64_t>& rights) {
  int64_t total = 0;
  for (const auto& [holder, amount] : rights) total += amount;
  return total;
}

}  // namespace

std::map<Holder, int64_t> rights_in(const Cell& cell) {
  std::map<Holder, int64_t> rights;
  for (const Row& row : cell.rows) {
    for (const Credit& credit : row.credits) rights[credit.holder] += sim::toy_paillier::decrypt(credit.amount);
  }
  std::erase_if(rights, [](const auto& each) { return each.second == 0; });
  return rights;
}

void History::add(Update& update) {
  for (const Update* earlier : updates_) {
    if (update.verb == Verb::set && update.before.covers(earlier->dot))
      update.time = std::max(update.time, earlier->time);
  }
  updates_.push_back(&update);
}

void History::roll_back(const Dot& last) {
  const auto is_past = [&](const Dot& dot) { return dot.actor == last.actor && dot.tick > last.tick; };
  std::erase_if(updates_, [&](const Update* update) { return is_past(update->dot); });
  std::erase_if(hand_overs_, is_past);
}

std::string History::find_difference(Type type, const Cell& cell) const {
  Updates seen;
  std::ranges::copy_if(updates_, std::back_inserter(seen),
                       [&](const Update* each) { return cell.seen.covers(each->dot); });
  for (const Dot& dot : cell.seen.latest) {
    if (std::ranges::count(seen, dot, &Update::dot) == 0 && !hand_overs_.contains(dot))
      return fmt::format("it has tick {}, which no dealer asked for or its node has forgotten", dot.tick);
  }
  if (type == Type::last_writer) return compare_register(seen, cell);
  return type == Type::counter || type == Type::bounded ? compare_counter(seen, cell) : compare_members(seen, cell);
}

std::string History::compare_register(const Updates& updates, const Cell& cell) {
  if (!cell.stamped) return "it has no value";
  const auto winner = std::ranges::find(updates, cell.stamped->value, &Update::value);
  if (winner == updates.end()) return "it has a value that was not written to it";
  const bool is_latest =
      std::ranges::all_of(updates, [&](const Update* each) { return each->time <= (*winner)->time; });
  return is_latest && fate_of(**winner, updates) != Fate::superseded
             ? ""
             : fmt::format("{} was not the last write", name_of(cell.stamped->value));
}

std::string History::compare_members(const Updates& updates, const Cell& cell) {
  size_t explained = 0;
  for (const Update* update : updates) {
    if (update->verb == Verb::remove_member) continue;
    const Fate fate = fate_of(*update, updates);
    if (fate == Fate::superseded) continue;
    const auto is_its = [&](const Member& member) {
      return member.dot.actor == update->dot.actor && member.value == update->value;
    };
    const auto found = std::ranges::find_if(cell.members, is_its);
    if (found == cell.members.end() && fate == Fate::stands) return fmt::format("it lacks {}", name_of(update->value));
    if (found != cell.members.end()) explained |= size_t{1} << (found - cell.members.begin());
  }
  SHERD_ASSERT(cell.members.size() < 64);
  const auto stray = static_cast<size_t>(std::countr_one(explained));
  return stray == cell.members.size() ? "" : fmt::format("it should not have {}", name_of(cell.members[stray].value));
}

std::string History::compare_counter(const Updates& updates, const Cell& cell) const {
  std::map<Holder, int64_t> expected;
  const Update* creation = nullptr;
  int64_t first_created_at = INT64_MAX;
  for (const Update* update : updates) {
    expected[update->holder] += update->amount;
    if (update->verb == Verb::transfer) expected[update->receiver] -= update->amount;
    if (update->verb != Verb::create_bound) continue;
    first_created_at = std::min(first_created_at, update->time);
    if (cell.stamped && cell.stamped->value == update->value) creation = update;
  }
  if ((creation != nullptr ? creation->time : INT64_MAX) != first_created_at) return "it has not the earliest bound";
  std::erase_if(expected, [](const auto& each) { return each.second == 0; });
  const std::map<Holder, int64_t> rights = rights_in(cell);
  if (total_of(rights) != total_of(expected))
    return fmt::format("it counts {}, not {}", total_of(rights), total_of(expected));
  const bool was_handed_over = std::ranges::any_of(hand_overs_, [&](const Dot& dot) { return cell.seen.covers(dot); });
  return was_handed_over || rights == expected ? "" : "its rights are with the wrong nodes";
}

std::string History::find_overdraft(const Cell& cell) {
  for (const auto& [holder, amount] : rights_in(cell)) {
    if (amount < 0) return fmt::format("the rights of host {} are {}", holder.value, amount);
  }
  return {};
}

}  // namespace sherd::crdt::simulated
