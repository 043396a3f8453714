#include "protocol/byzantine/replica.hpp"

#include <fmt/core.h>

#include "base/overloaded.hpp"

namespace sherd::byzantine {
namespace {

/// Beyond the first, only a full batch is proposed: each costs every node its signatures and two turns at its disk.
constexpr uint64_t short_batches_in_flight = 3;
constexpr uint64_t batches_in_flight = 16;
/// With so many that wait to be folded, some node is not sending its surveys.
constexpr size_t most_spare_bare_terms = 1'000'000;

}  // namespace

Replica::Replica(Surroundings& around, Replay replay)
    : around_(around),
      ledger_(around, replay),
      pool_(around.council, ledger_.state()),
      tidier_(around, ledger_),
      agreement_(around, ledger_, replay),
      views_(around, ledger_, agreement_, replay.used),
      watchman_(around, ledger_, pool_, tidier_, agreement_, views_),
      executor_(around, ledger_, pool_, agreement_),
      transfer_(around, ledger_) {
  around.accusations = {replay.accusations.all.begin(), replay.accusations.all.end()};
  for (const auto& [id, request] : ledger_.vault().all()) {
    if (request.shares && !state().is_spent(request.header)) unattested_.emplace(request.header, 0);
  }
}

void Replica::start() {
  views_.start();
  watchman_.start();
}

void Replica::on_link(NodeId peer, bool up) {
  if (!up) {
    around_.linked.remove(peer);
    return watchman_.on_unlinked(peer);
  }
  around_.linked.add(peer);
  watchman_.hear(peer);
  around_.send(peer, pulse(true));
  std::vector<Header> held;
  for (const auto& [id, request] : ledger_.vault().all()) {
    if (request.shares && request.mark <= around_.journal.durable && !state().is_spent(request.header))
      held.push_back(request.header);
  }
  attest(held, {peer});
}

void Replica::on_message(NodeId from, Consensus message) {
  if (around_.shuns(from)) return;
  const auto forged_unless = [&](bool sound) {
    if (!sound) around_.accuse(from, Offence::forgery);
    may_propose_ = true;
  };
  std::visit(
      Overloaded{
          [&](Attestation& attestation) { forged_unless(pool_.take(attestation)); },
          [&](Survey& survey) { forged_unless(tidier_.take(from, std::move(survey))); },
          [&](Evidence& shown) {
            forged_unless(on_evidence(shown.attestations) && tidier_.take_offer(from, std::move(shown.surveys)));
          },
          [&](PrePrepare& proposal) { on_proposal(from, std::move(proposal)); },
          [&](Prepare& vote) { agreement_.take(from, vote); },
          [&](Commit& vote) { agreement_.take(from, vote); },
          [&](CoinShares& shares) { executor_.take(from, std::move(shares)); },
          [&](Checkpoint& vote) { ledger_.take(from, vote); },
          [&](Stable& proof) {
            if (proof.slot <= ledger_.stable().slot) return;
            proof.holds(around_.council) ? ledger_.adopt(std::move(proof)) : forged_unless(false);
          },
          [&](ViewChange& change) { views_.take(from, std::move(change)); },
          [&](NewView& announcement) { views_.take(from, announcement); },
          [&](Pulse& pulse) { on_pulse(from, pulse); },
          [&](Executed& claim) { well_formed(claim.batch) ? agreement_.take(from, claim) : forged_unless(false); },
          [&](WantBodies& want) { executor_.serve(from, want); },
          [&](FetchedBody& body) { executor_.take(from, std::move(body)); },
          [&](WantState& want) { transfer_.serve(from, want); },
          [&](Manifest& manifest) { transfer_.take(from, std::move(manifest)); },
          [&](Branches& branches) { transfer_.take(from, branches); },
      },
      message);
  pool_.trim();
}

bool Replica::on_evidence(const std::vector<Attestation>& attestations) {
  return attestations.size() <= requests_per_batch * around_.council.size() &&
         std::ranges::all_of(attestations, [&](const Attestation& each) { return pool_.take(each); });
}

void Replica::on_proposal(NodeId from, PrePrepare proposal) {
  const Slot slot = proposal.slot;
  const Batch& batch = proposal.batch;
  if (proposal.view != views_.view() || from != views_.primary() || !views_.begun() || slot <= views_.inherited() ||
      !agreement_.is_open(slot))
    return;
  if (const Digest* earlier = agreement_.accepted_now(slot)) {
    if (*earlier != batch.digest()) around_.accuse(from, Offence::equivocation);
    return;
  }
  if (slot <= ledger_.executed()) {
    const Past* past = ledger_.past(slot);
    if (past != nullptr && past->executed.batch.digest() == batch.digest()) agreement_.accept(slot, batch);
    return;
  }
  // One that is spent already will be void, and nobody will need its body.
  const auto may_be_ordered = [&](const Header& header) {
    return pool_.is_certified(header) || state().is_spent(header);
  };
  const std::vector<Survey>& surveys = proposal.evidence.surveys;
  if (!well_formed(batch) || !on_evidence(proposal.evidence.attestations) ||
      !std::ranges::all_of(batch.requests, may_be_ordered) ||
      (batch.tidying && (!tidier_.hold(surveys) || tidying_from(around_.council, surveys) != *batch.tidying))) {
    views_.suspect();
    return around_.accuse(from, Offence::forgery);
  }
  agreement_.accept(slot, std::move(proposal.batch));
}

void Replica::on_pulse(NodeId from, const Pulse& pulse) {
  Peer& peer = peers_[from];
  peer.executed = pulse.executed;
  watchman_.hear(from);
  views_.hear(from, pulse);
  views_.review();
  if (around_.now < peer.reminded_at + around_.tuning.heartbeat / 2 || !around_.has_room_for(from)) return;
  const bool lacks_proof = pulse.stable < ledger_.stable().slot;
  if (lacks_proof) around_.send(from, ledger_.stable());
  if (lacks_proof || pulse.stalled) peer.reminded_at = around_.now;
  if (!pulse.stalled) return;
  views_.repeat(from, pulse);
  executor_.repeat(from, pulse.executed);
  agreement_.repeat(from, pulse);
  ledger_.repeat_votes(from, pulse.stable);
}

bool Replica::tell_if_over(const SessionKey& session) {
  if (state().next_of(session)) return false;
  around_.post.conclude(session, {session.session});
  return true;
}

void Replica::on_ping(const SessionKey& session) {
  tidier_.hear_from(session);
  if (session.session != Session{}) tell_if_over(session);
}

Replica::Receipt Replica::on_deal(const Client& client, Deal deal) {
  const SessionKey owner{client, deal.session};
  std::optional<Body> body = decode<Body>(deal.body, limits::list_bytes);
  const std::optional<Header> header =
      body ? admit(around_.council, owner, deal.sequence, deal.body.view(), *body, deal.shares) : std::nullopt;
  if (!header) return {true};
  tidier_.hear_from(owner);
  if (const SessionState* known = state().now().session(owner); known != nullptr && deal.sequence <= known->last) {
    if (const uint64_t later = known->last - deal.sequence; later < known->verdicts.size())
      around_.post.conclude(owner, {deal.session, deal.sequence, known->verdicts[known->verdicts.size() - 1 - later]});
  } else if (tell_if_over(owner)) {
    return {};
  }
  // It is attested to even if it is executed here. Too few others may have, and they would then wait for it in vain.
  if (!ledger_.needs(*header)) return {};
  Deposited request({*header, std::move(deal.body), std::move(deal.shares)}, std::move(*body));
  if (const Deposited* held = ledger_.vault().find(request.id); held != nullptr && held->shares) {
    unattested_.emplace(held->header, held->mark);
    return {};
  }
  if (!has_room_for(request)) return {};
  return {false, Inspection(around_.council, around_.self, std::move(request))};
}

bool Replica::has_room_for(const Deposited& request) const {
  const Header& header = request.header;
  // It could never begin, and so would never be spent.
  if (header.owner.session.born > std::max(ledger_.executed(), ledger_.stable().slot) + 2 * around_.council.window())
    return false;
  // What is left of the disk is for erasures, which make room. A draw must not hold those up for want of contributions.
  if (around_.journal.short_of_space && header.purpose != Purpose::contribution &&
      (request.shares->key || !request.shares->openings.empty() || request.shares->bare.bytes() != 0))
    return false;
  // Requests that wait for an earlier one of their session must leave room for that.
  const bool is_next = state().next_of(header.owner) == header.sequence;
  return ledger_.vault().charged_to(header.owner.client) + Vault::charge_for(header) <=
         limits::deposited_bytes * (is_next ? 2 : 1);
}

void Replica::store(Deposited request) {
  const Deposited* held = ledger_.vault().find(request.id);
  if ((held != nullptr && held->shares) || !ledger_.needs(request.header) || !has_room_for(request)) return;
  const Deposited& kept = ledger_.deposit(std::move(request));
  unattested_.emplace(kept.header, kept.mark);
}

void Replica::attest_stored() {
  std::vector<Header> durable;
  std::erase_if(unattested_, [&](const auto& each) {
    if (each.second <= around_.journal.durable) durable.push_back(each.first);
    return each.second <= around_.journal.durable;
  });
  attest(durable, around_.linked);
}

void Replica::attest(std::span<const Header> headers, NodeSet to) {
  while (!headers.empty()) {
    const auto some = headers.first(std::min(headers.size(), headers_per_attestation));
    headers = headers.subspan(some.size());
    Attestation attestation{{some.begin(), some.end()}};
    attestation.by = around_.endorse(attestation.statement(around_.council));
    pool_.take(attestation, Pool::Trust::own);
    around_.post.send(to, Consensus(std::move(attestation)));
    may_propose_ = true;
  }
}

bool Replica::propose() {
  if (proposed_.first != views_.view()) proposed_ = {views_.view(), {}};
  const Slot slot = std::max({proposed_.second, views_.inherited(), ledger_.stable().slot, ledger_.executed()}) + 1;
  const uint64_t in_flight = slot - ledger_.executed() - 1;
  // The others' windows may be a checkpoint behind.
  const uint64_t reach = around_.council.window() - around_.council.constitution().checkpoint_slots;
  if (in_flight >= batches_in_flight || slot - ledger_.stable().slot > reach) return false;

  const std::vector<const Batch*> ahead = agreement_.ahead();
  PrePrepare proposal{views_.view(), slot, {pool_.choose(ahead)}};
  Batch& batch = proposal.batch;
  size_t bytes = 0;
  for (const Header& header : batch.requests) bytes += header.bytes;
  const bool is_full = batch.requests.size() == requests_per_batch || bytes >= bytes_per_batch;
  if (in_flight >= short_batches_in_flight && !is_full) return false;
  if (std::ranges::none_of(ahead, [](const Batch* each) { return each->tidying.has_value(); })) {
    proposal.evidence.surveys = tidier_.choose();
    if (!proposal.evidence.surveys.empty()) batch.tidying = tidying_from(around_.council, proposal.evidence.surveys);
  }
  if (batch.requests.empty() && !batch.tidying) return false;
  for (const Header& header : batch.requests) pool_.show(header, proposal.evidence);
  around_.broadcast(proposal);
  agreement_.accept(proposed_.second = slot, std::move(batch), std::move(proposal.evidence));
  return true;
}

bool Replica::settle() {
  while (std::optional<Consensus> own = around_.take_declaration()) {
    if (!std::holds_alternative<ViewChange>(*own)) around_.broadcast(*own);
    on_message(around_.self, std::move(*own));
  }
  attest_stored();
  const bool installed = transfer_.finish_if_whole();
  if (installed) pool_.drop_spent();
  const bool executed = executor_.advance();
  ledger_.vote();
  agreement_.forget_settled();
  if (around_.now >= pulse_at_) beat();
  views_.review();

  const Pulse current = pulse(false);
  const auto standing = [](const Pulse& each) { return std::tie(each.view, each.wish, each.begun); };
  if (standing(current) != standing(told_)) around_.broadcast(current);
  may_propose_ |= installed || executed || current.stable != told_.stable || standing(current) != standing(told_);
  told_ = current;
  if (views_.leads() && std::exchange(may_propose_, false)) {
    while (propose()) continue;
  }
  return executed || around_.has_declaration();
}

Pulse Replica::pulse(bool stalled) const {
  return {views_.view(), views_.begun(), views_.wish(), ledger_.executed(), ledger_.stable().slot, stalled};
}

void Replica::beat() {
  pulse_at_ = around_.now + around_.tuning.heartbeat;
  watchman_.look();
  transfer_.look();
  tidier_.survey();

  const Slot executed = ledger_.executed();
  const bool has_cause = agreement_.is_busy() || watchman_.awaits_anything() || ledger_.awaits_stability() ||
                         std::ranges::any_of(peers_, [&](const auto& each) { return each.second.executed > executed; });
  const bool stands_still = std::exchange(was_executed_, executed) == executed;
  around_.broadcast(pulse(!views_.begun() || executed < peers_had_executed_ || (stands_still && has_cause)));
  std::vector<Slot> theirs;
  theirs.reserve(peers_.size());
  for (const auto& [node, peer] : peers_) theirs.push_back(peer.executed);
  peers_had_executed_ = reached_by(around_.council.witnesses(), theirs);
}

Bulletin Replica::bulletin(const SessionKey& session) const {
  Bulletin bulletin{views_.view(), views_.begun(), ledger_.executed()};
  bulletin.wants_commitments = around_.linked.size() + 1 < around_.council.size() || around_.journal.short_of_space ||
                               state().spare_bare_terms() > most_spare_bare_terms;
  bulletin.disk_is_full = around_.journal.short_of_space;
  const Client& client = session.client;
  if (!state().sessions().contains(session) && state().sessions_of(client) >= limits::client_sessions)
    bulletin.obstacle = fmt::format("{} has {} dealers, which is the limit", client.name, limits::client_sessions);
  return bulletin;
}

void Replica::begin_checkpoint() {
  ledger_.begin_saving();
  agreement_.write_again();
  around_.journal.write(Note{Accusations{{accusations().begin(), accusations().end()}}}, Journal::Haste::lazy);
}

}  // namespace sherd::byzantine
