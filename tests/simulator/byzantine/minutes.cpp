#include "tests/simulator/byzantine/minutes.hpp"

namespace sherd::byzantine::simulated {

template <typename Value>
void Minutes::agree(std::optional<Value>& known, const Value& value, std::string_view what, NodeId witness, Slot slot) {
  if (known && *known != value)
    record_.fail("agreement", "b{} has another {} for slot {} than others", witness.value, what, slot.value);
  known = value;
}

void Minutes::on_proposal(const PrePrepare& proposal) { batches_.try_emplace(proposal.batch.digest(), proposal.batch); }

void Minutes::on_message(NodeId sender, const Consensus& message) {
  std::visit([&](const auto& each) { take(sender, each); }, message);
}

void Minutes::on_executed(NodeId node, const Executed& executed) {
  Place& place = places_[executed.slot];
  agree(place.batch, executed.batch.digest(), "executed batch", node, executed.slot);
  agree(place.coins, encode(executed.coins), "coin", node, executed.slot);
}

void Minutes::on_state(NodeId node, const Snapshot& state) {
  const Slot slot = reached_[node] = state.core.executed;
  if (places_[slot].state) record_.count(Tally::keyspaces_compared);
  agree(places_[slot].state, state.digest(), "state", node, slot);
  if (slot <= executed()) return;
  record_.count(Tally::slots, slot - executed());
  if (state.core.horizon > latest_.core.horizon) record_.count(Feat::expiry);
  latest_ = state;
}

void Minutes::take(NodeId sender, const Attestation& attestation) {
  if (attestation.by.node != sender) return;
  for (const Header& header : attestation.headers) attesters_[header].add(sender);
}

void Minutes::take(NodeId sender, const Survey& survey) {
  if (survey.by.node == sender) silent_.insert(survey.silent.begin(), survey.silent.end());
}

/// Its own may have gone out in no other way.
void Minutes::take(NodeId sender, const Evidence& evidence) {
  for (const Attestation& attestation : evidence.attestations) take(sender, attestation);
  for (const Survey& survey : evidence.surveys) take(sender, survey);
}

void Minutes::take(NodeId sender, const PrePrepare& proposal) {
  take(sender, proposal.evidence);
  const Digest batch = proposal.batch.digest();
  if (places_[proposal.slot].rounds[proposal.view].proposed.try_emplace(sender, batch).first->second != batch)
    record_.fail("equivocation", "b{} proposed two batches for slot {}", sender.value, proposal.slot.value);
}

void Minutes::check_certified(NodeId voter, Slot slot, const Batch& batch) {
  for (const Header& header : batch.requests) {
    const NodeSet holders = attesters_[header] | fleet_.plan.liars;
    const size_t needed = header.purpose == Purpose::bare_write ? council_.size() : council_.quorum();
    if (holders.size() < needed && !latest_.is_spent(council_, header))
      record_.fail("certificates", "b{} voted in slot {} for a request that too few hold", voter.value, slot.value);
  }
  const auto is_silent = [&](const SessionKey& session) { return silent_.contains(session); };
  if (batch.tidying && !std::ranges::all_of(batch.tidying->expired, is_silent))
    record_.fail("certificates", "b{} voted in slot {} to end a session that is not silent", voter.value, slot.value);
}

void Minutes::take(NodeId sender, const Prepare& prepare) {
  Place& place = places_[prepare.slot];
  const auto [vote, is_new] = place.rounds[prepare.view].prepared.try_emplace(sender, prepare.batch);
  if (vote->second != prepare.batch)
    record_.fail("equivocation", "b{} prepared two batches for slot {} in view {}", sender.value, prepare.slot.value,
                 prepare.view.value);
  if (!is_new) return;
  if (const auto known = batches_.find(prepare.batch); known != batches_.end())
    check_certified(sender, prepare.slot, known->second);
  check_choice(prepare.slot, place);
}

void Minutes::take(NodeId sender, const Commit& commit) {
  Place& place = places_[commit.slot];
  Round& round = place.rounds[commit.view];
  agree(round.committed, commit.batch, "prepared batch", sender, commit.slot);
  if (round.committers.contains(sender)) return;
  // One that it had no link to send on may go out late.
  check_reported(sender, commit.view, commit.slot);
  round.committers.add(sender);
  if (!enough(round.committers)) return;
  agree(place.batch, commit.batch, "chosen batch", sender, commit.slot);
  place.chosen_in = std::min(place.chosen_in.value_or(commit.view), commit.view);
  check_choice(commit.slot, place);
}

void Minutes::check_choice(Slot slot, Place& place) {
  if (!place.chosen_in) return;
  for (auto later = place.rounds.upper_bound(*place.chosen_in); later != place.rounds.end(); ++later) {
    for (const auto& [voter, batch] : later->second.prepared) {
      if (batch != place.batch)
        record_.fail("agreement", "slot {} was chosen in view {}, and b{} prepared another batch in view {}",
                     slot.value, place.chosen_in->value, voter.value, later->first.value);
    }
  }
}

void Minutes::take(NodeId sender, const CoinShares& shares) {
  const auto decides = [&](const auto& round) { return enough(round.second.committers | NodeSet{sender}); };
  const bool decided = shares.slot <= executed() || std::ranges::any_of(places_[shares.slot].rounds, decides);
  if (!decided || reached_[sender] + 1 < shares.slot)
    record_.fail("coin", "b{} gave out its share for slot {} before that was settled", sender.value, shares.slot.value);
}

void Minutes::take(NodeId sender, const Checkpoint& checkpoint) {
  if (frozen_.insert(checkpoint.slot).second) record_.count(Tally::checkpoints);
  agree(places_[checkpoint.slot].state, checkpoint.state, "frozen state", sender, checkpoint.slot);
}

void Minutes::check_reported(NodeId committer, View view, Slot slot) {
  const ViewChange& change = changes_[committer];
  if (view >= change.view || slot <= change.stable.slot) return;
  const auto told = std::ranges::find(change.prepared, slot, &Prepared::slot);
  if (told == change.prepared.end() || told->view < view)
    record_.fail("durability", "b{} left its commit in slot {} out of a view change", committer.value, slot.value);
}

void Minutes::take(NodeId sender, const ViewChange& change) {
  if (change.view >= changes_[sender].view) changes_[sender] = change;
  for (auto place = places_.upper_bound(change.stable.slot); place != places_.end(); ++place) {
    for (const auto& [view, round] : place->second.rounds) {
      if (round.committers.contains(sender)) check_reported(sender, view, place->first);
    }
  }
}

void Minutes::take(NodeId sender, const NewView& opening) {
  for (const ViewChange& change : opening.changes) {
    if (change.by.node == sender) take(sender, change);
  }
  if (opening.view <= begun_) return;
  if (!fleet_.plan.amnesia && fleet_.plan.liars.contains(council_.primary_of(opening.view - 1)))
    record_.count(Feat::liar_deposed);
  begun_ = opening.view;
  record_.count(Feat::view_change);
}

void Minutes::take(NodeId sender, const Executed& executed) {
  record_.count(Feat::caught_up);
  agree(places_[executed.slot].batch, executed.batch.digest(), "decided batch", sender, executed.slot);
}

void Minutes::take(NodeId sender, const Branches& branches) {
  for (const Branch& branch : branches.branches) {
    for (const Entry& entry : branch.leaf) {
      const auto* sharing = entry.sharing();
      const auto* record = entry.record();
      const auto is_held = [](const BareTerm& term) { return term.share.has_value(); };
      if ((sharing != nullptr && sharing->share) ||
          (record != nullptr &&
           ((record->key == SharingId{} && !record->body.empty()) || std::ranges::any_of(record->bare, is_held))))
        record_.fail("privacy", "b{} sent its own shares with the state", sender.value);
    }
  }
}

void Minutes::on_outcome(NodeId sender, const Outcome& outcome) {
  if (!outcome.verdict) return;
  const Verdict& verdict = *outcome.verdict;
  const auto [known, is_new] = answers_.try_emplace({outcome.session, outcome.sequence}, Answer{verdict});
  Answer& answer = known->second;
  if (outcome.reading && !answer.findings) answer.findings = outcome.reading->findings;
  if (answer.verdict != verdict || (outcome.reading && answer.findings != outcome.reading->findings))
    record_.fail("outcomes", "b{} has another answer to request {} than was given", sender.value, outcome.sequence);
  const bool denied = verdict.results == std::vector{Result::denied};
  if (denied && outcome.reading) record_.fail("access", "b{} sent shares to a client that it denied", sender.value);
  if (!is_new || denied) return;
  if (verdict.purpose == Purpose::bare_write) record_.count(Feat::bare_write);
  if (verdict.purpose != Purpose::threshold_draw && verdict.purpose != Purpose::agreed_draw) return;
  record_.count(verdict.purpose == Purpose::threshold_draw ? Feat::threshold_coin : Feat::agreed_coin);
  if (verdict.value.size() != sizeof(Digest) || !drawn_.emplace(text_of(verdict.value.view())).second)
    record_.fail("coin", "a draw got no value of its own");
}

}  // namespace sherd::byzantine::simulated
