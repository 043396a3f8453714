#include "sharing/verifiable/blinding.hpp"

#include <algorithm>

namespace sherd::verifiable {

std::vector<Blind> deal_blind(const Vss& vss, uint8_t target, unsigned holders, Randomness& randomness) {
  SHERD_ASSERT(target >= 1 && target <= holders);
  const Pin zero{target};
  Dealt dealt = vss.deal_through({&zero, 1}, holders, randomness);
  std::vector<Blind> blinds;
  blinds.reserve(holders);
  for (const Opening& opening : dealt.openings)
    blinds.push_back({dealt.commitment, dealt.openings[target - 1U], opening});
  explicit_bzero(dealt.openings.data(), dealt.openings.size() * sizeof(Opening));
  return blinds;
}

bool verify_blind(const Vss& vss, uint8_t target, uint8_t x, const Blind& blind) {
  const Claim claims[] = {{blind.commitment, target, blind.at_target}, {blind.commitment, x, blind.opening}};
  return vss.is_zero(blind.at_target) && vss.verify_all(claims);
}

Blinded apply_blinds(const Vss& vss, const Opening& share, std::span<const Blind> blinds) {
  SHERD_ASSERT(!blinds.empty());
  Commitment commitment = blinds.front().commitment;
  Opening mask = blinds.front().opening;
  for (const Blind& blind : blinds.subspan(1)) {
    commitment = vss.add(commitment, blind.commitment);
    mask = vss.add(mask, blind.opening);
  }
  return {std::move(commitment), vss.mask(share, mask)};
}

bool verify_blinded(const Vss& vss, const Commitment& commitment, const From<Blinded>& blinded) {
  const auto& [x, what] = blinded;
  return vss.well_formed(what.mask) && vss.has_plausible_witness(what.masked) &&
         vss.verify(vss.add(commitment, what.mask), x, what.masked.sum);
}

std::optional<Opening> unblind(const Vss& vss, const Commitment& commitment, uint8_t target,
                               std::span<const From<Blinded>> sums) {
  for (auto first = sums.begin(); first != sums.end(); ++first) {
    const auto alike = [&](const From<Blinded>& sum) { return sum.what.mask == first->what.mask; };
    const bool tried = std::any_of(sums.begin(), first, alike);
    if (tried || static_cast<size_t>(std::count_if(first, sums.end(), alike)) <= vss.degree()) continue;
    // A witness is for the secret's polynomial alone, so one that came with another mask is as good.
    std::vector<From<Masked>> ordered;
    for (const bool wanted : {true, false}) {
      for (const From<Blinded>& sum : sums) {
        if (alike(sum) == wanted) ordered.push_back({sum.x, sum.what.masked});
      }
    }
    if (std::optional<Opening> opening = vss.unmask(commitment, Pin{target}, ordered)) return opening;
  }
  return std::nullopt;
}

}  // namespace sherd::verifiable
