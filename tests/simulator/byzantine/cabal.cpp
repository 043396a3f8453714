#include "tests/simulator/byzantine/cabal.hpp"

#include "base/overloaded.hpp"
#include "tests/sim/toy_suite.hpp"
#include "tests/simulator/byzantine/garbage.hpp"

namespace sherd::byzantine::simulated {

Cabal::Cabal(Fleet& fleet)
    : fleet_(fleet),
      plan_(fleet.plan),
      council_(*fleet.council),
      random_(fleet.random),
      shunned_(some_of(fleet.correct, council_.faults(), random_)),
      favourite_(one_of(fleet.correct - shunned_, random_)) {}

bool Cabal::tell(Lie lie, SeededRandomness& dice, double share) {
  if (!plan_.has(lie) || !dice.chance(share * plan_.zeal)) return false;
  fleet_.record.count(lie);
  return true;
}

void Cabal::send(const Word& word, const PeerMessage& message) { word.from.mask->send(word.to.value, encode(message)); }

void Cabal::send(Machine& liar, HostId dealer, const ToDealer& message) { liar.mask->send(dealer, encode(message)); }

void Cabal::chorus(NodeId to, const std::function<Consensus(NodeId)>& compose) {
  for (Machine& machine : fleet_.machines) {
    if (!machine.lies || !machine.running()) continue;
    Consensus message = compose(machine.self());
    sign(machine.self(), message);
    send({machine, to}, message);
  }
}

Endorsement Cabal::endorse(NodeId liar, const Digest& statement) const {
  SHERD_ASSERT(plan_.liars.contains(liar));
  return {liar, council_.sign(fleet_.secrets(liar), statement)};
}

std::vector<Endorsement> Cabal::fake_quorum(const Digest& statement) {
  std::vector<Endorsement> endorsements;
  for (const NodeId liar : plan_.liars) endorsements.push_back(endorse(liar, statement));
  enum Filling : uint8_t { none, repeats, borrowed_names };
  const Filling filling = pick(random_, {none, repeats, borrowed_names});
  for (const NodeId node : fleet_.correct) {
    if (filling == none || endorsements.size() == council_.quorum()) break;
    endorsements.push_back({filling == repeats ? endorsements[0].node : node, endorsements[0].signature});
  }
  return endorsements;
}

void Cabal::sign(NodeId liar, Consensus& message) const {
  SHERD_ASSERT(plan_.liars.contains(liar));
  sim::sign_as(council_, fleet_.secrets(liar), liar, message);
}

/// It stays well formed in every field here, bar a chance too small to meet.
void Cabal::spoil(verifiable::Exponent& exponent) const { exponent[0] ^= 1; }

void Cabal::babble(const Word& word, const PeerMessage& model) {
  PeerMessage message = model;
  scramble(message, random_);
  if (auto* consensus = std::get_if<Consensus>(&message); consensus != nullptr && random_.chance(0.8))
    sign(word.from.self(), *consensus);
  send(word, message);
}

void Cabal::overhear(const PeerMessage& message) {
  const auto* consensus = std::get_if<Consensus>(&message);
  if (consensus == nullptr) return;
  std::visit(Overloaded{
                 [&](const Attestation& attestation) {
                   for (const Header& header : attestation.headers) {
                     if (header.owner.client.role != Client::Role::node) sessions_.insert(header.owner);
                     if (attested_.empty() || attested_.back() != header) attested_.push_back(header);
                   }
                 },
                 [&](const PrePrepare& proposal) {
                   if (plan_.has(Lie::replay) && !proposal.batch.requests.empty()) proposals_.push_back(proposal);
                 },
                 [&](const ViewChange& change) { changes_.push_back(change); },
                 [](const auto&) {},
             },
             *consensus);
}

void Cabal::intercept(Machine& liar, HostId to, const Bytes& message) {
  if (!Fleet::is_client(to) && fleet_.machine(to).lies) return liar.mask->send(to, message);
  if (tell(Lie::muteness)) return;
  if (Fleet::is_client(to)) {
    ToDealer said = decode<ToDealer>(message).value();
    std::visit([&](auto& each) { twist(liar, to, each); }, said);
    if (tell(Lie::garbage, 0.3)) scramble(said, random_);
    return send(liar, to, said);
  }
  const Word word{liar, NodeId(to)};
  PeerMessage said = decode<PeerMessage>(message).value();
  if (word.to == favourite_) overhear(said);
  if (tell(Lie::garbage, 0.3)) babble(word, said);
  const auto twist_any = [&](auto& each) { return twist(word, each); };
  const bool kept = std::visit(Overloaded{
                                   [&](Consensus& consensus) {
                                     if (!std::visit(twist_any, consensus)) return false;
                                     if (encode(said) != message) sign(liar.self(), consensus);
                                     return true;
                                   },
                                   [&](Mending& mending) { return std::visit(twist_any, mending); },
                                   [&](Deal& contribution) { return twist(word, contribution); },
                               },
                               said);
  if (kept) send(word, said);
}

}  // namespace sherd::byzantine::simulated
