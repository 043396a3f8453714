// A clerk's work on counters. Rights are the sum of a holder's credits in all rows, and a count is that of all credits.
#include <algorithm>

#include "protocol/crdt/clerk.hpp"

namespace sherd::crdt {
namespace {

constexpr size_t longest_bound = 256;

std::optional<Holder> holder_named(const Cluster& cluster, const std::string& name) {
  const auto member = std::ranges::find(cluster.members, name, &sherd::Member::name);
  return member != cluster.members.end() ? std::optional(holder_of(member->folder)) : std::nullopt;
}

}  // namespace

void Clerk::use_modulus(const Bytes& modulus) {
  if (modulus.empty() || modulus == modulus_) return;
  arithmetic_ = PaillierModulus::from(modulus.view());
  modulus_ = arithmetic_ != nullptr ? Bytes::copy_of(modulus.view()) : Bytes();
}

bool Clerk::has_right_modulus() const {
  const Cell* kept = store_->find(key_of(tag_of_modulus, Type::last_writer));
  return arithmetic_ != nullptr && (kept == nullptr || !kept->stamped || kept->stamped->value == modulus_);
}

/// If two nodes create it at once, the earlier bound stands.
Answer Clerk::create_bound(const Call& call, const Circumstances& now) {
  const CellKey key = key_of(call.tag, Type::bounded);
  if (const Cell* cell = store_->find(key); cell != nullptr && cell->stamped)
    return {Status::unchanged, {}, cell->stamped->value};
  if (call.value.size() > longest_bound) return {Status::too_large};
  if (const Status room = room_for(key, call.value.size(), 0, now); room != Status::done) return {room};
  store_->update(key, {{.stamped = Stamped{UINT64_MAX - now.unix_milliseconds, store_->next_dot(), call.value}}});
  return {};
}

Row Clerk::own_row(const Cell* cell) const {
  if (cell == nullptr) return {};
  const auto row = std::ranges::find(cell->rows, store_->actor(), [](const Row& each) { return each.dot.actor; });
  return row != cell->rows.end() ? *row : Row{};
}

bool Clerk::add_to(Row& row, Holder holder, const Bytes& amount) {
  const auto credit = std::ranges::find(row.credits, holder, &Credit::holder);
  if (credit == row.credits.end()) {
    row.credits.push_back({holder, amount});
    return arithmetic_->well_formed(amount.view());
  }
  std::optional<Bytes> sum = arithmetic_->add(credit->amount.view(), amount.view());
  if (sum) credit->amount = std::move(*sum);
  return sum.has_value();
}

Status Clerk::credit(const Call& call, const Circumstances& now) {
  const bool is_bounded = call.verb != Verb::increment;
  const bool spends = call.verb == Verb::spend || call.verb == Verb::transfer;
  const CellKey key = key_of(call.tag, is_bounded ? Type::bounded : Type::counter);
  const Cell* cell = store_->find(key);
  if (is_bounded && (cell == nullptr || !cell->stamped)) return Status::not_created;
  const std::optional<Holder> receiver =
      call.verb == Verb::transfer ? holder_named(now.cluster, call.node) : std::nullopt;
  if (call.verb == Verb::transfer && (!receiver || receiver == now.self)) return Status::no_such_node;
  Row row = own_row(cell);
  if (spends && store_->is_unsure()) return Status::unsure_of_rights;
  if (spends && call.guard != Dot{store_->actor(), row.spent_at}) return Status::conflict;
  if (const Status room = room_for(key, row.credits.empty() ? call.value.size() : 0, 0, now); room != Status::done)
    return room;
  if (!has_right_modulus() || !add_to(row, is_bounded ? now.self : Holder{}, call.value) ||
      (receiver && !add_to(row, *receiver, call.credit)))
    return Status::bad_ciphertext;

  if (const CellKey place = key_of(tag_of_modulus, Type::last_writer); store_->find(place) == nullptr)
    store_->update(place, {{.stamped = Stamped{0, store_->next_dot(), modulus_}}});
  row.dot = store_->next_dot();
  if (spends) row.spent_at = row.dot.tick;
  store_->update(key, {{.rows = {std::move(row)}}});
  return Status::done;
}

std::optional<Bytes> Clerk::total(const Cell& cell, std::optional<Holder> holder) {
  Row sum;
  for (const Row& row : cell.rows) {
    for (const Credit& credit : row.credits) {
      if ((!holder || credit.holder == holder) && !add_to(sum, {}, credit.amount)) return std::nullopt;
    }
  }
  return sum.credits.empty() ? Bytes() : sum.credits.front().amount;
}

Answer Clerk::sum(const Call& call, const Circumstances& now) {
  // Of an object that is of both kinds, the bounded one counts, so that a stray increment cannot hide it.
  const Cell* bounded = store_->find(key_of(call.tag, Type::bounded));
  const bool may_be_plain = call.verb == Verb::count && (bounded == nullptr || !bounded->stamped);
  const Cell* plain = may_be_plain ? store_->find(key_of(call.tag, Type::counter)) : nullptr;
  const Cell* cell = plain != nullptr ? plain : bounded;
  if (cell == nullptr) return {call.verb == Verb::count ? Status::done : Status::not_created};
  if (plain == nullptr && !cell->stamped) return {Status::not_created};
  std::optional<Holder> holder;
  if (call.verb == Verb::rights) {
    holder = call.node.empty() ? now.self : holder_named(now.cluster, call.node);
    if (!holder) return {Status::no_such_node};
  }
  const std::optional<Bytes> amount = has_right_modulus() ? total(*cell, holder) : std::nullopt;
  if (!amount) return {Status::bad_ciphertext};
  Answer answer;
  if (!amount->empty()) answer.values.push_back(*amount);
  if (plain == nullptr) answer.bound = cell->stamped->value;
  // What a node that is unsure says of its rights must not be acted on, even once it is sure.
  if (call.verb == Verb::rights && !store_->is_unsure()) answer.guard = {store_->actor(), own_row(cell).spent_at};
  return answer;
}

void Clerk::hand_over(const Tag& tag, Holder from, Holder to) {
  const Cell* modulus = store_->find(key_of(tag_of_modulus, Type::last_writer));
  if (modulus == nullptr || !modulus->stamped || store_->is_unsure()) return;
  use_modulus(modulus->stamped->value);
  const CellKey key = key_of(tag, Type::bounded);
  const Cell* cell = store_->find(key);
  const std::optional<Bytes> rights = arithmetic_ != nullptr && cell != nullptr ? total(*cell, from) : std::nullopt;
  const std::optional<Bytes> debit = rights && !rights->empty() ? arithmetic_->negate(rights->view()) : std::nullopt;
  Row row = own_row(cell);
  if (!debit || !add_to(row, from, *debit) || !add_to(row, to, *rights)) return;
  row.dot = store_->next_dot();
  row.spent_at = row.dot.tick;
  store_->update(key, {{.rows = {std::move(row)}}});
}

}  // namespace sherd::crdt
