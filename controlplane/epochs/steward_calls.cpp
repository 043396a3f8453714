// What a steward does for administrators, and for other nodes' errands.
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "controlplane/crdt/exchange.hpp"
#include "controlplane/epochs/steward.hpp"
#include "controlplane/partition/depot.hpp"

namespace sherd {

bool Steward::on_call(Reception::CallerId caller, const Identity& identity, ControlMessage message, Instant now) {
  if (identity.authority == Authority::administrator) return on_request(caller, message, now);
  const auto* theirs = std::get_if<Tidings>(&message);
  if (theirs == nullptr) return believes(identity) && on_seed(caller, std::move(message));
  if (believes(identity)) on_tidings(*theirs);
  reception_.send(caller, tidings());
  return true;
}

/// A trusted node that is removed or fenced may listen, but has no say. One that joined after the epoch that this node
/// knows of cannot be judged by it.
bool Steward::believes(const Identity& identity) const {
  if (!known_ || identity.joined > known_->epoch()) return true;
  if (plane_ != nullptr && is_current()) return plane_->sessions().admission().vouches_for(identity);
  return Admission(*known_, recovery_seat).vouches_for(identity);
}

bool Steward::on_request(Reception::CallerId caller, const ControlMessage& message, Instant now) {
  using Answer = std::optional<ControlMessage>;
  bool allowed = true;
  const Answer answer = std::visit(
      Overloaded{
          [&](const StatusRequest&) -> Answer { return status(); },
          [&](const DetailsRequest&) -> Answer { return details(); },
          [&](const ChangeRequest& request) -> Answer { return Reply{begin_change(request.wish, now)}; },
          [&](const LeadRequest&) -> Answer { return Reply{take_the_lead(now)}; },
          [&](const Chore& chore) -> Answer {
            return wiring_.keeper != nullptr ? wiring_.keeper->perform(chore) : Reply{"it keeps no credentials"};
          },
          [&](const BackupRequest&) -> Answer {
            if (std::string obstacle = obstacle_to_copying(); !obstacle.empty()) return Reply{std::move(obstacle)};
            log::info("an administrator is saving a backup");
            backup_.emplace(plane_->standing().leader, caller, reception_, copy_, now);
            return std::nullopt;
          },
          [&](const auto&) -> Answer {
            allowed = false;
            return std::nullopt;
          },
      },
      message);
  if (answer) reception_.send(caller, *answer);
  return allowed;
}

std::string Steward::obstacle_to_copying() const {
  if (plane_ == nullptr || !is_current() || plane_->standing().role != Role::leader) return "it does not lead";
  if (backup_) return "a backup is being saved";
  return seeder_ && !seeder_->over() ? "another change is under way" : "";
}

std::string Steward::begin_change(const Wish& wish, Instant now) {
  if (std::string obstacle = obstacle_to_copying(); !obstacle.empty()) return obstacle;
  Charter current = plane_->charter();
  for (const NodeId peer : plane_->sessions().open()) {
    if (plane_->sessions().knows_epochs(peer)) continue;
    return fmt::format("{} runs an older Sherd. Upgrade it first", current.cluster.member(peer).name);
  }
  std::erase_if(current.departed, [&](const Departed& departed) { return herald_.is_done_with(departed.folder); });
  Charter draft;
  try {
    draft = next_charter(current, plane_->standing().fences, wish);
  } catch (const Error& error) {
    return error.what();
  }
  draft.seed = {plane_->standing().leader, ++seeds_begun_};
  draft.made_at_unix_seconds = wiring_.unix_seconds();
  log::info("beginning the change to epoch {}", draft.epoch().value);
  const Member* self = self_.id == recovery_seat ? nullptr : draft.holder_of(self_.folder);
  const std::optional<NodeId> place = self != nullptr ? std::optional(self->id) : std::nullopt;
  seeder_.emplace(std::move(draft), place,
                  Seeder::Wiring{*this, copy_, wiring_.network, wiring_.randomness, tuning_.coefficients}, now);
  last_change_ = seeder_->progress();
  return {};
}

std::string Steward::take_the_lead(Instant now) {
  if (plane_ == nullptr) return "it is not a member";
  if (plane_->standing().role != Role::follower) return {};
  return plane_->take_over(now) ? "" : "it may not lead, or has no links to a quorum";
}

void Steward::take_own(ControlMessage message) {
  const bool sound = on_seed(0, std::move(message));
  SHERD_ASSERT(sound);
}

bool Steward::on_seed(Reception::CallerId caller, ControlMessage message) {
  if (auto* offer = std::get_if<SeedOffer>(&message)) {
    if (!well_formed(offer->charter)) return false;
    on_offer(caller, std::move(offer->charter));
  } else if (auto* batch = std::get_if<SeedEntries>(&message)) {
    if (nursery_ && nursery_->seed() == batch->seed) return nursery_->take(std::move(batch->entries));
    tell_seeder(caller, {batch->seed, {}, "it has given this seed up"});
  } else if (const auto* abandoned = std::get_if<SeedAbandoned>(&message)) {
    if (!seed_ || seed_->seed != abandoned->seed) return true;
    offered_.reset();
    drop_seed_ = true;
  } else {
    return false;
  }
  return true;
}

void Steward::on_offer(Reception::CallerId caller, Charter draft) {
  const Member* self = self_.id == recovery_seat ? nullptr : draft.holder_of(self_.folder);
  std::string problem;
  if (self == nullptr || !self->votes() || draft.cluster.id != listed_.cluster.id) {
    problem = "it has another data folder than the change names";
  } else if (!known_ || draft.epoch() != known_->epoch() + 1) {
    problem = "it is in another epoch";
  } else if (seed_ >= ShelfName::of(draft)) {
    // That one may be activated on this node's word that it holds it.
    problem = "it has been offered a later seed";
  }
  if (!problem.empty()) return tell_seeder(caller, {draft.seed, {}, problem});
  seed_ = ShelfName::of(draft);
  seed_caller_ = caller;
  offered_ = std::move(draft);
}

NodeStatus Steward::status() const {
  NodeStatus status = plane_ != nullptr ? plane_->status() : NodeStatus{.version = SHERD_VERSION, .port = port_kind_};
  for (Counter& counter : status.counters) {
    if (counter.name == "control_refused") counter.value += reception_.refused();
  }
  std::ranges::move(wiring_.depot.counters(), std::back_inserter(status.counters));
  std::ranges::move(wiring_.exchange.counters(), std::back_inserter(status.counters));
  if (!self_.trusted) return status;
  const SidecarGauges& gauges = wiring_.sidecar.gauges;
  status.counters.insert(status.counters.end(), {{"keys", gauges.keys.get()},
                                                 {"keyspace_bytes", gauges.memory_bytes.get()},
                                                 {"client_connections", gauges.connections.get()},
                                                 {"commands", gauges.commands.get()},
                                                 {"requests_failed", gauges.failures.get()}});
  return status;
}

Details Steward::details() const {
  Details details{.tidings = tidings(), .membership = membership_, .change = last_change_};
  if (plane_ != nullptr) {
    const Standing& standing = plane_->standing();
    details.ready = standing.leader != Ballot{} && standing.served == standing.leader;
    details.fences = standing.fences;
    for (const NodeId voter : standing.answering&(plane_->sessions().open() | NodeSet{plane_->self()}))
      details.answering.push_back(voter);
  }
  if (wiring_.keeper != nullptr) details.credentials = wiring_.keeper->facts();
  if (!self_.trusted) return details;
  for (const Gauge& bucket : wiring_.sidecar.gauges.latencies) details.latencies.push_back(bucket.get());
  return details;
}

}  // namespace sherd
