#include "client/dealer/byzantine/parcel.hpp"

#include "sharing/wipe.hpp"

namespace sherd::dealer {
namespace {

using namespace byzantine;

Bytes encrypt(const Manuscript& manuscript, const verifiable::Exponent& key) {
  Buffer bytes;
  bytes.append(manuscript.bodies.bytes.view());
  uint32_t offset = 0;
  for (const Step& step : manuscript.steps) {
    if (step.body_bytes != 0) apply_keystream(key, offset, bytes.span().subspan(offset, step.body_bytes));
    offset += step.body_bytes;
  }
  return Bytes(std::move(bytes));
}

}  // namespace

Shares Parcel::shares_for(NodeId node) const {
  Shares own = shares.empty() ? Shares{} : shares[node.value - 1U];
  if (bodies) own.bare.bodies = bodies->share_for(x_of(node));
  return own;
}

Manuscript::Manuscript(Draft draft) : steps(std::move(draft.steps)), integers(std::move(draft.secrets)) {
  SHERD_ASSERT(!draft.circuit);
  size_t read = 0;
  size_t kept = 0;
  for (Step& step : steps) {
    const size_t start = std::exchange(read, read + step.body_bytes);
    if (!keeps_body(step)) step.body_bytes = 0;
    if (step.body_bytes != 0 && kept != start) {
      std::memmove(draft.bodies.data() + kept, draft.bodies.data() + start, step.body_bytes);
    }
    kept += step.body_bytes;
  }
  draft.bodies.resize(kept);
  bodies = {Bytes(std::move(draft.bodies))};
}

Parcel pack_bare(const Manuscript& manuscript, const Council& council, CoefficientSource coefficients,
                 Randomness& randomness) {
  Parcel parcel{BareWrite{manuscript.steps}};
  if (!manuscript.bodies.bytes.empty()) {
    parcel.bodies = Dealing::fresh(Scheme::shamir, council.witnesses(), manuscript.bodies, coefficients, randomness);
  }
  std::vector<uint8_t> xs;
  for (const NodeId node : council.everyone()) xs.push_back(x_of(node));
  for (std::vector<Element>& own : deal_elements(manuscript.integers, council.witnesses(), xs, randomness)) {
    parcel.shares.push_back({.bare = {.elements = std::move(own)}});
  }
  return parcel;
}

Parcel pack_committed(const Manuscript& manuscript, const Council& council, const verifiable::PrfKey& prf,
                      Randomness& randomness) {
  Write write{manuscript.steps};
  std::vector<Shares> shares(council.size());
  if (!manuscript.bodies.bytes.empty()) {
    Wiped<verifiable::Exponent> key;
    key.value = council.keys().vss().field().draw(randomness);
    write.ciphertext = encrypt(manuscript, key.value);
    verifiable::Shared shared = council.keys().share(key.value, prf, randomness);
    write.key = std::move(shared.transcript);
    for (size_t seat = 0; seat < shares.size(); ++seat) shares[seat].key = std::move(shared.holdings[seat]);
  }
  const verifiable::Vss& pedersen = council.pedersen();
  for (const Element& integer : manuscript.integers) {
    verifiable::Dealt dealt = pedersen.deal(pedersen.field().from_element(integer), council.size(), randomness);
    write.integers.push_back(std::move(dealt.commitment));
    for (size_t seat = 0; seat < shares.size(); ++seat) shares[seat].openings.push_back(dealt.openings[seat]);
  }
  return {std::move(write), std::move(shares)};
}

}  // namespace sherd::dealer
