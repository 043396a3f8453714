// The lies of a primary, and of the backups that vote with it.
#include "tests/simulator/byzantine/cabal.hpp"

namespace sherd::byzantine::simulated {

bool Cabal::twist(const Word& word, Attestation&) {
  // A request then has its certificate on some nodes only, which must not depose a correct primary for good.
  return word.to == favourite_ || !tell(Lie::selective_attestation);
}

Survey Cabal::false_survey(NodeId liar) const {
  Survey survey{Version(1'000'000), Version(1'000'000), {sessions_.begin(), sessions_.end()}};
  survey.silent.resize(std::min(survey.silent.size(), sessions_per_survey));
  survey.by = endorse(liar, survey.statement(council_));
  return survey;
}

bool Cabal::twist(const Word& word, Survey& survey) {
  if (tell(Lie::false_survey)) survey = random_.chance(0.7) ? false_survey(word.from.self()) : Survey{};
  return true;
}

void Cabal::add_uncertified(PrePrepare& proposal) {
  Attestation attestation{{attested_.back()}};
  // Nobody has dealt this one.
  if (random_.chance(0.7)) ++attestation.headers[0].sequence;
  for (const Endorsement& endorsement : fake_quorum(attestation.statement(council_))) {
    attestation.by = endorsement;
    proposal.evidence.attestations.push_back(attestation);
  }
  proposal.batch.requests.push_back(attestation.headers[0]);
}

void Cabal::add_false_tidying(PrePrepare& proposal) {
  Survey survey = false_survey(*plan_.liars.begin());
  proposal.batch.tidying = {survey.bare_through, survey.committed_through, survey.silent};
  if (random_.chance(0.3)) return;
  proposal.evidence.surveys.clear();
  for (const Endorsement& endorsement : fake_quorum(survey.statement(council_))) {
    survey.by = endorsement;
    proposal.evidence.surveys.push_back(survey);
  }
}

Cabal::Fork Cabal::make_fork(const PrePrepare& truth) {
  Fork fork{truth, truth, fleet_.correct};
  std::vector<Header>& requests = fork.lie.batch.requests;
  const auto is_censored = [](const Header& header) { return header.owner.client.name == "a"; };
  if (tell(Lie::equivocation, 0.5)) {
    fork.deceived = some_of(fleet_.correct, 1 + random_.below(fleet_.correct.size() - 1), random_);
    if (requests.size() > 1 && random_.chance(0.5)) {
      std::ranges::reverse(requests);
    } else {
      fork.lie.batch = {};
      fork.lie.evidence = {};
    }
  } else if (std::ranges::any_of(requests, is_censored) && tell(Lie::censorship)) {
    std::erase_if(requests, is_censored);
  } else if (truth.batch.tidying && tell(Lie::untidiness)) {
    fork.lie.batch.tidying.reset();
    fork.lie.evidence.surveys.clear();
  } else if (!attested_.empty() && tell(Lie::uncertified, 0.3)) {
    add_uncertified(fork.lie);
  } else if (tell(Lie::false_tidying, 0.3)) {
    add_false_tidying(fork.lie);
  } else if (!proposals_.empty() && tell(Lie::replay)) {
    const PrePrepare& old = proposals_[random_.below(proposals_.size())];
    requests.insert(random_.chance(0.5) ? requests.begin() : requests.end(), old.batch.requests.begin(),
                    old.batch.requests.end());
    std::ranges::copy(old.evidence.attestations, std::back_inserter(fork.lie.evidence.attestations));
  } else {
    fork.deceived = {};
  }
  if (!fork.deceived.empty())
    fleet_.narrate("the primary lies to {} about slot {}", fork.deceived.size(), truth.slot.value);
  return fork;
}

void Cabal::back(NodeId to, const PrePrepare& proposal) {
  const Digest batch = proposal.batch.digest();
  chorus(to, [&](NodeId) { return Prepare{proposal.view, proposal.slot, batch}; });
  chorus(to, [&](NodeId) { return Commit{proposal.view, proposal.slot, batch}; });
}

bool Cabal::twist(const Word& word, PrePrepare& proposal) {
  if (tell(Lie::silence) || (shunned_.contains(word.to) && tell(Lie::starvation))) return false;
  auto found = forks_.find({proposal.view, proposal.slot});
  if (found == forks_.end()) found = forks_.emplace(std::pair(proposal.view, proposal.slot), make_fork(proposal)).first;
  const Fork& fork = found->second;
  if (fork.deceived.empty()) return true;
  if (fork.deceived.contains(word.to)) proposal = fork.lie;
  send(word, proposal);
  back(word.to, proposal);
  return false;
}

bool Cabal::twist_vote(const Word& word, View view, Slot slot, Digest& batch) {
  if (word.to != favourite_ && tell(Lie::withheld_vote)) return false;
  const auto fork = forks_.find({view, slot});
  if (fork != forks_.end() && !fork->second.deceived.empty()) return false;
  if (tell(Lie::double_vote, 0.5)) {
    if (random_.chance(0.5)) chorus(word.to, [&](NodeId) { return Prepare{view, slot, batch}; });
    batch = Batch{}.digest();
  }
  return true;
}

bool Cabal::twist(const Word& word, Prepare& prepare) {
  return twist_vote(word, prepare.view, prepare.slot, prepare.batch);
}

bool Cabal::twist(const Word& word, Commit& commit) { return twist_vote(word, commit.view, commit.slot, commit.batch); }

/// The heartbeat is also the cue for the lies that answer nothing.
bool Cabal::twist(const Word& word, Pulse& pulse) {
  // A node that has just started may have forgotten which it voted for.
  if (!forks_.empty() && tell(Lie::equivocation, 0.5)) {
    PrePrepare other = forks_.rbegin()->second.truth;
    if (random_.chance(0.7)) other = {other.view, other.slot};
    send(word, other);
    back(word.to, other);
  }
  if (tell(Lie::false_executed, 0.3)) {
    for (int times = 0; times < 2; ++times) chorus(word.to, [&](NodeId) { return Executed{pulse.executed + 1}; });
  }
  if (tell(Lie::false_survey, 0.1)) send(word, false_survey(word.from.self()));
  if (tell(Lie::false_stable, 0.1)) {
    Stable stable{pulse.executed + plan_.checkpoint_slots};
    stable.endorsements = fake_quorum(Checkpoint{stable.slot}.statement(council_));
    send(word, stable);
  }
  if (tell(Lie::uncertified, 0.1) && !attested_.empty()) {
    PrePrepare usurped{pulse.view, pulse.executed + 1};
    add_uncertified(usurped);
    send(word, usurped.evidence);
    send(word, usurped);
  }
  if (plan_.has(Lie::curiosity) && fleet_.now() >= pry_at_) pry(word.from);
  if (tell(Lie::false_pulse)) {
    const auto leap = pick<uint64_t>(random_, {1, 1, 2, 1000, UINT64_MAX / 2});
    pulse.wish = pulse.view + leap;
    if (random_.chance(0.5)) pulse.view = pulse.wish;
    if (random_.chance(0.5)) pulse.stable = pulse.executed = random_.chance(0.3) ? Slot{} : pulse.executed + leap;
    pulse.stalled = random_.chance(0.1);
  }
  return true;
}

}  // namespace sherd::byzantine::simulated
