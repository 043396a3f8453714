// The rules of agreement and of catching up, each against the lie that it is there for.
#include <algorithm>

#include "tests/unit/byzantine/bench.hpp"

namespace sherd::byzantine {

TEST_CASE_METHOD(Bench, "a new view keeps a batch that just one of its nodes has prepared") {
  passes = [](NodeId, NodeId to, Consensus& message) { return to == b3 || !std::holds_alternative<Prepare>(message); };
  const Batch prepared{{deal(session_of("z"), 1, Begin{})}};
  REQUIRE(replica(b3).ledger().executed() == Slot{});
  running.remove(b1);
  passes = [&](NodeId, NodeId to, Consensus& message) {
    return replica(to).views().view() != View{} || !std::holds_alternative<Prepare>(message);
  };
  // By itself, the next primary would put this one first.
  deal(session_of("a"), 1, Begin{});
  beat(12);
  for (const NodeId node : running) {
    CHECK(replica(node).views().view() == View(1));
    REQUIRE(replica(node).ledger().executed() == Slot(2));
    CHECK(replica(node).ledger().past(Slot(1))->executed.batch.digest() == prepared.digest());
  }
}

TEST_CASE_METHOD(Bench, "a primary that proposes two batches for one slot gets at most one decided") {
  running.remove(b1);
  const Batch first{{deal(session_of("a"), 1, Begin{})}};
  const Batch second{{deal(session_of("b"), 1, Begin{})}};
  for (const auto& [batch, to] : {std::pair(first, NodeSet{b2, b3}), std::pair(second, NodeSet{b4})}) {
    Consensus vote = Prepare{{}, Slot(1), batch.digest()};
    sim::sign_as(council, secrets_of(b1), b1, vote);
    for (const Consensus& message :
         {Consensus(PrePrepare{{}, Slot(1), batch}), vote, {Commit{{}, Slot(1), batch.digest()}}})
      say(b1, to, message);
  }
  CHECK(replica(b2).ledger().executed() == Slot(1));
  CHECK(replica(b4).ledger().executed() == Slot{});
  beat(4);
  for (const NodeId node : running) {
    CHECK(has_session(node, session_of("a")));
    CHECK(!has_session(node, session_of("b")));
  }
}

TEST_CASE_METHOD(Bench, "a new view begins only if every certificate in it holds") {
  enum Flaw { none, forged_prepare, repeated_signer, other_batch, forged_checkpoint, forged_change, repeated_change };
  const Flaw flaw =
      GENERATE(none, forged_prepare, repeated_signer, other_batch, forged_checkpoint, forged_change, repeated_change);
  running = {b4};
  Prepared proof{{}, Slot(1), {{deal(session_of("a"), 1, Begin{})}}};
  for (const NodeId node : {b1, b2, b3})
    proof.endorsements.push_back(endorse(node, Prepare{{}, Slot(1), proof.batch.digest()}.statement(council)));
  if (flaw == forged_prepare) proof.endorsements[2].signature = proof.endorsements[1].signature;
  if (flaw == repeated_signer) proof.endorsements[2] = proof.endorsements[1];
  if (flaw == other_batch) proof.batch = {};

  NewView announcement{View(1), {{View(1)}, {View(1), {}, {proof}}, {View(1)}}};
  if (flaw == forged_checkpoint) {
    const Signature own = endorse(b2, Checkpoint{Slot(32)}.statement(council)).signature;
    announcement.changes[1] = {View(1), {Slot(32), {}, {{b1, own}, {b2, own}, {b3, own}}}};
  }
  for (const NodeId node : {b1, b2, b3}) {
    ViewChange& change = announcement.changes[node.value - 1U];
    change.by = endorse(node, change.statement(council));
  }
  if (flaw == forged_change) announcement.changes[2].by.signature = announcement.changes[0].by.signature;
  if (flaw == repeated_change) announcement.changes[2] = announcement.changes[1];

  say(b2, {b4}, announcement);
  CHECK(replica(b4).views().view() == View(flaw == none ? 1 : 0));
  CHECK(accuses(b4, b2, Offence::forgery) == (flaw != none));
}

TEST_CASE_METHOD(Bench, "a request is ordered only with 2f + 1 attestations, and a bare one only with all") {
  const bool bare = GENERATE(false, true);
  running = bare ? NodeSet{b2, b3, b4} : NodeSet{b2, b3};
  const Header request =
      bare ? deal(session_of("a"), 2, BareWrite{{{{1}, Action::erase, true}}}) : deal(session_of("a"), 1, Begin{});
  const bool attested = GENERATE(false, true);
  Attestation attestation{{request}};
  attestation.by = endorse(b1, attestation.statement(council));
  PrePrepare proposal{{}, Slot(1), {{request}}};
  if (attested) proposal.evidence.attestations.push_back(attestation);
  bool prepared = false;
  passes = [&](NodeId, NodeId, Consensus& message) {
    prepared |= std::holds_alternative<Prepare>(message);
    return true;
  };
  say(b1, running, proposal);
  CHECK(prepared == attested);
  CHECK(accuses(b2, b1, Offence::forgery) == !attested);
}

TEST_CASE_METHOD(Bench, "a primary that leaves out one request is replaced, however many others it orders") {
  const bool censors = GENERATE(false, true);
  running.remove(b1);
  if (censors) deal(session_of("victim"), 1, Begin{});
  // Each crowd waits just long enough to have its evidence sent round.
  std::deque<Batch> crowds;
  Slot slot;
  for (int round = 0; round < 12; ++round) {
    Batch& crowd = crowds.emplace_back();
    while (crowd.requests.size() < requests_per_batch)
      crowd.requests.push_back(
          deal(session_of("crowd" + std::to_string(round), crowd.requests.size() + 1), 1, Begin{}));
    say(b1, running, Pulse{.begun = true});
    beat();
    if (crowds.size() < 3) continue;
    say(b1, running, PrePrepare{{}, ++slot, crowds.front()});
    crowds.pop_front();
  }
  for (const NodeId node : running) {
    CHECK(replica(node).views().view() == View(censors ? 1 : 0));
    CHECK(has_session(node, session_of("victim")) == censors);
  }
}

TEST_CASE_METHOD(Bench, "the body of a header that is spent by its slot is never stored") {
  running = {};
  const FetchedBody genuine = hand_in(session_of("a"), 1, Begin{});
  const Batch first{{header}};
  const Bytes body = encode(Body{0, {}, "a", Read{}});
  const Header made_up{header.owner, 1, Purpose::read, 0, digest_of_body(body.view())};

  running = {b4};
  for (const NodeId node : {b1, b2}) {
    say(node, {b4}, Executed{Slot(1), first});
    say(node, {b4}, Executed{Slot(2), {{made_up}}});
  }
  at(b4).around.now += tuning.heartbeat;
  at(b4).settle();
  const auto asks =
      std::ranges::find_if(mail, [](const auto& each) { return std::holds_alternative<WantBodies>(each.message); });
  REQUIRE(asks != mail.end());
  REQUIRE(std::get<WantBodies>(asks->message).requests == std::vector{genuine.request, made_up.id()});
  say(b1, {b4}, FetchedBody{made_up.id(), body});
  say(b1, {b4}, genuine);
  CHECK(replica(b4).ledger().executed() == Slot(2));
  CHECK(replica(b4).ledger().vault().find(made_up.id()) == nullptr);
}

TEST_CASE_METHOD(HastyBench, "a source of state can add no branch to those that were asked for") {
  running.remove(b4);
  for (uint64_t number = 1; number <= 40; ++number) deal(session_of("a", number), 1, Begin{});
  running.add(b4);
  std::optional<std::pair<NodeId, Branches>> leaves;
  passes = [&](NodeId from, NodeId, Consensus& message) {
    const auto* answer = std::get_if<Branches>(&message);
    if (leaves || answer == nullptr || answer->branches.size() < 2) return true;
    leaves = {from, *answer};
    return false;
  };
  for (int count = 0; count < 20 && !leaves; ++count) beat();
  REQUIRE(leaves);
  auto [source, answer] = *leaves;
  const Branch last = answer.branches.back();

  SECTION("in the answer") {
    answer.branches.push_back(last);
    say(source, {b4}, answer);
    CHECK(accuses(b4, source, Offence::wrong_state));
  }
  SECTION("in place of one") {
    answer.branches.front() = last;
    say(source, {b4}, answer);
    CHECK(accuses(b4, source, Offence::wrong_state));
  }
  SECTION("after an answer that was cut short") {
    const Branches more{answer.ticket + GENERATE(0U, 1U), std::vector(GENERATE(1U, 2U), last)};
    answer.branches.pop_back();
    say(source, {b4}, answer);
    say(source, {b4}, more);
  }
  CHECK(replica(b4).transfers() == 0);
  beat(4);
  CHECK(replica(b4).transfers() == 1);
  CHECK(replica(b4).state().now().digest() == replica(b1).state().now().digest());
}

}  // namespace sherd::byzantine
