#include "protocol/partition/replica.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd::partition {
namespace {

Cluster electorate_of(Cluster cluster) {
  for (Member& member : cluster.members) {
    member.trusted = member.votes();
    member.store_only = false;
  }
  return cluster;
}

bool fits(const Shares& shares, const Docket& docket) {
  return shares.bodies.bytes.size() == docket.body_bytes() && shares.elements.size() == docket.elements() &&
         std::ranges::all_of(shares.elements, &Element::well_formed);
}

}  // namespace

Replica::Replica(const Era& era, NodeId self, const Tuning& tuning, uint64_t incarnation, Holder& holder, Post& post)
    : around_{era,
              era.charter.cluster,
              Quorums(era.charter.cluster),
              fast_quorum(era.charter.cluster),
              self,
              tuning,
              holder,
              post},
      holder_(holder),
      incarnation_(incarnation),
      electorate_(electorate_of(era.charter.cluster)),
      election_(electorate_, self, tuning, incarnation, from_election_),
      reckoner_(holder) {}

void Replica::on_link(NodeId peer, bool up, Instant now) {
  up ? around_.linked.add(peer) : around_.linked.remove(peer);
  election_.on_link(peer, up);
  if (auto* leader = std::get_if<Leader>(&role_)) leader->on_link(peer, now);
  const auto* follower = std::get_if<Follower>(&role_);
  if (!up && follower != nullptr && follower->leader.node == peer) role_ = Follower{};
}

bool Replica::admit(NodeId from, const Ballot& ballot, Instant now) {
  if (ballot > holder_.promised()) {
    promise_due_ = report_due_ = whole_report_due_ = false;
    arriving_.reset();
    wanted_.reset();
  }
  if (!holder_.admit(ballot)) {
    send(from, Reject{holder_.promised()});
    return false;
  }
  if (from != around_.self) role_ = Follower{ballot, now};
  return true;
}

bool Replica::on_message(NodeId from, Consensus message, Instant now) {
  Leader* leader = std::get_if<Leader>(&role_);
  bool allowed = true;
  std::visit(Overloaded{
                 [&](const Sounding& sounding) {
                   run_election(now);
                   if (!holder_.forgot_through() && sounding.applied >= holder_.applied())
                     election_.on_signal({from, sounding.canvass}, now);
                 },
                 [&](const Support& support) { election_.on_signal({from, support}, now); },
                 [&](const Prepare& prepare) {
                   allowed = prepare.ballot.node == from;
                   // What it has applied, it keeps no votes for.
                   if (!allowed || prepare.applied < holder_.applied() || holder_.forgot_through()) return;
                   if (admit(from, prepare.ballot, now)) promise_due_ = true;
                 },
                 [&](Promise& promise) {
                   auto* candidate = std::get_if<Candidate>(&role_);
                   if (candidate != nullptr && promise.ballot == candidate->ballot)
                     candidate->promises[from] = std::move(promise);
                 },
                 [&](const Reject& reject) {
                   if (!std::holds_alternative<Follower>(role_) && reject.promised > followed()) role_ = Follower{};
                 },
                 [&](Lead& lead) {
                   allowed = lead.ballot.node == from;
                   if (allowed && admit(from, lead.ballot, now)) obey(std::move(lead.instruction));
                 },
                 [&](const Progress& progress) {
                   if (leader != nullptr && progress.ballot == leader->ballot())
                     leader->on_progress(from, progress, now);
                 },
                 [&](Contribution& contribution) {
                   if (leader != nullptr) leader->chores().on_contribution(from, std::move(contribution.opening));
                 },
                 [&](const Reshared& report) { on_reshared(from, report, now); },
             },
             message);
  return allowed;
}

void Replica::obey(Instruction instruction) {
  std::visit(Overloaded{
                 [&](const Heartbeat& heartbeat) {
                   report_due_ = true;
                   whole_report_due_ |= heartbeat.introduce;
                 },
                 [&](Accept& accept) { holder_.vote(accept.slot, std::move(accept.entry)); },
                 [&](const Open& open) { holder_.open_fast_round(open.first); },
                 [&](Chosen& chosen) { holder_.learn(chosen.slot, std::move(chosen.entry)); },
                 [&](Transfer& piece) { receive(std::move(piece)); },
                 [&](const Peek& peek) { answer(peek); },
                 [&](Acquire& order) {
                   // Otherwise it would take terms that it has yet to hear of for ones that were overwritten.
                   if (holder_.applied() >= order.applied) acquire(std::move(order.entry));
                 },
                 [&](const Reshare& order) { around_.post.reshare(order); },
             },
             instruction);
}

void Replica::acquire(Entry entry) {
  const Command command = entry.command();
  if (const std::optional<Docket> docket = docket_of(command)) {
    wanted_ = {std::move(entry), origin_of(std::get<Dealt>(command).tenant, *docket)};
  } else if (std::holds_alternative<Fold>(command)) {
    reckoner_.want_fold(std::move(entry));
  }
}

const Entry* Replica::wanted_dealing() const {
  const bool needed =
      wanted_ && holder_.deposit(wanted_->entry.id) == nullptr && !holder_.state().is_spent(wanted_->origin);
  return needed ? &wanted_->entry : nullptr;
}

void Replica::receive(Transfer piece) {
  if (piece.first) arriving_.emplace(holder_.state().catalog().salt());
  if (!arriving_) return;
  for (Listed& listed : piece.records) arriving_->put(std::move(listed));
  if (!piece.core) return;
  holder_.install(State(std::move(*piece.core), std::move(*arriving_)));
  arriving_.reset();
}

/// That it answers at all says that it has promised nothing higher.
void Replica::answer(const Peek& peek) {
  const std::vector<NodeId>& holders = peek.read.holders;
  Answer answer{peek.read.ticket, around_.era.epoch(), holder_.promised()};
  answer.current = !holder_.hollow() && holder_.applied() == peek.applied &&
                   (holders.empty() || std::ranges::count(holders, around_.self) != 0);
  if (answer.current) look_up(holder_.state(), peek, answer);
  around_.post.answer(peek, answer);
}

void Replica::on_reshared(NodeId helper, const Reshared& report, Instant now) {
  if (auto* leader = std::get_if<Leader>(&role_)) leader->departure().on_reshared(helper, report, now);
}

void Replica::on_landed(const FolderId& voter, const SeedId& move, Instant now) {
  if (auto* leader = std::get_if<Leader>(&role_)) leader->departure().on_landed(voter, move, now);
}

bool Replica::on_deal(TenantId tenant, Deal deal, Session& session, Instant now) {
  const Command command = Dealt{tenant, deal.docket};
  const std::optional<Docket> docket = docket_of(command);
  if (!docket || !fits(deal.shares, *docket)) return false;
  session = docket->session;
  if (docket->epoch != around_.era.epoch() || holder_.promised() == Ballot{}) return true;
  // No horizon might ever reach it. An honest dealer sends it again, by when this node has caught up.
  if (session.born > holder_.applied()) return true;
  const Origin origin = origin_of(tenant, *docket);
  on_ping(origin.owner, now);
  const Entry entry = Entry::of(command);
  const Holder::Taken taken = holder_.take({entry, origin, std::move(deal.shares)}, Holder::Need::offered);
  if (auto* leader = std::get_if<Leader>(&role_)) {
    if (!holder_.state().is_spent(origin)) {
      if (taken != Holder::Taken::over_quota) leader->on_deal(entry, origin, deal.reach, now);
    } else if (const std::optional<Outcome> outcome = outcome_of(holder_.state(), origin)) {
      around_.post.conclude(origin.owner, *outcome);
    }
  }
  return true;
}

void Replica::on_read(TenantId tenant, const DealerToken& dealer, Read read, Instant now) {
  if (leading() == Ballot{}) return;
  const Peek peek{holder_.applied(), tenant, dealer, std::move(read)};
  std::get<Leader>(role_).pass_on(peek, now);
  answer(peek);
}

void Replica::on_ping(const SessionKey& session, Instant now) {
  if (const auto heard = around_.sessions_heard.find(session); heard != around_.sessions_heard.end())
    heard->second = now;
}

bool Replica::has_expired(const SessionKey& session) const {
  return leading() != Ballot{} && session.session != Session{} && holder_.state().session(session) == nullptr &&
         holder_.state().is_spent({session, 1});
}

/// The log may be in use in an earlier epoch, among voters of which some remain, and be on its way here. So after the
/// first epoch a blank one begins only if every voter that outlasts the site says that it knows of no other.
NodeSet Replica::founders() const {
  const Cluster& cluster = around_.cluster;
  if (cluster.epoch == Epoch(1) || holder_.founded()) return {};
  const NodeSet untrusted = cluster.voters() - cluster.trusted();
  return (untrusted.empty() ? cluster.voters() : untrusted) - NodeSet{around_.self};
}

NodeSet Replica::absent_founders() const { return founders() - around_.linked; }

/// Where a Q1 is the smaller, it could otherwise win and resign without pause.
bool Replica::may_campaign() const {
  return around_.quorums.is_q2(around_.linked | NodeSet{around_.self}) && !holder_.hollow() &&
         !holder_.forgot_through() && !around_.core().successor && absent_founders().empty();
}

void Replica::run_election(Instant now) {
  Standing standing{.role = Role::leader, .leader = followed(), .promised = holder_.promised()};
  if (const auto* follower = std::get_if<Follower>(&role_)) {
    standing.role = Role::follower;
    standing.heard_at = follower->heard_at;
  }
  election_.on_standing(standing);
  election_.tick(now);
  for (; !from_election_.empty(); from_election_.pop_front()) {
    const ToDataplane& order = from_election_.front();
    const bool following = std::holds_alternative<Follower>(role_);
    if (const auto* signal = std::get_if<ElectionSignal>(&order)) {
      if (const auto* support = std::get_if<Support>(&signal->signal)) send(signal->peer, *support);
      if (const auto* canvass = std::get_if<Canvass>(&signal->signal); canvass != nullptr && may_campaign())
        send(signal->peer, Sounding{*canvass, holder_.applied()});
    } else if (const auto* asked = std::get_if<Campaign>(&order)) {
      if (!following || !may_campaign() || asked->ballot <= holder_.promised()) continue;
      around_.sessions_heard.clear();
      around_.purged_at = now;
      around_.note_contention(now);
      campaign(asked->ballot, now);
    } else if (following && std::holds_alternative<Suspect>(order)) {
      role_ = Follower{};
    }
  }
}

void Replica::campaign(const Ballot& ballot, Instant now) {
  admit(around_.self, ballot, now);
  role_ = Candidate{ballot, now + around_.patience(), now};
}

void Replica::tend_candidacy(Candidate& candidate, Instant now) {
  if (now >= candidate.gives_up_at) {
    ++around_.overruns;
    role_ = Follower{};
    return;
  }
  // Nobody hears of a ballot before it is durable here.
  if (!holder_.promise_is_durable()) return;
  NodeSet promisers{around_.self};
  bool founded = false;
  for (const auto& [voter, promise] : candidate.promises) {
    promisers.add(voter);
    founded |= promise.founded;
  }
  if (around_.quorums.is_q1(promisers) && (founded || promisers.contains_all(founders()))) {
    std::vector<std::vector<Vote>> votes{holder_.votes()};
    for (auto& [voter, promise] : candidate.promises) votes.push_back(std::move(promise.votes));
    role_.emplace<Leader>(around_, Ballot(candidate.ballot), votes, now);
    whole_report_due_ = true;
  } else if (now >= candidate.prepare_at) {
    candidate.prepare_at = now + 4 * around_.tuning.heartbeat;
    for (const NodeId peer : around_.linked - promisers) send(peer, Prepare{candidate.ballot, holder_.applied()});
  }
}

void Replica::report(Instant now) {
  const Ballot ballot = holder_.promised();
  Leader* leader = std::get_if<Leader>(&role_);
  if (promise_due_ && holder_.promise_is_durable()) {
    promise_due_ = false;
    send(ballot.node, Promise{ballot, holder_.founded(), holder_.votes()});
  }
  Progress progress{ballot,
                    std::exchange(whole_report_due_, false),
                    holder_.applied(),
                    holder_.hollow(),
                    holder_.forgot_through(),
                    holder_.state().catalog().lacking().size()};
  if (progress.whole) reckoner_.forget_what_was_sent();
  for (Opening& opening : reckoner_.advance()) {
    leader != nullptr ? leader->chores().on_contribution(around_.self, std::move(opening))
                      : send(ballot.node, Contribution{std::move(opening)});
  }
  holder_.report(progress.whole, progress.voted, progress.held);
  if (leader != nullptr) return leader->on_progress(around_.self, progress, now);
  if (std::exchange(report_due_, false) || !progress.voted.empty() || !progress.held.empty())
    send(ballot.node, std::move(progress));
}

void Replica::settle(Instant now) {
  run_election(now);
  if (auto* candidate = std::get_if<Candidate>(&role_)) tend_candidacy(*candidate, now);
  report(now);
  auto* leader = std::get_if<Leader>(&role_);
  if (leader == nullptr) return;
  const Leader::Verdict verdict = leader->tick(now);
  if (std::optional<Entry> entry = leader->take_acquire()) acquire(std::move(*entry));
  if (verdict == Leader::Verdict::resign) {
    role_ = Follower{};
    run_election(now);
  } else if (verdict == Leader::Verdict::new_ballot) {
    campaign({holder_.promised().round + 1, around_.self, incarnation_}, now);
  }
}

Instant Replica::deadline() const {
  return std::visit(Overloaded{
                        [&](const Follower&) { return election_.deadline(); },
                        [&](const Candidate& candidate) {
                          return holder_.promise_is_durable() ? std::min(candidate.prepare_at, candidate.gives_up_at)
                                                              : candidate.gives_up_at;
                        },
                        [](const Leader& leader) { return leader.deadline(); },
                    },
                    role_);
}

Ballot Replica::leading() const {
  const auto* leader = std::get_if<Leader>(&role_);
  return leader != nullptr && leader->serving() ? leader->ballot() : Ballot{};
}

Ballot Replica::followed() const {
  const auto* follower = std::get_if<Follower>(&role_);
  return follower != nullptr ? follower->leader : holder_.promised();
}

bool Replica::in_fast_round() const {
  const auto* leader = std::get_if<Leader>(&role_);
  return leader != nullptr && leader->is_fast();
}

}  // namespace sherd::partition
