#include "protocol/byzantine/coin.hpp"

namespace sherd::byzantine {

Toss::Toss(const Council& council, const State& state, const Batch& batch)
    : council_(council), slot_(state.core().executed + 1), needs_(state.needs_of(batch)) {
  // A council has one epoch, so its id stands for both the cluster and that.
  if (needs_.any()) input_ = council.statement("coin", slot_, batch.digest());
  for (const SharingId id : needs_.contributions) {
    const Sharing& sharing = *state.now().sharing(id);
    contributions_.push_back(
        {sharing.transcript.commitment, sharing.share ? std::optional(sharing.share->opening) : std::nullopt});
  }
}

CoinShares Toss::own_shares(const Secrets& secrets) const {
  CoinShares shares{slot_};
  if (needs_.threshold) shares.part = verifiable::contribute_to_prf(council_.group(), secrets.coin, input_);
  for (const Contributed& each : contributions_) shares.openings.push_back(each.own);
  return shares;
}

bool Toss::take(NodeId from, const CoinShares& shares) {
  if (heard_.contains(from)) return true;
  heard_.add(from);
  if (shares.part.has_value() != needs_.threshold || shares.openings.size() != contributions_.size()) return false;
  if (shares.part && parts_.size() < council_.quorum()) {
    if (!verify_prf_part(council_.group(), council_.coin_key(from), input_, *shares.part)) return false;
    parts_.push_back({x_of(from), *shares.part});
  }
  for (size_t index = 0; index < contributions_.size(); ++index) {
    Contributed& each = contributions_[index];
    const std::optional<Opening>& opening = shares.openings[index];
    if (!opening || each.openings.size() == council_.witnesses()) continue;
    if (!council_.pedersen().verify(each.commitment, x_of(from), *opening)) return false;
    each.openings.push_back({x_of(from), *opening});
  }
  return true;
}

std::optional<Coins> Toss::coins() const {
  if (needs_.threshold && parts_.size() < council_.quorum()) return std::nullopt;
  for (const Contributed& each : contributions_) {
    if (each.openings.size() < council_.witnesses()) return std::nullopt;
  }
  Coins coins;
  if (needs_.threshold) coins.threshold = digest_of("threshold coin", combine_prf(council_.group(), input_, parts_));
  if (contributions_.empty()) return coins;
  std::vector<verifiable::Exponent> secrets;
  secrets.reserve(contributions_.size());
  for (const Contributed& each : contributions_) secrets.push_back(council_.pedersen().reconstruct(each.openings));
  coins.agreed = council_.statement("agreed coin", input_, secrets);
  return coins;
}

}  // namespace sherd::byzantine
