#include "controlplane/epochs/seeder.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "base/overloaded.hpp"

namespace sherd {
namespace {

constexpr Duration longest_gathering = 3s;
constexpr Duration longest_silence = 5s;
constexpr Duration linger = 1s;
/// The snapshot keeps pace with the slowest taker, and clients only with a Q2.
constexpr uint64_t step_window = 4 * MiB;
constexpr uint64_t client_window = 32 * MiB;
/// Once the snapshot is dealt. It bounds the tail, for which clients must wait.
constexpr uint64_t tail_window = 2 * MiB;
/// Half of what an acceptor lets wait for its disk.
constexpr uint64_t most_unheld = 8 * MiB;
constexpr uint64_t greatest_lag = 64 * MiB;
constexpr size_t message_bytes = 256 * KiB;

}  // namespace

Seeder::Seeder(Charter draft, std::optional<NodeId> self, Wiring wiring, Instant now)
    : draft_(std::move(draft)),
      quorums_(draft_.cluster),
      wiring_(wiring),
      dealer_(draft_.cluster, draft_.seed_base(), wiring.coefficients, wiring.randomness),
      since_(now),
      before_window_(draft_.seed_base().slot),
      quorum_held_(before_window_) {
  const NodeSet unfenced = unfenced_members(draft_, draft_.fences);
  for (const Member& member : draft_.cluster.members) {
    Taker& taker = takers_.emplace_back(Taker{.member = member, .held = before_window_, .sent = before_window_});
    if (!unfenced.contains(member.id)) {
      taker.problem = "it is fenced";
      continue;
    }
    if (member.id != self) {
      taker.errand.emplace(wiring_.owner.target_for(draft_, member), draft_.cluster.id, wiring_.owner.tidings(),
                           wiring_.network, now);
    }
    taker.present = member.id == self && !member.votes();
    if (member.votes()) send(taker, SeedOffer{draft_});
  }
}

uint64_t Seeder::cost_through(Slot slot) const {
  return slot <= before_window_ ? cost_before_window_ : window_[slot - before_window_ - 1].cost;
}

/// A new member counts as needed: the change is made for its sake.
Slot Seeder::held_by_quorum() const {
  Slot best = quorum_held_;
  for (const Taker& candidate : takers_) {
    NodeSet holders;
    bool lacks_newcomer = false;
    for (const Taker& taker : takers_) {
      if (taker.held >= candidate.held) holders.add(taker.member.id);
      lacks_newcomer |= taker.held < candidate.held && taker.member.votes() &&
                        draft_.posting(taker.member.id).joined == draft_.epoch();
    }
    if (quorums_.is_q2(holders) && !lacks_newcomer) best = std::max(best, candidate.held);
  }
  return best;
}

Slot Seeder::held_by_all() const {
  Slot least = quorum_held_;
  for (const Taker& taker : takers_) {
    if (taker.takes_shares()) least = std::min(least, taker.held);
  }
  return least;
}

bool Seeder::holds_clients_up() const {
  return step_ == Step::stopping ||
         cost_through(last()) >= cost_through(quorum_held_) + (whole_at_ ? tail_window : client_window);
}

void Seeder::send(Taker& taker, ControlMessage message) {
  taker.errand ? taker.errand->send(message) : wiring_.owner.take_own(std::move(message));
}

void Seeder::leave_behind(Taker& taker, std::string problem) {
  if (!taker.problem.empty()) return;
  log::info("{} takes no more part in this change: {}", taker.member.name, problem);
  taker.present = false;
  taker.problem = std::move(problem);
}

void Seeder::on_held(NodeId member, const SeedHeld& held, Instant now) {
  const auto taker = std::ranges::find(takers_, member, [](const Taker& each) { return each.member.id; });
  if (taker == takers_.end() || held.seed != draft_.seed || !taker->problem.empty()) return;
  if (!held.problem.empty()) return leave_behind(*taker, safe_to_log(held.problem));
  if (held.through > taker->sent) return leave_behind(*taker, "it claims entries that it was never sent");
  taker->present = true;
  taker->held = std::max(taker->held, held.through);
  taker->moved_at = now;
}

bool Seeder::listen(Taker& taker, Instant now) {
  if (!taker.errand) return false;
  bool heard = false;
  for (; const std::optional<ControlMessage> message = taker.errand->receive(now); heard = true) {
    if (const auto* held = std::get_if<SeedHeld>(&*message)) on_held(taker.member.id, *held, now);
    if (!taker.member.votes() && taker.problem.empty()) taker.present = true;
  }
  if (!taker.errand->closed().empty() && !over()) leave_behind(taker, taker.errand->closed());
  return heard;
}

bool Seeder::feed(Taker& taker, Instant now) {
  if (!taker.takes_shares()) return false;
  if (taker.held == taker.sent) taker.moved_at = now;
  if (now >= taker.moved_at + longest_silence) leave_behind(taker, "it has stored nothing for 5 s. Is its disk full?");
  if (cost_through(taker.held) + greatest_lag < cost_through(quorum_held_)) leave_behind(taker, "it is too slow");
  if (!taker.present || (taker.errand && taker.errand->backlog() >= message_bytes)) return false;

  SeedEntries batch{draft_.seed};
  const uint64_t limit = std::min(cost_through(taker.sent) + message_bytes, cost_through(taker.held) + most_unheld);
  for (; taker.sent < last() && cost_through(taker.sent) < limit; ++taker.sent) {
    batch.entries.push_back(SeedDealer::share_of(window_[taker.sent - before_window_].entry, taker.member));
  }
  if (batch.entries.empty()) return false;
  send(taker, std::move(batch));
  return true;
}

void Seeder::append(DealtEntry entry) {
  const size_t bytes = entry.header.secret_bytes;
  const bool ends_change = entry.header.kind == EntryKind::change || entry.header.kind == EntryKind::last_piece;
  const uint64_t cost = cost_through(last()) + (ends_change ? copy_cost(bytes) : bytes);
  window_.push_back({std::move(entry), cost});
}

bool Seeder::take_copy(Instant now) {
  bool took = false;
  for (std::optional<CopyEvent> event; !over() && (event = wiring_.copy.next_event()); took = true) {
    if (step_ == Step::gathering) continue;
    std::visit(Overloaded{
                   [&](const CopiedChange& copied) {
                     for (DealtEntry& entry : dealer_.deal(copied.change)) append(std::move(entry));
                   },
                   [&](const CopyWhole&) { whole_at_ = last(); },
                   [&](const CopyStopped&) {
                     append(dealer_.finish());
                     draft_.seed_end = last();
                   },
                   [&](const CopyFailed&) { fail("it no longer leads", now); },
               },
               event->body);
  }
  return took;
}

std::string Seeder::find_obstacle() const {
  NodeSet present;
  std::string causes;
  for (const Taker& taker : takers_) {
    if (taker.present) present.add(taker.member.id);
    if (!taker.present) causes += fmt::format("; {}: {}", taker.member.name, taker.problem);
  }
  const std::string absence = find_absence(draft_, present, draft_.seed.leader.node == recovery_seat);
  return absence.empty() ? "" : absence + causes;
}

void Seeder::advance(Instant now) {
  if (step_ == Step::gathering) {
    const auto undecided = [](const Taker& taker) { return !taker.present && taker.problem.empty(); };
    if (std::ranges::any_of(takers_, undecided) && now < since_ + longest_gathering) return;
    for (Taker& taker : takers_) {
      if (undecided(taker)) leave_behind(taker, "it does not answer");
    }
  }
  if (std::string obstacle = find_obstacle(); !obstacle.empty()) return fail(std::move(obstacle), now);
  if (step_ == Step::gathering) {
    step_ = Step::dealing;
    wiring_.copy.begin({draft_.seed.leader, true});
  }

  const bool held_up = holds_clients_up();
  const Slot before = std::exchange(quorum_held_, held_by_quorum());
  if (step_ == Step::dealing && (!held_up || quorum_held_ != before)) since_ = now;
  const Slot everyone = held_by_all();
  for (; before_window_ < everyone; ++before_window_, window_.pop_front()) cost_before_window_ = window_.front().cost;

  if (step_ == Step::stopping && quorum_held_ == draft_.seed_end) {
    step_ = Step::activating;
    return wiring_.copy.order(ActivateSeed{encode(draft_)});
  }
  if (now >= since_ + CopyLine::longest_stall)
    return fail("the new members' disks or links stalled, and clients would have had to wait", now);
  if (step_ != Step::dealing) return;
  const uint64_t quorum_cost = cost_through(quorum_held_);
  if (whole_at_ && everyone >= *whole_at_ && cost_through(last()) <= quorum_cost + 2 * tail_window) {
    step_ = Step::stopping;
    since_ = now;
    return wiring_.copy.order(StopLog{encode(draft_.seed)});
  }
  wiring_.copy.grant({cost_before_window_ + step_window, quorum_cost + (whole_at_ ? tail_window : client_window)});
}

void Seeder::fail(std::string problem, Instant now) {
  log::warning("the change to epoch {} is given up: {}", draft_.epoch().value, problem);
  // Once ACTIVATE may have been proposed, only the next leader can tell what became of it.
  if (step_ != Step::activating) {
    wiring_.copy.order(EndCopy{});
    for (Taker& taker : takers_) {
      if (taker.errand || taker.takes_shares()) send(taker, SeedAbandoned{draft_.seed});
    }
  }
  step_ = Step::failed;
  problem_ = std::move(problem);
  lingers_until_ = now + linger;
}

void Seeder::announce(const Tidings& tidings, Instant now) {
  if (over()) return;
  if (step_ != Step::activating) return fail("the epoch has ended by another change", now);
  for (Taker& taker : takers_) {
    if (taker.errand) taker.errand->send(tidings);
  }
  lingers_until_ = now + linger;
}

bool Seeder::poll(Instant now) {
  const Step before = step_;
  bool worked = take_copy(now);
  for (Taker& taker : takers_) worked |= listen(taker, now);
  if (!over() && step_ != Step::activating) advance(now);
  for (Taker& taker : takers_) {
    const bool was_present = taker.present;
    worked |= !over() && feed(taker, now);
    worked |= taker.present != was_present;
    worked |= taker.errand && taker.errand->flush();
  }
  return worked || step_ != before;
}

Instant Seeder::deadline() const {
  if (over()) return lingers_until_;
  Instant earliest = never;
  if (step_ == Step::gathering) earliest = since_ + longest_gathering;
  if (step_ != Step::activating && holds_clients_up()) earliest = since_ + CopyLine::longest_stall;
  for (const Taker& taker : takers_) {
    if (taker.errand && taker.errand->closed().empty()) earliest = std::min(earliest, taker.errand->deadline());
    if (taker.takes_shares() && taker.held != taker.sent)
      earliest = std::min(earliest, taker.moved_at + longest_silence);
  }
  return earliest;
}

ChangeProgress Seeder::progress() const {
  const uint64_t total = whole_at_ ? cost_through(last()) : std::max(cost_through(last()), wiring_.copy.state_bytes());
  return {step_, draft_.epoch(), cost_through(quorum_held_), total, problem_};
}

}  // namespace sherd
