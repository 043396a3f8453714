#include "controlplane/byzantine/contributor.hpp"

namespace sherd::byzantine {

bool Contributor::poll() {
  const Council& council = around_.council;
  const Contributions& own = replica_.state().core().contributions[around_.self.value - 1U];
  if (!replica_.ledger().vault().saw_agreed_draw() || own.ready.size() >= contributions_ready) return false;
  if (std::exchange(sequence_, own.last + 1) != own.last + 1) {
    verifiable::Dealt dealt =
        council.pedersen().deal(council.group().field().draw(randomness_), council.size(), randomness_);
    body_ = encode(Body{own.last, {}, "coin", Contribution{dealt.commitment}});
    openings_ = std::move(dealt.openings);
  } else if (around_.now < send_at_) {
    return false;
  }
  send_at_ = around_.now + around_.tuning.election_timeout / 2;
  for (const NodeId node : council.everyone()) {
    Deal deal{{}, sequence_, body_, {.openings = {openings_[node.value - 1U]}}};
    node == around_.self ? take(node, std::move(deal)) : around_.post.send({node}, std::move(deal));
  }
  return true;
}

void Contributor::take(NodeId from, Deal deal) {
  Replica::Receipt receipt = replica_.on_deal({Client::Role::node, around_.council.name_of(from)}, std::move(deal));
  if (receipt.malformed) return around_.accuse(from, Offence::forgery);
  if (!receipt.inspection) return;
  size_t budget = 1;
  if (receipt.inspection->advance(budget) != Inspection::Finding::sound)
    return around_.accuse(from, Offence::wrong_coin_share);
  replica_.store(receipt.inspection->take());
}

}  // namespace sherd::byzantine
