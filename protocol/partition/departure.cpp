#include "protocol/partition/departure.hpp"

#include <algorithm>

namespace sherd::partition {
namespace {

/// In election time-outs. Dealers wait for the second.
constexpr int patience_while_copying = 10;
constexpr int patience_while_stopped = 2;

}  // namespace

void Departure::on_reshared(NodeId helper, const Reshared& report, Instant now) {
  if (report.move != move_ || !helpers_.contains(helper) || !under_way()) return;
  if (report.step == Reshared::Step::ready) ready_.add(helper);
  failed_ |= report.step == Reshared::Step::failed;
  since_ = now;
}

void Departure::on_landed(const FolderId& voter, const SeedId& move, Instant now) {
  const Member* member = era_.charter.holder_of(voter);
  if (move != move_ || step_ != Step::stopping || member == nullptr) return;
  landed_.add(member->id);
  since_ = now;
}

bool Departure::is_due(Instant now) const {
  const std::optional<Destination>& destination = around_.destination;
  return !under_way() && destination && now >= since_ &&
         Quorums(destination->charter.cluster).is_q2(destination->reachable) &&
         followers_.keeping_up(now).size() >= around_.cluster.threshold;
}

void Departure::begin(Instant now) {
  ++move_.number;
  std::vector<NodeId> helpers;
  for (const NodeId voter : followers_.keeping_up(now)) helpers.push_back(voter);
  // Each attempt tries others, in case one cannot reach the destination.
  std::ranges::rotate(helpers, helpers.begin() + static_cast<ptrdiff_t>((move_.number - 1) % helpers.size()));
  std::ranges::stable_sort(helpers, {}, [&](NodeId voter) { return followers_.lacking(voter) != 0; });
  helpers.resize(around_.cluster.threshold);

  era_ = {around_.destination->charter, around_.era.epoch(), move_};
  helpers_ = ready_ = landed_ = {};
  failed_ = false;
  step_ = Step::copying;
  since_ = now;
  const Reshare order{era_, helpers};
  for (const NodeId helper : helpers) {
    helpers_.add(helper);
    helper == around_.self ? around_.post.reshare(order) : followers_.tell(helper, order);
  }
}

void Departure::give_up(Instant now) {
  step_ = Step::idle;
  since_ = now + around_.tuning.election_timeout * std::min(move_.number, 30U) / 2;
}

bool Departure::helpers_are_sound(Instant now) const {
  return !failed_ && followers_.heard_since(now - around_.tuning.election_timeout).contains_all(helpers_);
}

std::optional<Command> Departure::advance(Instant now, bool may_begin) {
  const Core& core = around_.core();
  const Duration timeout = around_.tuning.election_timeout;
  if (core.successor) return std::nullopt;
  switch (step_) {
    case Step::idle:
      if (core.stopped) break;
      if (may_begin && is_due(now)) begin(now);
      return std::nullopt;
    case Step::copying:
      if (!helpers_are_sound(now) || now >= since_ + patience_while_copying * timeout) give_up(now);
      if (!under_way() || ready_ != helpers_) return std::nullopt;
      step_ = Step::stopping;
      since_ = now;
      return Stop{move_};
    case Step::stopping: {
      if (!core.stopped) return std::nullopt;
      // One that is left out must be repaired, a record at a time, which is worth a short wait.
      const bool all_in = landed_.contains_all(era_.charter.cluster.voters()) || now >= since_ + timeout / 10;
      if (all_in && Quorums(era_.charter.cluster).is_q2(landed_)) {
        step_ = Step::activating;
        era_.base = core.stopped->slot;
        return Activate{era_};
      }
      if (helpers_are_sound(now) && now < since_ + patience_while_stopped * timeout) return std::nullopt;
      break;
    }
    case Step::resuming:
      if (!core.stopped) give_up(now);
      return std::nullopt;
    case Step::activating:
      return std::nullopt;
  }
  step_ = Step::resuming;
  return Resume{core.stopped->move};
}

}  // namespace sherd::partition
