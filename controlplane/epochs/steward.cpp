// A steward's own work. What it does for callers is in steward_calls.cpp.
#include "controlplane/epochs/steward.hpp"

#include "base/codec.hpp"
#include "base/log.hpp"
#include "controlplane/crdt/exchange.hpp"
#include "controlplane/partition/depot.hpp"

namespace sherd {

Steward::Steward(Charter listed, NodeId self, std::string port_kind, const Tuning& tuning, Wiring wiring)
    : listed_(std::move(listed)),
      self_(listed_.cluster.member(self)),
      port_kind_(std::move(port_kind)),
      tuning_(tuning),
      wiring_(std::move(wiring)),
      reception_(listed_.cluster.id, self_.name, wiring_.network, *this),
      herald_(listed_.cluster.id, wiring_.network, *this),
      copy_(wiring_.sidecar) {}

bool Steward::poll(Instant now) {
  now_ = now;
  watch_epoch();
  bool worked = reception_.receive(now);
  spread_charter();
  if (std::exchange(rounds_due_, false)) plan_rounds();
  worked |= herald_.poll(now);
  worked |= tend_copy(now);
  worked |= tend_nursery();
  keep_schedule(now);
  pass_notices_on();
  worked |= copy_.flush();
  worked |= reception_.flush();
  return worked || rounds_due_;
}

Instant Steward::deadline() const {
  const bool scheduled =
      plane_ != nullptr && plane_->standing().role == Role::leader && known_ && known_->reshare_every_seconds != 0;
  return std::min({reception_.deadline(), herald_.deadline(), seeder_ ? seeder_->deadline() : never,
                   backup_ ? backup_->deadline() : never, is_current() ? never : adopt_at_,
                   scheduled ? schedule_at_ : never});
}

Steward::Duty Steward::duty() const {
  if (!is_current()) return now_ >= adopt_at_ ? Duty::adopt : Duty::none;
  if (settled_ && !erasing_ && wiring_.archive.holds_earlier()) return Duty::erase_earlier;
  if (drop_seed_) return Duty::drop_seed;
  return offered_ ? Duty::stage_seed : Duty::none;
}

Tidings Steward::tidings() const {
  return {known_, settled_,
          is_current() && !wiring_.archive.holds_earlier() && !wiring_.depot.holds_earlier() &&
              !wiring_.exchange.has_more_to_hand_over()};
}

void Steward::on_partitioned(Line line, const Partitioned& first, Instant now) {
  const std::optional<partition::Greeting> greeting = decode<partition::Greeting>(first.message);
  spread_charter();
  if (greeting && wiring_.exchange.wants(*greeting)) return wiring_.exchange.take(std::move(line), *greeting, now);
  wiring_.depot.take(std::move(line), first, now);
}

void Steward::spread_charter() {
  if (!known_) return;
  const std::vector<std::string>& fences = plane_ != nullptr ? plane_->standing().fences : known_->fences;
  wiring_.depot.observe(*known_, fences);
  wiring_.exchange.observe(*known_, fences);
}

void Steward::on_tidings(const Tidings& tidings) {
  const std::optional<Charter>& charter = tidings.charter;
  if (!charter || charter->cluster.id != listed_.cluster.id || (known_ && charter->epoch() < known_->epoch())) return;
  if (!known_ || charter->epoch() > known_->epoch()) {
    if (!well_formed(*charter)) return;
    known_ = charter;
    settled_ = tidings.settled;
    rounds_due_ = true;
    if (offered_ && offered_->epoch() <= known_->epoch()) offered_.reset();
    if (seeder_) seeder_->announce(this->tidings(), now_);
  } else if (tidings.settled && !std::exchange(settled_, true)) {
    rounds_due_ = true;
  }
}

void Steward::watch_epoch() {
  if (plane_ == nullptr || !is_current()) return;
  const Standing& standing = plane_->standing();
  if (!standing.activation.empty()) return on_tidings({decode<Charter>(standing.activation)});
  // A slot after the seed took the votes of a Q2, and a node records an epoch before it votes in it.
  const bool past_seed =
      std::max(standing.committed, standing.applied) > known_->seed_end || standing.served != Ballot{};
  if (!settled_ && past_seed) settled_ = rounds_due_ = true;
  // A leader serves only if it has found no ACTIVATE, and its barrier voids any that it has missed.
  if (holds_seed_ && seed_ && seed_->epoch == adopted_ + 1 && standing.served > seed_->seed.leader) drop_seed_ = true;
}

void Steward::on_adopted(const std::optional<Charter>& charter, Membership membership, ControlPlane* plane,
                         std::optional<ShelfName> seed) {
  known_ = charter;
  adopted_ = charter ? charter->epoch() : Epoch{};
  membership_ = membership;
  plane_ = plane;
  if (!offered_) seed_ = seed;
  holds_seed_ = seed.has_value();
  drop_seed_ = erasing_ = false;
  rounds_due_ = true;
  spread_charter();
}

Errand::Target Steward::target_for(const Charter& charter, const Member& member) const {
  const Posting posting = as_dialled(charter).posting(member.id);
  return {member.name, member.folder, posting.control, posting.joined > Epoch(1)};
}

bool Steward::believes_member(const Identity& identity) const {
  return identity.authority == Authority::untrusted_node || believes(identity);
}

bool Steward::in_session_with(NodeId member) const {
  return plane_ != nullptr && is_current() && plane_->sessions().open().contains(member);
}

void Steward::plan_rounds() {
  herald_.forget_all();
  const bool in_first_epoch = known_ && known_->seed_end == Slot{} && membership_ == Membership::member;
  if (!self_.trusted || in_first_epoch || (membership_ == Membership::removed && settled_ && is_current())) return;
  // The first member to answer may have been away since before this node's file was written.
  const Charter& charter = known_ && known_->epoch() >= listed_.epoch() ? *known_ : listed_;
  const Admission admission(charter, recovery_seat);
  for (const NodeId member : unfenced_members(charter, charter.fences)) {
    const Member& peer = charter.cluster.member(member);
    if (self_.id == recovery_seat && !admission.talks_to(peer)) continue;
    if (peer.folder != self_.folder) herald_.add(target_for(charter, peer), member);
  }
  for (const Departed& departed : charter.departed) {
    if (departed.folder != self_.folder) herald_.add({departed.name, departed.folder, departed.control}, {});
  }
}

void Steward::on_staged(std::unique_ptr<Nursery> nursery, const std::string& problem) {
  const SeedId seed = offered().seed;
  offered_.reset();
  nursery_ = std::move(nursery);
  holds_seed_ = true;
  told_held_ = {};
  told_of_space_ = false;
  if (!nursery_) tell_seeder(seed_caller_, {seed, {}, problem});
}

bool Steward::tend_nursery() {
  if (!nursery_) return false;
  const bool worked = nursery_->poll();
  if (nursery_->short_of_space() && !std::exchange(told_of_space_, true)) {
    tell_seeder(seed_caller_, {nursery_->seed(), {}, "its disk has no room for another copy of the data"});
    return true;
  }
  if (std::exchange(told_held_, nursery_->held()) == nursery_->held()) return worked;
  tell_seeder(seed_caller_, {nursery_->seed(), told_held_});
  return true;
}

void Steward::tell_seeder(Reception::CallerId caller, const SeedHeld& held) {
  caller == 0 ? for_own_seeder_.push_back(held) : reception_.send(caller, held);
}

bool Steward::tend_copy(Instant now) {
  bool worked = false;
  const std::vector<SeedHeld> own_answers = std::exchange(for_own_seeder_, {});
  if (seeder_) {
    for (const SeedHeld& held : own_answers) seeder_->on_held(plane_ != nullptr ? plane_->self() : NodeId{}, held, now);
    worked |= seeder_->poll(now);
    last_change_ = seeder_->progress();
    if (seeder_->spent(now)) seeder_.reset();
  }
  if (backup_) {
    worked |= backup_->poll(now);
    if (backup_->ended()) backup_.reset();
  } else if (!seeder_ || seeder_->over()) {
    while (copy_.next_event()) worked = true;
  }
  return worked || !for_own_seeder_.empty();
}

void Steward::keep_schedule(Instant now) {
  if (now < schedule_at_ || plane_ == nullptr || plane_->standing().role != Role::leader || !known_) return;
  const uint64_t every = known_->reshare_every_seconds;
  if (every == 0) return;
  schedule_at_ = now + 1s;
  // The clock of the leader that made the charter may have been far ahead.
  const uint64_t time = wiring_.unix_seconds();
  const uint64_t made_at = known_->made_at_unix_seconds;
  if (std::max(time, made_at) - std::min(time, made_at) < every || !obstacle_to_copying().empty()) return;
  schedule_at_ = now + std::min<Duration>(std::chrono::seconds(every), 1min);
  if (const std::string problem = begin_change(as_dialled(*known_).renewal(), now); !problem.empty()) {
    log::warning("the scheduled re-sharing cannot begin: {}", problem);
  }
}

void Steward::on_opened(const Member& peer) {
  if ((!self_.trusted && peer.id != recovery_seat) || wiring_.keeper == nullptr ||
      !plane_->sessions().knows_epochs(peer.id))
    return;
  for (const Chore& notice : wiring_.keeper->notices(peer.trusted)) plane_->sessions().send(peer.id, notice);
}

void Steward::pass_notices_on() {
  if (wiring_.keeper == nullptr || plane_ == nullptr) return;
  if (std::exchange(notices_passed_on_, wiring_.keeper->revision()) == wiring_.keeper->revision()) return;
  for (const NodeId peer : plane_->sessions().open()) on_opened(plane_->charter().cluster.member(peer));
  plane_->sessions().flush();
}

bool Steward::on_notice(const Chore& chore) {
  if (chore.kind != Chore::Kind::revoke && !(chore.kind == Chore::Kind::users && self_.trusted)) return false;
  const Reply reply = wiring_.keeper != nullptr ? wiring_.keeper->perform(chore) : Reply{};
  if (!reply.problem.empty()) log::warning("cannot take what a peer has passed on: {}", reply.problem);
  return true;
}

}  // namespace sherd
