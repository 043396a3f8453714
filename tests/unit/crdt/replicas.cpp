#include "tests/unit/crdt/replicas.hpp"

#include <algorithm>

#include "tests/sim/toy_paillier.hpp"

namespace sherd::crdt::test {
namespace {

namespace paillier = sim::toy_paillier;

const Cluster& cluster() {
  static const Cluster four = [] {
    Cluster made;
    for (uint8_t number = 1; number <= 4; ++number)
      made.members.push_back({.id = NodeId(number), .name = std::to_string(number), .folder = {number}});
    return made;
  }();
  return four;
}

}  // namespace

Bytes bytes(std::string_view text) { return Bytes::copy_of(bytes_of(text)); }

Replica::Replica(uint8_t number) : circumstances{cluster(), holder_of({number}), 1000, GiB}, actors_(number * 100U) {
  store_->attach(journal, fresh_actor());
}

Actor Replica::fresh_actor() {
  const uint64_t mixed = ++actors_ * 0x9e3779b97f4a7c15;
  return Actor((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 | 1);
}

Answer Replica::call(const Call& call, TenantId as) {
  Clerk clerk(*store_, as);
  if (call.verb >= Verb::increment) clerk.use_modulus(paillier::modulus());
  return clerk.carry_out(call, circumstances);
}

Status Replica::add(Verb verb, uint8_t object, int64_t amount) {
  return call({verb, {object}, paillier::encrypt(amount)}).status;
}

Status Replica::spend(uint8_t object, int64_t amount, const std::string& receiver) {
  const Dot guard = call({Verb::rights, {object}}).guard;
  return call({receiver.empty() ? Verb::spend : Verb::transfer,
               {object},
               paillier::encrypt(-amount),
               paillier::encrypt(amount),
               receiver,
               guard})
      .status;
}

std::vector<std::string> Replica::read(Verb verb, uint8_t object, TenantId as) {
  std::vector<std::string> values;
  for (const Bytes& value : call({verb, {object}}, as).values) values.emplace_back(text_of(value.view()));
  std::ranges::sort(values);
  return values;
}

int64_t Replica::number(Verb verb, uint8_t object, const std::string& node) {
  const Answer answer = call({.verb = verb, .tag = {object}, .node = node});
  return answer.values.empty() ? 0 : paillier::decrypt(answer.values.front());
}

std::vector<Note> Replica::notes() const {
  std::vector<Note> all;
  for (Reader reader(journal.notes.view()); reader.remaining() != 0;) all.push_back(reader.read<Note>());
  return all;
}

void Replica::restart(const std::vector<Note>& notes, std::optional<size_t> lost) {
  store_ = std::make_unique<Store>();
  journal = {};
  for (size_t index = 0; index < notes.size(); ++index) {
    index == lost ? store_->take_loss() : store_->take(notes[index]);
    journal.write(notes[index], Journal::Haste::lazy);
  }
  store_->attach(journal, fresh_actor());
}

void Replica::checkpoint() {
  journal.notes.clear();
  for (store_->begin_checkpoint(); store_->continue_checkpoint(MiB);) continue;
}

Link::Link(Replica& from, Replica& to) : to_(&to), feed_(from.store(), {}, {}) { report(); }

void Link::report() { feed_.hear({to_->store().actor(), to_->store().heard()}, {}); }

bool Link::send() {
  const std::optional<Deltas> deltas = feed_.next({});
  if (!deltas) return false;
  cells_ += deltas->cells.size();
  on_the_way_.push_back(encode(*deltas));
  return true;
}

bool Link::deliver() {
  if (on_the_way_.empty()) return false;
  const bool sound = to_->store().merge(decode<Deltas>(on_the_way_.front()).value());
  SHERD_ASSERT(sound);
  on_the_way_.pop_front();
  return true;
}

size_t Link::drain() {
  const size_t before = cells_;
  while (deliver() || send()) continue;
  return cells_ - before;
}

void pass_cell(const Replica& from, Replica& to, const CellKey& key) {
  const Cell* cell = from.store().find(key);
  const bool sound =
      cell == nullptr || to.store().merge({from.store().actor(), {{key, delta_of(*cell, to.store().heard())}}});
  SHERD_ASSERT(sound);
}

bool same_cells(const Store& one, const Store& other) {
  return std::ranges::equal(one.cells(), other.cells(), [](const auto& left, const auto& right) {
    return left.first == right.first && left.second.cell == right.second.cell;
  });
}

}  // namespace sherd::crdt::test
