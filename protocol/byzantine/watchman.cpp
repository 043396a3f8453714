#include "protocol/byzantine/watchman.hpp"

namespace sherd::byzantine {

void Watchman::start() {
  looked_at_ = excused_at_ = around_.now;
  // The others may simply not be up yet.
  unlinked_at_.fill(around_.now + around_.tuning.election_timeout);
}

void Watchman::look() {
  const Instant now = around_.now;
  const bool was_paused = now - std::exchange(looked_at_, now) > views_.patience() / 2 + around_.tuning.heartbeat;
  if (was_paused) heard_at_.fill(now);
  if (was_paused || ledger_.executed() < ledger_.stable().slot) excused_at_ = now;
  bool suspects = primary_is_gone();
  suspects |= requests_are_overdue();
  suspects |= tidying_is_overdue();
  suspects |= slot_is_overdue();
  if (suspects || (!views_.begun() && now >= views_.since() + views_.patience())) views_.suspect();
}

bool Watchman::primary_is_gone() const {
  const NodeId primary = views_.primary();
  // A node that is cut off from most of the others has no idea who is gone.
  if (primary == around_.self || around_.linked.size() < around_.council.faults()) return false;
  if (around_.linked.contains(primary)) return around_.now >= heard_at_[primary.value] + views_.patience();
  return around_.now >= unlinked_at_[primary.value] + views_.patience() / 8;
}

Watchman::Judgement Watchman::judge(Wait& wait) const {
  const Instant start = start_of(wait.since);
  const bool shows = around_.now >= std::max(start, wait.shown_at) + views_.patience() / 4;
  if (shows) wait.shown_at = around_.now;
  return {around_.now >= start + views_.patience(), shows};
}

bool Watchman::requests_are_overdue() {
  const std::vector<Header> due = pool_.due();
  std::vector<std::pair<const Header*, Wait*>> waits;
  decltype(requests_) still;
  for (const Header& header : due) {
    const std::pair key(header.owner, header.sequence);
    const auto known = requests_.find(key);
    waits.emplace_back(&header, &(still[key] = known != requests_.end() ? known->second : Wait{around_.now}));
  }
  // Those that have waited longest go first, or a crowd of others could hide one.
  std::ranges::stable_sort(waits, {},
                           [](const auto& each) { return std::max(each.second->since, each.second->shown_at); });

  bool overdue = false;
  Evidence evidence;
  size_t shown = 0;
  for (const auto& [header, wait] : waits) {
    const Judgement judgement = judge(*wait);
    overdue |= judgement.overdue;
    if (judgement.shows) pool_.show(*header, evidence);
    if (judgement.shows && ++shown == requests_per_batch) break;
  }
  requests_ = std::move(still);
  if (shown != 0) around_.broadcast(std::move(evidence));
  return overdue;
}

bool Watchman::tidying_is_overdue() {
  if (owed_.empty() || !ledger_.state().is_changed_by(tidying_from(around_.council, owed_))) {
    owed_ = tidier_.any();
    owed_wait_ = {around_.now};
    return false;
  }
  const Judgement judgement = judge(owed_wait_);
  if (judgement.shows) around_.broadcast(Evidence{.surveys = owed_});
  return judgement.overdue;
}

bool Watchman::slot_is_overdue() {
  const Slot slot = agreement_.first_undecided();
  if (std::exchange(undecided_, slot) != slot) undecided_since_ = around_.now;
  return slot != Slot{} && around_.now >= start_of(undecided_since_) + views_.patience();
}

}  // namespace sherd::byzantine
