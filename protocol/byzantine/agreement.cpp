#include "protocol/byzantine/agreement.hpp"

namespace sherd::byzantine {
namespace {

using Haste = Journal::Haste;

/// A node that is behind keeps the decisions of this many, to go on from the state that it is fetching.
constexpr uint64_t windows_kept = 16;

}  // namespace

Agreement::Agreement(Surroundings& around, const Ledger& ledger, Replay& replay)
    : around_(around), ledger_(ledger), view_(replay.view) {
  for (auto& [slot, vote] : replay.accepted) {
    if (slot <= ledger.stable().slot) continue;
    const Digest digest = vote.batch.digest();
    const Proposal& proposal = rounds_[slot].accepted.emplace(Proposal{std::move(vote), digest});
    if (proposal.view == view_) prepare(proposal);
  }
  for (auto& [slot, proof] : replay.prepared) {
    if (slot <= ledger.stable().slot) continue;
    around_.declare(Commit{proof.view, slot, proof.batch.digest()});
    rounds_[slot].prepared = std::move(proof);
  }
}

void Agreement::enter(View view) {
  SHERD_ASSERT(view >= view_);
  view_ = view;
  around_.journal.write(Note{Entered{view}}, Haste::urgent);
}

bool Agreement::may_vote(Slot slot) const {
  return slot > ledger_.stable().slot && slot - ledger_.stable().slot <= around_.council.window();
}

bool Agreement::is_open(Slot slot) const {
  const Slot stable = ledger_.stable().slot;
  if (slot > stable) return may_vote(slot);
  return slot > ledger_.executed() && stable - slot < windows_kept * around_.council.window();
}

const Agreement::Round* Agreement::find(Slot slot) const {
  const auto found = rounds_.find(slot);
  return found != rounds_.end() ? &found->second : nullptr;
}

const Digest* Agreement::accepted_now(Slot slot) const {
  const Round* round = find(slot);
  return round != nullptr && round->accepted && round->accepted->view == view_ ? &round->accepted->digest : nullptr;
}

void Agreement::accept(Slot slot, Batch batch, std::optional<Evidence> evidence) {
  SHERD_ASSERT(is_open(slot) && accepted_now(slot) == nullptr);
  Round& round = rounds_[slot];
  const Digest digest = batch.digest();
  const Proposal& proposal =
      round.accepted.emplace(Proposal{{view_, slot, std::move(batch)}, digest, std::move(evidence)});
  if (may_vote(slot)) {
    around_.journal.write(Note{static_cast<const Accepted&>(proposal)}, Haste::urgent);
    prepare(proposal);
  }
  advance(slot, round);
}

void Agreement::prepare(const Proposal& proposal) {
  Prepare vote{proposal.view, proposal.slot, proposal.digest};
  vote.signature = around_.endorse(vote.statement(around_.council)).signature;
  around_.declare(vote);
}

template <typename Vote>
bool Agreement::is_news(NodeId from, const Vote& vote, const std::map<NodeId, Vote>& earlier) {
  const auto known = earlier.find(from);
  if (known == earlier.end() || known->second.view < vote.view) return true;
  if (known->second.view == vote.view && known->second.batch != vote.batch) around_.accuse(from, Offence::equivocation);
  return false;
}

void Agreement::take(NodeId from, const Prepare& prepare) {
  if (!may_vote(prepare.slot) || prepare.view < view_) return;
  Round& round = rounds_[prepare.slot];
  if (!is_news(from, prepare, round.prepares)) return;
  // Once the proof is made, no further signature is ever used.
  if (from != around_.self && !round.is_prepared_in(prepare.view) &&
      !around_.council.verify(prepare.statement(around_.council), {from, prepare.signature}))
    return around_.accuse(from, Offence::forgery);
  round.prepares[from] = prepare;
  const Digest* proposed = prepare.view == view_ ? accepted_now(prepare.slot) : nullptr;
  if (from == around_.council.primary_of(view_) && proposed != nullptr && *proposed != prepare.batch)
    around_.accuse(from, Offence::equivocation);
  advance(prepare.slot, round);
}

void Agreement::take(NodeId from, const Commit& commit) {
  if (!is_open(commit.slot)) return;
  Round& round = rounds_[commit.slot];
  if (!is_news(from, commit, round.commits)) return;
  round.commits[from] = commit;
  advance(commit.slot, round);
}

void Agreement::advance(Slot slot, Round& round) {
  if (!round.accepted) return;
  const Proposal& proposal = *round.accepted;
  const size_t quorum = around_.council.quorum();
  if (proposal.view == view_ && may_vote(slot) && !round.is_prepared_in(view_)) {
    std::vector<Endorsement> endorsements;
    for (const auto& [node, vote] : round.prepares) {
      if (vote.view == view_ && vote.batch == proposal.digest && endorsements.size() < quorum)
        endorsements.push_back({node, vote.signature});
    }
    if (endorsements.size() == quorum) {
      round.prepared = {view_, slot, proposal.batch, std::move(endorsements)};
      around_.journal.write(Note{*round.prepared}, Haste::urgent);
      around_.declare(Commit{view_, slot, proposal.digest});
    }
  }
  // Commits count only within one view, though that need not be this node's.
  std::map<View, size_t> commits;
  for (const auto& [node, vote] : round.commits) {
    if (vote.batch == proposal.digest && ++commits[vote.view] == quorum) decide(round, proposal.batch, proposal.digest);
  }
}

void Agreement::take(NodeId from, const Executed& claim) {
  const Slot executed = ledger_.executed();
  if (claim.slot <= executed || claim.slot - executed > around_.council.window()) return;
  Round& round = rounds_[claim.slot];
  const Digest digest = claim.batch.digest();
  round.claims[from] = {digest, claim.coins};
  if (round.decided && digest != round.decided_digest) return around_.accuse(from, Offence::wrong_state);
  const auto alike = std::ranges::count(round.claims, digest, [](const auto& each) { return each.second.batch; });
  if (alike >= around_.council.witnesses()) decide(round, claim.batch, digest);
}

void Agreement::decide(Round& round, const Batch& batch, const Digest& digest) {
  if (round.decided) return;
  round.decided = batch;
  round.decided_digest = digest;
  for (const auto& [node, claim] : round.claims) {
    if (claim.batch != digest) around_.accuse(node, Offence::wrong_state);
  }
}

const Batch* Agreement::decided(Slot slot) const {
  const Round* round = find(slot);
  return round != nullptr && round->decided ? &*round->decided : nullptr;
}

std::optional<Coins> Agreement::told_coins(Slot slot, const CoinNeeds& needs) const {
  const std::map<NodeId, Claim>& claims = find(slot)->claims;
  for (const auto& [node, claim] : claims) {
    const auto alike = std::ranges::count(claims, claim.coins, [](const auto& each) { return each.second.coins; });
    if (alike >= around_.council.witnesses() && needs.are_met_by(claim.coins)) return claim.coins;
  }
  return std::nullopt;
}

std::vector<const Batch*> Agreement::ahead() const {
  std::vector<const Batch*> batches;
  for (auto each = rounds_.upper_bound(ledger_.executed()); each != rounds_.end(); ++each) {
    const Round& round = each->second;
    if (round.decided) {
      batches.push_back(&*round.decided);
    } else if (round.accepted && round.accepted->view == view_) {
      batches.push_back(&round.accepted->batch);
    }
  }
  return batches;
}

Slot Agreement::first_undecided() const {
  for (auto each = rounds_.upper_bound(ledger_.executed()); each != rounds_.end(); ++each) {
    if (!each->second.decided && accepted_now(each->first) != nullptr) return each->first;
  }
  return {};
}

bool Agreement::is_busy() const {
  return std::ranges::any_of(rounds_, [&](const auto& each) {
    const auto& [slot, round] = each;
    return slot > ledger_.executed() ||
           (may_vote(slot) && accepted_now(slot) != nullptr && !round.is_prepared_in(view_));
  });
}

std::vector<Prepared> Agreement::proofs() const {
  std::vector<Prepared> all;
  for (auto each = rounds_.upper_bound(ledger_.stable().slot); each != rounds_.end(); ++each) {
    if (each->second.prepared) all.push_back(*each->second.prepared);
  }
  return all;
}

void Agreement::repeat(NodeId peer, const Pulse& theirs) const {
  const auto vote_of = [](const auto& votes, NodeId node) {
    const auto found = votes.find(node);
    return found != votes.end() ? &found->second : nullptr;
  };
  const auto has_voted = [&](const auto& votes) {
    const auto* vote = vote_of(votes, peer);
    return vote != nullptr && vote->view >= view_;
  };
  for (auto each = rounds_.upper_bound(std::min(theirs.stable, theirs.executed)); each != rounds_.end(); ++each) {
    const auto& [slot, round] = *each;
    const bool is_needed = slot > theirs.executed;
    if (round.decided && is_needed && slot > ledger_.executed()) around_.send(peer, Executed{slot, *round.decided});
    if (const Commit* own = vote_of(round.commits, around_.self); own != nullptr && is_needed) around_.send(peer, *own);
    if (theirs.view != view_ || accepted_now(slot) == nullptr || has_voted(round.commits)) continue;
    if (round.accepted->evidence && !has_voted(round.prepares))
      around_.send(peer, PrePrepare{view_, slot, round.accepted->batch, *round.accepted->evidence});
    if (const Prepare* own = vote_of(round.prepares, around_.self)) around_.send(peer, *own);
  }
}

void Agreement::forget_settled() {
  while (!rounds_.empty()) {
    const Slot first = rounds_.begin()->first;
    if (first > ledger_.stable().slot || is_open(first)) break;
    rounds_.erase(rounds_.begin());
  }
}

void Agreement::write_again() const {
  around_.journal.write(Note{Entered{view_}}, Haste::lazy);
  for (auto each = rounds_.upper_bound(ledger_.stable().slot); each != rounds_.end(); ++each) {
    const Round& round = each->second;
    if (round.accepted) around_.journal.write(Note{static_cast<const Accepted&>(*round.accepted)}, Haste::lazy);
    if (round.prepared) around_.journal.write(Note{*round.prepared}, Haste::lazy);
  }
}

}  // namespace sherd::byzantine
