#include "protocol/replica.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd {
namespace {

constexpr Duration prepare_again_after = 20ms;
/// A watermark can overtake the entries that it covers, so a follower waits this long for them.
constexpr Duration wait_for_plaintext = 100ms;
constexpr Duration inquiry_patience = 2s;
/// With this many changes waiting for the sidecar, plaintext is turned away, to be learned from shares later.
constexpr size_t most_waiting_events = 256;

}  // namespace

Replica::Replica(const Cluster& cluster, NodeId self, std::string recovered_name, const Tuning& tuning,
                 RecoveredLog recovered, Effects& effects)
    : quorums_(cluster),
      around_{cluster, quorums_, tuning, self, std::move(recovered_name), effects},
      self_(cluster.member(self)),
      acceptor_(std::move(recovered), effects),
      learner_(effects) {}

void Replica::begin_with(Seeding seeding) {
  const Charter& charter = seeding.charter;
  around_.seed_end = charter.seed_end;
  if (seeding.acceptor) {
    acceptor_ = std::move(*seeding.acceptor);
    acceptor_.move_to(around_.effects);
  }
  acceptor_.fast_forward(charter.seed_base());
  if (!self_.may_lead()) return;
  seeding.warm ? learner_.skip_seed(charter.seed_base(), charter.seed_tip()) : learner_.start_over(charter.seed_base());
}

bool Replica::on_signal(NodeId from, const Signal& signal, Instant now) {
  return std::visit(Overloaded{
                        [&](const Prepare& prepare) {
                          if (!may_propose(from, prepare.ballot)) return false;
                          if (admit(prepare.ballot, now)) acceptor_.on_prepare();
                          return true;
                        },
                        [&](const Commit& commit) {
                          if (!may_propose(from, commit.watermark.ballot)) return false;
                          on_commit(commit, now);
                          return true;
                        },
                        [&](const Promise& promise) {
                          on_promise(from, promise, now);
                          return true;
                        },
                        [&](const Accepted& accepted) {
                          Leader* leading = leader();
                          if (leading == nullptr || accepted.ballot != leading->ballot()) return true;
                          leading->on_accepted(from, accepted, now);
                          acceptor_.on_commit(leading->watermark());
                          return true;
                        },
                        [&](const Reject& reject) {
                          if (own_ballot() != Ballot{} && reject.promised > own_ballot()) follow({}, now);
                          return true;
                        },
                        [&](const auto& /*pre-vote*/) {
                          around_.effects.requests.emplace_back(ElectionSignal{from, signal});
                          return true;
                        },
                    },
                    signal);
}

bool Replica::on_accept(NodeId from, Accept accept, Instant now) {
  if (!may_propose(from, accept.proposal.ballot()) || !self_.votes()) return false;
  if (admit(accept.proposal.ballot(), now)) {
    on_watermark(accept.proposal.watermark);
    acceptor_.on_accept(std::move(accept));
  }
  return true;
}

bool Replica::on_plain(NodeId from, Plain plain, Instant now) {
  const Ballot ballot = plain.proposal.ballot();
  if (!may_propose(from, ballot) || !self_.may_lead()) return false;
  if (admit(ballot, now) && around_.effects.events.size() < most_waiting_events) {
    learner_.on_proposal(ballot, std::move(plain.proposal.header), std::move(plain.secret));
    on_watermark(plain.proposal.watermark);
  }
  return true;
}

bool Replica::may_propose(NodeId from, const Ballot& ballot) const {
  return ballot.node == from && around_.cluster.member(from).may_lead();
}

bool Replica::admit(const Ballot& ballot, Instant now) {
  if (!acceptor_.admit(ballot)) {
    around_.effects.signals.push_back({ballot.node, Reject{acceptor_.promised()}});
    return false;
  }
  if (ballot.node != self_.id) follow(ballot, now);
  return true;
}

void Replica::on_commit(const Commit& commit, Instant now) {
  const Ballot& ballot = commit.watermark.ballot;
  if (!admit(ballot, now)) return;
  on_watermark(commit.watermark);
  acceptor_.on_question(commit.ticket);
  if (!commit.serving) return;
  served_ = ballot;
  if (ballot.node != self_.id) tell_sidecar(ballot);
}

void Replica::on_watermark(const Watermark& watermark) {
  acceptor_.on_commit(watermark);
  if (self_.may_lead() && watermark.ballot.node != self_.id) learner_.on_commit(watermark);
}

void Replica::on_campaign(const Ballot& ballot, Instant now) {
  SHERD_ASSERT(ballot.node == self_.id && self_.may_lead());
  if (!std::holds_alternative<Follower>(role_) || ballot <= acceptor_.promised()) return;
  tell_sidecar({});
  role_ = Candidate{.ballot = ballot, .gives_up_at = now + candidacy()};
  // Our own promise comes first, even if we do not vote: it is what makes the ballot durable.
  acceptor_.admit(ballot);
  acceptor_.on_prepare();
}

void Replica::on_promise(NodeId from, const Promise& promise, Instant now) {
  auto* candidate = std::get_if<Candidate>(&role_);
  if (candidate == nullptr || promise.ballot != candidate->ballot) return;
  if (from == self_.id) {
    candidate->prepare_at = now;
    candidate->gives_up_at = now + candidacy();
  }
  candidate->promises.add(from);
  candidate->committed = std::max(candidate->committed, promise.committed);
  if (!quorums_.is_q1(candidate->promises)) return;
  const Slot committed = candidate->committed;
  failed_candidacies_ = 0;
  role_.emplace<Leader>(around_, learner_, promise.ballot, committed, now);
}

Duration Replica::candidacy() const {
  return around_.tuning.election_timeout * (1 << std::min(failed_candidacies_, 4U));
}

void Replica::follow(const Ballot& ballot, Instant now) {
  const Leader* leading = leader();
  if (leading != nullptr && leading->serving()) around_.effects.events.emplace_back(Following{});
  if (told_sidecar_ != ballot) tell_sidecar({});
  role_ = Follower{ballot, now};
}

void Replica::tell_sidecar(const Ballot& serving) {
  if (!self_.trusted || std::exchange(told_sidecar_, serving) == serving) return;
  around_.effects.events.emplace_back(Following{serving});
}

void Replica::on_link(NodeId peer, bool up) {
  up ? around_.linked.add(peer) : around_.linked.remove(peer);
  if (Leader* leading = leader()) leading->on_link(peer, up);
  // A closed connection is an early hint of a crash. If it is wrong, the next heartbeat undoes it.
  const auto* follower = std::get_if<Follower>(&role_);
  if (!up && follower != nullptr && follower->leader.node == peer) on_suspect(follower->heard_at);
}

void Replica::on_suspect(Instant heard_at) {
  const auto* follower = std::get_if<Follower>(&role_);
  if (follower != nullptr && follower->heard_at == heard_at) follow({}, heard_at);
}

void Replica::on_findings(Findings findings, Instant now) {
  if (Leader* leading = leader()) return leading->on_findings(std::move(findings), now);
  if (findings.inquiry.ballot != Ballot{}) return;
  const Slot before = learner_.applied();
  learner_.start_over(findings.floor);
  for (Finding& finding : findings.slots) {
    SHERD_ASSERT(finding.verdict == Verdict::chosen);
    learner_.on_chosen(finding.entry.header, std::move(finding.entry.secret));
  }
  stuck_at_ = learner_.applied();
  inquire_at_ = stuck_at_ == before ? now + wait_for_plaintext : now;
}

void Replica::on_repair(Repair repair) {
  if (!self_.votes()) return;
  acceptor_.fast_forward(repair.floor);
  acceptor_.on_repair(std::move(repair.entries));
}

void Replica::settle(Instant now) {
  do {
    tick(now);
    acceptor_.report();
  } while (take_own_signals(now));
}

bool Replica::take_own_signals(Instant now) {
  std::vector<Addressed>& signals = around_.effects.signals;
  bool took = false;
  for (size_t index = 0; index < signals.size();) {
    if (signals[index].to != self_.id) {
      ++index;
      continue;
    }
    const Signal signal = std::move(signals[index].signal);
    signals.erase(signals.begin() + static_cast<ptrdiff_t>(index));
    const bool allowed = on_signal(self_.id, signal, now);
    SHERD_ASSERT(allowed);
    took = true;
  }
  return took;
}

void Replica::tick(Instant now) {
  if (Leader* leading = leader()) {
    leading->can_go_on(now) ? leading->tick(now) : follow({}, now);
  } else if (auto* candidate = std::get_if<Candidate>(&role_)) {
    if (now >= candidate->gives_up_at) {
      ++failed_candidacies_;
      return follow({}, now);
    }
    if (now < candidate->prepare_at) return;
    candidate->prepare_at = now + prepare_again_after;
    for (const NodeId node : around_.linked - candidate->promises) {
      around_.effects.signals.push_back({node, Prepare{candidate->ballot}});
    }
  } else {
    catch_up(now);
  }
}

void Replica::catch_up(Instant now) {
  if (!learner_.behind()) {
    inquire_at_ = never;
  } else if (inquire_at_ == never || learner_.applied() != stuck_at_) {
    stuck_at_ = learner_.applied();
    inquire_at_ = now + wait_for_plaintext;
  } else if (now >= inquire_at_) {
    const bool sidecar_keeps_up = around_.effects.events.empty();
    inquire_at_ = now + (sidecar_keeps_up ? inquiry_patience : 1ms);
    if (sidecar_keeps_up) around_.effects.requests.emplace_back(Inquiry{.first = learner_.applied() + 1});
  }
}

Instant Replica::deadline() const {
  return std::visit(
      Overloaded{
          [&](const Follower&) { return inquire_at_; },
          [](const Candidate& candidate) { return std::min(candidate.prepare_at, candidate.gives_up_at); },
          [](const Leader& leading) { return leading.deadline(); },
      },
      role_);
}

Ballot Replica::own_ballot() const {
  if (const auto* candidate = std::get_if<Candidate>(&role_)) return candidate->ballot;
  const auto* leading = std::get_if<Leader>(&role_);
  return leading == nullptr ? Ballot{} : leading->ballot();
}

const std::vector<std::string>& Replica::fences() const {
  return learner_.applied() > acceptor_.committed() ? learner_.reached().fences : acceptor_.fences();
}

Standing Replica::standing() const {
  Standing standing{.leader = own_ballot(),
                    .promised = acceptor_.promised(),
                    .fences = fences(),
                    .served = served_,
                    .activation = learner_.phase().activation,
                    .progress = acceptor_.durable().progress,
                    .short_of_space = acceptor_.durable().reserve_bytes.has_value(),
                    .damaged = acceptor_.damaged(),
                    .floor = acceptor_.floor(),
                    .committed = acceptor_.committed(),
                    .applied = learner_.applied()};
  std::visit(Overloaded{
                 [&](const Follower& follower) {
                   standing.leader = follower.leader;
                   standing.heard_at = follower.heard_at;
                 },
                 [&](const Candidate&) { standing.role = Role::candidate; },
                 [&](const Leader& leading) {
                   standing.role = leading.serving() ? Role::leader : Role::recovering;
                   standing.answering = leading.answering();
                 },
             },
             role_);
  return standing;
}

}  // namespace sherd
