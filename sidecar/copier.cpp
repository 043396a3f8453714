#include "sidecar/copier.hpp"

#include "base/overloaded.hpp"

namespace sherd::sidecar {
namespace {

constexpr uint64_t turn_bytes = 512 * KiB;

}  // namespace

bool Copier::exchange(const std::optional<Ballot>& serving) {
  bool worked = false;
  for (; std::optional<CopyOrder> order = rings_.copy_orders.pop(); worked = true) {
    if (order->copy != number_ && !std::holds_alternative<BeginCopy>(order->body)) continue;
    std::visit(Overloaded{
                   [&](BeginCopy& first) { begin(order->copy, first, serving); },
                   [&](CopyCredit& credit) { credit_ = credit; },
                   [&](StopLog& stop) {
                     if (step_ != Step::copying) return;
                     SHERD_ASSERT(!cursor_);
                     step_ = Step::stopping;
                     stop_body_ = std::move(stop.body);
                   },
                   [&](ActivateSeed& activate) {
                     if (step_ != Step::stopped) return;
                     step_ = Step::activated;
                     activated_in_ = order_.ballot;
                     conclusion_ = {order_.ballot, EntryKind::activate, std::move(activate.body)};
                   },
                   [&](EndCopy&) { end(); },
               },
               order->body);
  }
  for (; !outbox_.empty() && rings_.copy_events.try_push(std::move(outbox_.front())); worked = true)
    outbox_.pop_front();
  return worked;
}

void Copier::begin(uint64_t number, const BeginCopy& order, const std::optional<Ballot>& serving) {
  end();
  number_ = number;
  if (serving != order.ballot || active()) return emit(CopyFailed{});
  step_ = Step::copying;
  order_ = order;
  cursor_.emplace(source_);
  seed_end_ = {};
  seeded_extents_ = {};
  activated_in_.reset();
  credit_ = {1, 1};
  cost_ = owed_ = 0;
}

void Copier::end() {
  if (step_ == Step::activated) return;
  if (step_ == Step::stopped) conclusion_ = Decree{order_.ballot, EntryKind::abort};
  step_ = Step::idle;
  cursor_.reset();
  wishes_to_confirm_ = false;
  outbox_.clear();
}

void Copier::on_step_down() {
  const bool was_active = std::exchange(step_, Step::idle) != Step::idle;
  conclusion_.reset();
  if (!was_active) return;
  end();
  emit(CopyFailed{});
}

void Copier::emit(decltype(CopyEvent::body) body) { outbox_.push_back({number_, std::move(body)}); }

void Copier::emit_change(const Plaintext& change) {
  cost_ += copy_cost(change.bytes.size());
  seed_end_ = seed_end_ + slots_for(change.bytes.size());
  // The key is there from the first extent on, for good.
  if (order_.stops && source_.state.keyspace[records::extents].size() != 0) {
    apply_aftermath(seeded_extents_, change, {seed_end_});
  }
  emit(CopiedChange{change});
}

std::optional<Extents> Copier::take_seeded_extents(const Ballot& ballot) {
  if (std::exchange(activated_in_, std::nullopt) != ballot) return std::nullopt;
  return std::exchange(seeded_extents_, {});
}

bool Copier::holds_clients() const {
  if (conclusion_ || step_ >= Step::stopping) return true;
  return step_ == Step::copying && (owes_a_step() || cost_ >= credit_.clients_below);
}

void Copier::on_proposed(const Plaintext& change) {
  if ((step_ != Step::copying && step_ != Step::stopping) || (cursor_ && !cursor_->started())) return;
  owed_ += copy_cost(change.bytes.size());
  emit_change(change);
}

bool Copier::advance() {
  const uint64_t before = cost_;
  while (cursor_ &&
         cost_ < std::min(before + turn_bytes, owes_a_step() ? credit_.clients_below : credit_.steps_below)) {
    ChangeWriter change;
    cursor_->copy(change, settings_.snapshot_step);
    if (change.empty() && !cursor_->done()) break;
    owed_ -= std::min(owed_, copy_cost(change.size()));
    if (!change.empty()) emit_change(change.finish());
    if (!cursor_->done()) continue;
    cursor_.reset();
    emit(CopyWhole{});
    if (!order_.stops) step_ = Step::confirming;
    wishes_to_confirm_ = !order_.stops;
    return true;
  }
  return cost_ != before;
}

std::optional<Decree> Copier::next_decree(bool all_closed) {
  if (conclusion_) return std::exchange(conclusion_, std::nullopt);
  if (step_ != Step::stopping || !all_closed) return std::nullopt;
  step_ = Step::stopped;
  emit(CopyStopped{});
  return Decree{order_.ballot, EntryKind::stop, stop_body_};
}

void Copier::on_confirmed(uint64_t number) {
  if (step_ != Step::confirming || number != number_) return;
  step_ = Step::idle;
  emit(CopyStopped{});
}

}  // namespace sherd::sidecar
