#include "protocol/partition/chores.hpp"

#include <algorithm>

namespace sherd::partition {
namespace {

constexpr size_t integers_per_fold = 1024;
/// A purge makes every WATCH of an absent key fail, so it waits until it is worth that.
constexpr size_t most_tombstones = 64 * 1024;
constexpr size_t records_per_tombstone = 4;

}  // namespace

Chores::Round& Chores::round_of(const Evaluation& evaluation) {
  Round& round = rounds_[evaluation.id];
  if (round.number != evaluation.opened.size()) round = {evaluation.opened.size()};
  return round;
}

void Chores::on_contribution(NodeId from, Opening opening) {
  const std::vector<Evaluation>& evaluations = around_.core().evaluations;
  const auto open = std::ranges::find(evaluations, opening.evaluation, &Evaluation::id);
  if (open == evaluations.end() || open->opened.size() != opening.round) return;
  const std::vector<size_t> sizes = opening_sizes(*open->docket.circuit);
  if (opening.round < sizes.size() && sizes[opening.round] == opening.values.size())
    round_of(*open).shares[from] = std::move(opening.values);
}

std::optional<Command> Chores::advance(const Evaluation& evaluation, Instant now) {
  Round& round = round_of(evaluation);
  round.since = std::min(round.since, now);
  if (round.proposed) return std::nullopt;
  round.proposed = true;
  if (round.shares.size() >= around_.cluster.threshold) {
    std::vector<uint8_t> points;
    points.reserve(round.shares.size());
    for (const auto& [voter, shares] : round.shares) points.push_back(around_.cluster.member(voter).x);
    const std::vector<Element> weights = element_weights(points, 0);
    std::vector<Element> values(round.shares.begin()->second.size());
    auto weight = weights.begin();
    for (const auto& [voter, shares] : round.shares) {
      for (size_t index = 0; index < values.size(); ++index) values[index] = values[index] + *weight * shares[index];
      ++weight;
    }
    return Opening{evaluation.id, static_cast<uint32_t>(round.number), std::move(values)};
  }
  const Finish finish{evaluation.id};
  if (around_.quorums.is_q2(lobby_.holders({evaluation.origin, Entry::of(finish).id}))) return finish;
  if (now >= round.since + around_.tuning.election_timeout) return Abandon{evaluation.id};
  round.proposed = false;
  return std::nullopt;
}

bool Chores::fold_is_due(Instant now) const { return !around_.state().catalog().crowded().empty() && now >= fold_at_; }

std::optional<Command> Chores::advance_fold(Instant now, std::optional<Entry>& acquire) {
  const uint64_t generation = around_.core().fold_generation;
  if (folding_ && folding_->fold.generation != generation) folding_.reset();
  if (!folding_) {
    if (!fold_is_due(now)) return std::nullopt;
    const Catalog& catalog = around_.state().catalog();
    Fold fold{generation};
    // By turns, so that an integer which cannot be folded does not hold up all the others for good.
    auto key = catalog.crowded().upper_bound(last_folded_);
    if (key == catalog.crowded().end()) key = catalog.crowded().begin();
    const size_t most = fold_at_ == Instant{} ? integers_per_fold : 1;
    for (; key != catalog.crowded().end() && fold.integers.size() < most; last_folded_ = *key++) {
      const std::vector<Term>& terms = catalog.find(*key)->terms;
      fold.integers.push_back({*key, terms.front().source, terms.back().source, static_cast<uint32_t>(terms.size())});
    }
    acquire = Entry::of(fold);
    folding_ = {std::move(fold), {Origin::of_fold(generation), acquire->id}, now};
    return std::nullopt;
  }
  const bool held = around_.quorums.is_q2(lobby_.holders(folding_->deposit));
  if (folding_->proposed || (!held && now < folding_->since + around_.tuning.election_timeout)) return std::nullopt;
  folding_->proposed = true;
  fold_at_ = held ? Instant{} : now + around_.tuning.heartbeat;
  // An empty one spends the deposits of this.
  return held ? folding_->fold : Fold{generation};
}

void Chores::plan_sweep(Instant now) {
  if (sweeping_ != Sweeping::no || now < plan_at_) return;
  const Duration patience = around_.tuning.dealer_timeout;
  plan_at_ = now + patience / 30;
  sweep_ = {.horizon = lobby_.horizon_for_strays(now - patience)};
  std::erase_if(around_.sessions_heard, [&](const auto& each) { return !around_.state().session(each.first); });
  for (const SessionState& session : around_.core().sessions) {
    if (around_.sessions_heard.try_emplace(session.key, now).first->second + patience > now) continue;
    sweep_.expired.push_back(session.key);
    sweep_.horizon = std::max(sweep_.horizon, session.key.session.born + 1);
  }
  const Catalog& catalog = around_.state().catalog();
  sweep_.purges =
      catalog.tombstones() >= most_tombstones ||
      (catalog.tombstones() * records_per_tombstone > catalog.size() && now >= around_.purged_at + patience);
  if (sweep_.horizon != Slot{} || sweep_.purges) sweeping_ = Sweeping::due;
}

bool Chores::any_due(Instant now) {
  plan_sweep(now);
  return sweeping_ != Sweeping::no || fold_is_due(now) || !around_.core().evaluations.empty();
}

std::vector<Command> Chores::take_due(Instant now, bool may_sweep, std::optional<Entry>& acquire) {
  std::vector<Command> due;
  const std::vector<Evaluation>& evaluations = around_.core().evaluations;
  std::erase_if(rounds_,
                [&](const auto& each) { return std::ranges::count(evaluations, each.first, &Evaluation::id) == 0; });
  for (const Evaluation& evaluation : evaluations) {
    if (std::optional<Command> step = advance(evaluation, now)) due.push_back(std::move(*step));
  }
  if (std::optional<Command> fold = advance_fold(now, acquire)) due.push_back(std::move(*fold));
  if (!may_sweep) return due;
  plan_sweep(now);
  if (sweeping_ == Sweeping::due) {
    sweeping_ = Sweeping::proposed;
    if (sweep_.purges) around_.purged_at = now;
    due.emplace_back(std::move(sweep_));
  }
  return due;
}

void Chores::on_applied(const Entry& entry) {
  if (sweeping_ == Sweeping::proposed && std::holds_alternative<Sweep>(entry.command())) sweeping_ = Sweeping::no;
}

}  // namespace sherd::partition
