// Types, registers and sets. Counters are in clerk_counters.cpp.
#include "protocol/crdt/clerk.hpp"

#include <algorithm>

namespace sherd::crdt {
namespace {

/// More than any cipher here adds to a value.
constexpr size_t cipher_overhead = 64;
/// Only a tenant that chooses its members' ciphertexts can reach this before the limit of a set.
constexpr size_t most_bytes_of_a_part = limits::crdt_set_bytes / 8;

Type type_for(Verb verb) {
  switch (verb) {
    case Verb::set:
    case Verb::get:
      return Type::last_writer;
    case Verb::multi_set:
    case Verb::multi_get:
      return Type::multi_value;
    case Verb::add_member:
    case Verb::remove_member:
    case Verb::members:
    case Verb::has_member:
      return Type::set;
    case Verb::increment:
    case Verb::count:
      return Type::counter;
    default:
      return Type::bounded;
  }
}

template <typename Visit>
void for_each_part(const Store& store, const CellKey& first, Visit visit) {
  for (auto each = store.cells().lower_bound(first); each != store.cells().end(); ++each) {
    const CellKey& key = each->first;
    if (key.tenant != first.tenant || key.tag != first.tag || key.type != first.type) return;
    visit(each->second);
  }
}

}  // namespace

bool Clerk::is(const Tag& tag, Type type) const {
  const auto found = store_->cells().lower_bound(key_of(tag, type));
  return found != store_->cells().end() && found->first == key_of(tag, type, found->first.part);
}

bool Clerk::exists(const Tag& tag) const {
  const auto found = store_->cells().lower_bound(key_of(tag, Type::last_writer));
  return found != store_->cells().end() && found->first.tenant == tenant_ && found->first.tag == tag;
}

Answer Clerk::carry_out(const Call& call, const Circumstances& now) {
  const Type type = type_for(call.verb);
  if (!is(call.tag, type) && exists(call.tag) && !(call.verb == Verb::count && is(call.tag, Type::bounded)))
    return {Status::wrong_type};
  switch (call.verb) {
    case Verb::set:
      return {set(call, now)};
    case Verb::multi_set:
      return {multi_set(call, now)};
    case Verb::add_member:
      return {add_member(call, now)};
    case Verb::remove_member:
      return {remove_member(call)};
    case Verb::has_member:
      return {dots_of_member(call).empty() ? Status::unchanged : Status::done};
    case Verb::get:
    case Verb::multi_get:
    case Verb::members:
      return values_of(call.tag, type);
    case Verb::create_bound:
      return create_bound(call, now);
    case Verb::count:
    case Verb::rights:
      return sum(call, now);
    default:
      return {credit(call, now)};
  }
}

/// A new cell takes memory even if it holds nothing.
Status Clerk::room_for(const CellKey& key, size_t bytes, size_t freed, const Circumstances& now) const {
  if (now.disk_is_full) return Status::disk_full;
  const bool fits = store_->weight_of_cells() - freed + bytes <= now.memory_limit;
  return fits || (bytes <= freed && store_->find(key) != nullptr) ? Status::done : Status::out_of_memory;
}

Status Clerk::set(const Call& call, const Circumstances& now) {
  if (call.value.size() > limits::partitioned_value_bytes + cipher_overhead) return Status::too_large;
  const CellKey key = key_of(call.tag, Type::last_writer);
  const Cell* cell = store_->find(key);
  const Stamped* old = cell != nullptr && cell->stamped ? &*cell->stamped : nullptr;
  if (const Status room = room_for(key, call.value.size(), old != nullptr ? old->value.size() : 0, now);
      room != Status::done)
    return room;
  // A write wins over what its node has seen, whatever the clocks say. Those of one millisecond do not run ahead of
  // them.
  const uint64_t time = std::max(now.unix_milliseconds << 20, old != nullptr ? old->time + 1 : 0);
  store_->update(key, {{.stamped = Stamped{time, store_->next_dot(), call.value}}});
  return Status::done;
}

Status Clerk::multi_set(const Call& call, const Circumstances& now) {
  if (call.value.size() > limits::partitioned_value_bytes + cipher_overhead) return Status::too_large;
  const CellKey key = key_of(call.tag, Type::multi_value);
  Edit edit{{.members = {{store_->next_dot(), call.value}}}};
  size_t freed = 0;
  if (const Cell* cell = store_->find(key)) {
    for (const Member& member : cell->members) {
      edit.removed.push_back(member.dot);
      freed += member.value.size();
    }
  }
  if (const Status room = room_for(key, call.value.size(), freed, now); room != Status::done) return room;
  store_->update(key, std::move(edit));
  return Status::done;
}

CellKey Clerk::key_of_member(const Call& call) const {
  return key_of(call.tag, Type::set, call.value.empty() ? 0 : call.value.data()[0] % cells_of_a_set);
}

std::vector<Dot> Clerk::dots_of_member(const Call& call) const {
  std::vector<Dot> dots;
  if (const Cell* cell = store_->find(key_of_member(call))) {
    for (const Member& member : cell->members) {
      if (member.value == call.value) dots.push_back(member.dot);
    }
  }
  return dots;
}

/// One that is there already is added again, so that it wins over a removal that has not seen this.
Status Clerk::add_member(const Call& call, const Circumstances& now) {
  const CellKey key = key_of_member(call);
  Edit edit{{.members = {{store_->next_dot(), call.value}}}, dots_of_member(call)};
  const bool is_new = edit.removed.empty();
  if (is_new) {
    size_t whole = call.value.size();
    for_each_part(*store_, key_of(call.tag, Type::set), [&](const Store::Kept& part) { whole += part.weight; });
    const auto own = store_->cells().find(key);
    if (call.value.size() > limits::key_bytes + cipher_overhead || whole > limits::crdt_set_bytes ||
        (own != store_->cells().end() && own->second.weight > most_bytes_of_a_part))
      return Status::too_large;
  }
  if (const Status room = room_for(key, is_new ? call.value.size() : 0, 0, now); room != Status::done) return room;
  store_->update(key, std::move(edit));
  return is_new ? Status::done : Status::unchanged;
}

Status Clerk::remove_member(const Call& call) {
  std::vector<Dot> dots = dots_of_member(call);
  if (dots.empty()) return Status::unchanged;
  store_->update(key_of_member(call), {.removed = std::move(dots)});
  return Status::done;
}

/// Nodes that added one member at once each gave it a dot, and it is told once.
Answer Clerk::values_of(const Tag& tag, Type type) const {
  Answer answer;
  size_t bytes = 0;
  for_each_part(*store_, key_of(tag, type), [&](const Store::Kept& part) {
    bytes += part.weight;
    if (bytes > limits::reply_bytes) return;
    if (part.cell.stamped) answer.values.push_back(part.cell.stamped->value);
    const auto first = static_cast<ptrdiff_t>(answer.values.size());
    for (const Member& member : part.cell.members) answer.values.push_back(member.value);
    if (type != Type::set || part.cell.seen.latest.size() == 1) return;
    const std::ranges::subrange own(answer.values.begin() + first, answer.values.end());
    std::ranges::sort(own, {}, [](const Bytes& value) { return text_of(value.view()); });
    answer.values.erase(std::ranges::unique(own).begin(), answer.values.end());
  });
  return bytes > limits::reply_bytes ? Answer{Status::too_large} : answer;
}

}  // namespace sherd::crdt
