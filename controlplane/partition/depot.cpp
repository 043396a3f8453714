// A depot's work from turn to turn. How it follows the log from era to era is in depot_eras.cpp.
#include "controlplane/partition/depot.hpp"

#include "base/log.hpp"
#include "base/overloaded.hpp"
#include "controlplane/admission.hpp"
#include "controlplane/framing.hpp"

namespace sherd::partition {
namespace {

/// With this much waiting for the disk, dealers are not listened to. Peers are for longer, since they free deposits.
constexpr size_t most_backlog_for_dealers = 32 * MiB;
constexpr size_t most_backlog_for_peers = 96 * MiB;
constexpr size_t most_backlog_for_repair = 4 * MiB;

}  // namespace

void Depot::take(Line line, const Partitioned& first, Instant now) {
  now_ = now;
  if (!first.message.empty() && first.message.data()[0] != version) {
    return refuse(*line.channel, fmt::format("this node speaks version {} of the partitioned log, and not {}", version,
                                             first.message.data()[0]));
  }
  const std::optional<Greeting> greeting = decode<Greeting>(first.message);
  if (!greeting || condemned_) return;
  wake();
  std::visit(Overloaded{
                 [&](const DealerGreeting& dealer) { counter_.take(std::move(line), dealer); },
                 [&](const PeerGreeting& peer) { mesh_.take(std::move(line), peer, now); },
                 [&](const auto&) { refuse(*line.channel, "this cluster is not a Byzantine one"); },
             },
             greeting->from);
}

bool Depot::poll(Instant now) {
  now_ = now;
  if (!awake_ || condemned_) return false;
  bool worked = term_ && term_->scribe->take_news();
  if (std::exchange(review_due_, false)) review();
  worked |= mesh_.receive(now);
  if (condemned_) return true;
  worked |= counter_.receive(serving(), now);
  worked |= term_ && serve(now);
  if (landing_) {
    worked |= landing_->scribe().take_news();
    worked |= landing_->scribe().flush(now);
    if (landing_->has_just_landed()) {
      const SeedId& move = landing_->era().move;
      landing_->leader() == folder_ ? on_landed(folder_, move) : tell(landing_->leader(), Landed{move});
      worked = true;
    }
  }
  if (now >= pulse_at_) {
    pulse_at_ = now + Line::keep_alive_every;
    const Pulse pulse{{recorded_ ? era_->epoch() : Epoch{}, incarnation_, term_ ? term_->scribe->progress() : 0}};
    for (const auto& [folder, peer] : peers_) tell(folder, pulse);
  }
  if (counter_.size() != 0) worked |= counter_.flush(bulletin(), era_ ? &era_->charter : nullptr, serving());
  worked |= mesh_.flush();
  return worked || review_due_;
}

bool Depot::serve(Instant now) {
  Term& term = *term_;
  const Journal& journal = term.scribe->journal();
  const uint64_t written = journal.written;
  term.replica.settle(now);
  if (journal.backlog() < most_backlog_for_repair) term.mender.tick(now);
  bool worked = term.resharer && term.resharer->poll(now);
  if (term.resharer && term.resharer->over()) term.resharer.reset();
  worked |= term.scribe->compact(term.holder, slack_, now);
  worked |= term.scribe->flush(now);

  const Core& core = term.holder.state().core();
  if (core.successor && !next_era_) next_era_ = core.successor;
  // A slot after the base took the votes of a Q2, and a node records an era before it votes in it.
  if (!settled_ && core.applied > era_->base) {
    settled_ = review_due_ = true;
    announce();
  }
  if (const Ballot leader = core.reign; std::exchange(logged_leader_, leader).node != leader.node) {
    if (const Member* member = era_->charter.cluster.find(leader.node))
      log::info("{} leads the partitioned log in epoch {}", member->name, era_->epoch().value);
  }
  return worked || journal.written != written;
}

Instant Depot::deadline() const {
  if (!awake_ || condemned_) return never;
  Instant earliest = std::min({mesh_.deadline(), counter_.deadline(), pulse_at_});
  if (rearrange_at_ > now_) earliest = std::min(earliest, rearrange_at_);
  if (landing_) earliest = std::min(earliest, landing_->scribe().deadline());
  if (!term_) return earliest;
  const bool mends = term_->scribe->journal().backlog() < most_backlog_for_repair;
  return std::min({earliest, term_->replica.deadline(), term_->scribe->deadline(),
                   mends ? term_->mender.deadline() : never, term_->resharer ? term_->resharer->deadline() : never});
}

void Depot::finish() {
  if (term_) term_->scribe->flush(never);
}

bool Depot::has_room() const {
  // What follows news of an era belongs to that era.
  return !condemned_ && !(next_era_ && now_ >= rearrange_at_) &&
         (!term_ || term_->scribe->journal().backlog() < most_backlog_for_peers);
}

Counter::Serving Depot::serving() {
  if (!term_) return {};
  return {&term_->replica, &term_->holder, term_->scribe->journal().backlog() < most_backlog_for_dealers};
}

Bulletin Depot::bulletin() const {
  Bulletin bulletin{.fences = fences_};
  // A blank log that has yet to begin may give way to one from an earlier epoch.
  if (era_ && (!era_->began_blank() || (term_ && term_->holder.founded()))) bulletin.epoch = era_->epoch();
  if (!term_) return bulletin;
  bulletin.leading = term_->replica.leading();
  bulletin.applied = term_->holder.applied();
  for (const NodeId voter : term_->replica.absent_founders()) {
    bulletin.obstacle = fmt::format("{} must be up for the first use of the partitioned keyspace",
                                    era_->charter.cluster.member(voter).name);
  }
  if (term_->scribe->journal().short_of_space)
    bulletin.obstacle = fmt::format("the disk of {} is full", era_->charter.cluster.member(term_->self).name);
  return bulletin;
}

bool Depot::may_own(const FolderId& folder, const Identity& identity) const {
  return std::ranges::all_of(std::array{&listed_, known_ ? &*known_ : &listed_, era_ ? &era_->charter : &listed_},
                             [&](const Charter* charter) {
                               const Member* holder = charter->holder_of(folder);
                               return holder == nullptr || holder == member_certified(*charter, identity);
                             });
}

void Depot::on_opened(const FolderId& peer, const Identity& identity) {
  review_peer(peer, peers_[peer] = {identity});
  // Ahead of all else, so that an outdated folder learns of it before it can vote.
  tell(peer, Reminder{remembered_[peer]});
  tell(peer, Whereabouts{era_, recorded_, settled_});
  review_due_ = true;
}

void Depot::on_closed(const FolderId& peer) {
  const Peer gone = peers_.extract(peer).mapped();
  if (term_ && gone.linked) term_->replica.on_link(gone.voter, false, now_);
  if (term_ && term_->resharer) term_->resharer->on_closed(peer);
  review_due_ = true;
}

bool Depot::on_message(const FolderId& from, const Bytes& encoded) {
  std::optional<PeerMessage> decoded = decode<PeerMessage>(encoded);
  if (!decoded) return false;
  PeerMessage& message = *decoded;
  Peer& peer = peers_.at(from);
  if (auto* whereabouts = std::get_if<Whereabouts>(&message)) {
    if (whereabouts->era &&
        (!well_formed(whereabouts->era->charter) || whereabouts->era->charter.cluster.id != listed_.cluster.id))
      return false;
    peer.whereabouts = std::move(*whereabouts);
    review();
    return true;
  }
  if (!peer.believed) return true;
  return std::visit(
      Overloaded{
          [&](Consensus& step) { return !peer.linked || term_->replica.on_message(peer.voter, std::move(step), now_); },
          [&](Repairing& step) { return !peer.linked || term_->mender.on_message(peer.voter, std::move(step), now_); },
          [&](Subshares& subshares) { return on_subshares(std::move(subshares)); },
          [&](const Landed& landed) {
            on_landed(from, landed.move);
            return true;
          },
          [&](const Pulse& pulse) {
            Recollection& known = remembered_[from];
            if (std::tie(pulse.sender.epoch, pulse.sender.progress) > std::tie(known.epoch, known.progress))
              known = pulse.sender;
            return true;
          },
          [&](const Reminder& reminder) {
            check_memory(peer, reminder.receiver);
            return true;
          },
          [](const Whereabouts&) { return true; },
      },
      message);
}

void Depot::check_memory(const Peer& witness, const Recollection& remembered) {
  const Epoch epoch = recorded_ ? era_->epoch() : Epoch{};
  if (remembered.incarnation == incarnation_ ||
      std::tie(remembered.epoch, remembered.progress) <= std::tie(epoch, progress_at_start_))
    return;
  condemned_ = true;
  wiring_.condemn(
      fmt::format("{} remembers this folder holding more of the partitioned log than it does, so it is an "
                  "older copy",
                  witness.identity.name));
}

void Depot::send(NodeId peer, const PeerMessage& message) {
  if (peer.value <= limits::highest_node_id && term_->replica.linked().contains(peer))
    tell(era_->charter.cluster.member(peer).folder, message);
}

size_t Depot::backlog(NodeId peer) const { return mesh_.backlog(era_->charter.cluster.member(peer).folder); }

void Depot::answer(const Peek& peek, const Answer& answer) { counter_.answer(peek, answer, term_->holder); }

void Depot::reshare(const Reshare& order) {
  const Cluster& cluster = era_->charter.cluster;
  NodeSet helpers;
  for (const NodeId helper : order.helpers) {
    if (cluster.find(helper) != nullptr && cluster.member(helper).votes()) helpers.add(helper);
  }
  if (helpers.size() != order.helpers.size() || helpers.size() != cluster.threshold || !helpers.contains(term_->self) ||
      order.era.move.leader != term_->holder.promised() || !well_formed(order.era.charter))
    return;
  observe(order.era.charter, fences_);
  term_->resharer.emplace(order, cluster, term_->self, tuning_, term_->holder, static_cast<Resharer::Owner&>(*this),
                          wiring_.randomness, now_);
}

NodeSet Depot::reachable_in(const Charter& charter) const {
  NodeSet voters;
  if (const Member* self = own_place(charter)) voters.add(self->id);
  for (const auto& [folder, peer] : peers_) {
    if (const Member* member = peer.believed ? voter_for(charter, folder, peer) : nullptr) voters.add(member->id);
  }
  return voters;
}

size_t Depot::backlog_to(const Member& member) const {
  if (member.folder != folder_) return mesh_.backlog(member.folder);
  return landing_ ? landing_->scribe().journal().backlog() / 8 : 0;
}

void Depot::deliver(const Member& member, Subshares subshares) {
  if (member.folder != folder_) return tell(member.folder, std::move(subshares));
  on_subshares(std::move(subshares));
}

void Depot::report(const Reshared& report) {
  const NodeId leader = report.move.leader.node;
  leader == term_->self ? term_->replica.on_reshared(leader, report, now_) : send(leader, Consensus{report});
}

bool Depot::on_subshares(Subshares subshares) {
  const Era& era = subshares.era;
  if (!landing_ || !landing_->era().same_as(era)) {
    if (!well_formed(era.charter) || own_place(era.charter) == nullptr) return false;
    // An earlier move must not displace one that may be activated on this node's word that it holds it.
    const Shelf shelf = Shelf::of(era);
    if (subshares.part != 0 || !recorded_ || era.epoch() <= era_->epoch() || next_era_ ||
        (landing_ && shelf < Shelf::of(landing_->era())) || shelves_.lower_bound(shelf) != shelves_.end())
      return true;
    landing_.emplace(subshares, incarnation_);
    landing_has_shelf_ = false;
  }
  // One whose disk cannot keep up misses a part, and is repaired once the era has begun.
  return landing_->scribe().journal().backlog() >= most_backlog_for_peers || landing_->take(std::move(subshares));
}

void Depot::on_landed(const FolderId& voter, const SeedId& move) {
  if (term_) term_->replica.on_landed(voter, move, now_);
}

const Holder* Depot::holder() const { return term_ ? &term_->holder : nullptr; }

const Replica* Depot::replica() const { return term_ ? &term_->replica : nullptr; }

std::vector<sherd::Counter> Depot::counters() const {
  if (!recorded_) return {};
  std::vector<sherd::Counter> counters{{"partitioned_epoch", era_->epoch().value},
                                       {"partitioned_dealers", counter_.size()}};
  if (!term_) return counters;
  const Catalog& catalog = term_->holder.state().catalog();
  const Replica& replica = term_->replica;
  counters.insert(counters.end(), {
                                      {"partitioned_leading", replica.leading() != Ballot{} ? 1U : 0U},
                                      {"partitioned_fast_round", replica.in_fast_round() ? 1U : 0U},
                                      {"partitioned_applied", term_->holder.applied().value},
                                      {"partitioned_records", catalog.size() - catalog.tombstones()},
                                      {"partitioned_bytes", catalog.weight()},
                                      {"partitioned_lacking", catalog.lacking().size()},
                                      {"partitioned_deposits", term_->holder.deposits().size()},
                                      {"partitioned_sessions", term_->holder.state().core().sessions.size()},
                                      {"partitioned_repaired", term_->mender.repaired()},
                                      {"partitioned_checkpoints", term_->scribe->checkpoints()},
                                      {"partitioned_fast_commits", replica.tallies().fast_commits},
                                      {"partitioned_classic_commits", replica.tallies().classic_commits},
                                      {"partitioned_fallbacks", replica.tallies().fallbacks},
                                  });
  return counters;
}

}  // namespace sherd::partition
