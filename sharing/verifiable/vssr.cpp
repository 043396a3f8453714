#include "sharing/verifiable/vssr.hpp"

#include <sodium/utils.h>

#include <algorithm>
#include <mutex>

#include "base/limits.hpp"
#include "sharing/verifiable/hasher.hpp"
#include "sharing/verifiable/signatures.hpp"

namespace sherd::verifiable {
namespace {

constexpr size_t groups = 4;

std::array<uint8_t, 33> prf_input(const Transcript& transcript, uint8_t x) {
  std::array<uint8_t, 33> input;
  std::ranges::copy(transcript.nonce, input.begin());
  input.back() = x;
  return input;
}

/// Where the PRF puts the mask of the holder at x. It wipes the output.
Pin pin_from(const Field& field, uint8_t x, PrfOutput&& output) {
  const Pin pin{x, field.from_random(WideHasher("mask value").add(output).finish()),
                field.from_random(WideHasher("mask blinding").add(output).finish())};
  explicit_bzero(output.data(), output.size());
  return pin;
}

void wipe(std::vector<Opening>& openings) { explicit_bzero(openings.data(), openings.size() * sizeof(Opening)); }

}  // namespace

/// Digests of the latest PRF keys that verified, each with its x and share. A dealer sends the same ones every time.
struct Vssr::KnownKeys {
  bool has(const Digest& digest) {
    const std::lock_guard lock(mutex);
    return std::any_of(digests.begin(), digests.begin() + std::min(added, digests.size()), [&](const Digest& known) {
      return sodium_memcmp(known.data(), digest.data(), digest.size()) == 0;
    });
  }
  /// It displaces the oldest.
  void add(const Digest& digest) {
    const std::lock_guard lock(mutex);
    digests[added++ % digests.size()] = digest;
  }

  std::mutex mutex;
  std::array<Digest, 32> digests{};
  size_t added = 0;
};

Vssr::Vssr(const Vss& vss, const Group& group) : vss_(vss), group_(group), known_keys_(std::make_shared<KnownKeys>()) {
  SHERD_ASSERT(vss.degree() >= 1 && holders() <= limits::voters);
}

size_t Vssr::group_of(uint8_t x) const {
  SHERD_ASSERT(x >= 1 && x <= holders());
  return (x - 1U) / vss_.degree();
}

PrfKey Vssr::make_key(Randomness& randomness) const {
  return deal_prf_key(group_, vss_.degree() + 1, holders(), randomness);
}

Shared Vssr::share(const Exponent& secret, const PrfKey& key, Randomness& randomness) const {
  SHERD_ASSERT(key.shares.size() == holders() && key.published.coefficients.size() == vss_.degree() + 1);
  Dealt dealt = vss_.deal(secret, holders(), randomness);
  Shared shared{{.commitment = std::move(dealt.commitment), .prf = key.published}};
  Transcript& transcript = shared.transcript;
  randomness.fill(transcript.nonce);
  shared.holdings.reserve(holders());
  for (size_t index = 0; index < holders(); ++index)
    shared.holdings.push_back({dealt.openings[index], Means{std::vector<Opening>(groups), key.shares[index]}});
  wipe(dealt.openings);

  uint8_t x = 1;
  for (size_t group = 0; group < groups; ++group) {
    Wiped<std::array<Pin, limits::voters>> pins;
    size_t members = 0;
    for (; x <= holders() && group_of(x) == group; ++x)
      pins.value[members++] = pin_from(vss_.field(), x, evaluate_prf(group_, key.secret, prf_input(transcript, x)));
    Dealt mask = vss_.deal_through({pins.value.data(), members}, holders(), randomness);
    transcript.masks.push_back(std::move(mask.commitment));
    for (size_t index = 0; index < holders(); ++index)
      shared.holdings[index].means->masks[group] = mask.openings[index];
    wipe(mask.openings);
  }
  return shared;
}

bool Vssr::verify_prf_share(const PrfPublic& published, uint8_t x, const Exponent& share) const {
  if (published.coefficients.size() != vss_.degree() + 1 || !group_.field().well_formed(share)) return false;
  Hasher<sizeof(Digest)> hasher("known prf key");
  for (const Point& coefficient : published.coefficients) hasher.add(coefficient);
  const Digest digest = hasher.add(x).add(share).finish();
  if (known_keys_->has(digest)) return true;
  if (group_.evaluate(published.coefficients, x) != group_.base_times(share)) return false;
  known_keys_->add(digest);
  return true;
}

bool Vssr::verify(const Transcript& transcript, uint8_t x, const Holding& holding) const {
  if (x < 1 || x > holders() || !holding.means) return false;
  const Means& means = *holding.means;
  if (transcript.masks.size() != groups || means.masks.size() != groups) return false;
  std::vector<Claim> claims{{transcript.commitment, x, holding.opening}};
  for (size_t group = 0; group < groups; ++group) claims.push_back({transcript.masks[group], x, means.masks[group]});
  return verify_prf_share(transcript.prf, x, means.prf_share) && vss_.verify_all(claims);
}

Contribution Vssr::contribute(const Transcript& transcript, const Holding& holding, uint8_t target) const {
  SHERD_ASSERT(holding.means && holding.means->masks.size() == groups);
  return {vss_.mask(holding.opening, holding.means->masks[group_of(target)]),
          contribute_to_prf(group_, holding.means->prf_share, prf_input(transcript, target))};
}

bool Vssr::verify_contribution(const Transcript& transcript, uint8_t target,
                               const From<Contribution>& contribution) const {
  SHERD_ASSERT(transcript.masks.size() == groups);
  const auto& [x, what] = contribution;
  return x >= 1 && x <= holders() && vss_.has_plausible_witness(what.masked) &&
         vss_.verify(vss_.add(transcript.commitment, transcript.masks[group_of(target)]), x, what.masked.sum) &&
         verify_prf_part(group_, holder_key(group_, transcript.prf, x), prf_input(transcript, target), what.part);
}

std::optional<Opening> Vssr::recover(const Transcript& transcript, uint8_t target,
                                     std::span<const From<Contribution>> contributions) const {
  if (contributions.size() <= vss_.degree()) return std::nullopt;
  std::vector<From<PrfPart>> parts;
  std::vector<From<Masked>> sums;
  for (const auto& [x, what] : contributions) {
    if (parts.size() <= vss_.degree()) parts.push_back({x, what.part});
    sums.push_back({x, what.masked});
  }
  Wiped<Pin> mask;
  mask.value = pin_from(vss_.field(), target, combine_prf(group_, prf_input(transcript, target), parts));
  return vss_.unmask(transcript.commitment, mask.value, sums);
}

}  // namespace sherd::verifiable
