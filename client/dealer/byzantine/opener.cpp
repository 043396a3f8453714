#include "client/dealer/byzantine/opener.hpp"

#include <algorithm>

#include "sharing/verifiable/polynomial.hpp"

namespace sherd::dealer {
namespace {

using namespace verifiable;

constexpr size_t keys_per_generation = 4096;
constexpr size_t most_sets_of_weights = 128;

}  // namespace

Opener::Values Opener::open(const Vss& vss, const Commitment& commitment, Shares shares, NodeSet& forgers) {
  if (shares.size() < council_.witnesses()) return nullptr;
  if (Values values = by_agreement(vss.field(), shares)) return values;
  std::vector<From<Opening>> verified;
  for (const From<Opening>& share : shares) {
    if (!vss.verify(commitment, share.x, share.what)) {
      forgers.add(NodeId(share.x));
      continue;
    }
    verified.push_back(share);
    if (verified.size() == council_.witnesses()) return through(vss.field(), verified);
  }
  return nullptr;
}

/// A correct node holds only shares that it has verified. So if 2f + 1 lie on one polynomial, f + 1 of them verify.
Opener::Values Opener::by_agreement(const Field& field, Shares shares) {
  const auto well_formed = [&](const From<Opening>& share) { return field.well_formed(share.what.value); };
  if (shares.size() < council_.quorum() || !std::ranges::all_of(shares, well_formed)) return nullptr;
  Values values = through(field, shares);
  const auto lies_on_it = [&](const From<Opening>& share) { return (*values)[share.x] == share.what.value; };
  return std::cmp_less(std::ranges::count_if(shares, lies_on_it), council_.quorum()) ? nullptr : values;
}

/// The first f + 1.
Opener::Values Opener::through(const Field& field, Shares shares) {
  const std::vector<uint8_t> points = first_points(shares, council_.witnesses());
  auto& known = weights_[&field];
  if (known.size() == most_sets_of_weights && !known.contains(points)) known.clear();
  Weights& weights = known[points];
  while (weights.size() <= council_.size())
    weights.push_back(weights_at(field, points, static_cast<uint8_t>(weights.size())));

  std::vector<Exponent> values(weights.size());
  for (size_t x = 0; x < values.size(); ++x) {
    for (size_t index = 0; index < points.size(); ++index) {
      values[x] = field.add(values[x], field.multiply(weights[x][index], shares[index].what.value));
    }
  }
  return std::make_shared<const std::vector<Exponent>>(std::move(values));
}

Opener::Values Opener::recall_key(const Commitment& commitment) {
  const std::string name(text_of(commitment.bytes.view()));
  if (const auto found = recent_keys_.find(name); found != recent_keys_.end()) return found->second;
  const auto found = older_keys_.find(name);
  if (found == older_keys_.end()) return nullptr;
  Values values = found->second;
  remember_key(commitment, values);
  return values;
}

void Opener::remember_key(const Commitment& commitment, Values values) {
  if (recent_keys_.size() == keys_per_generation) older_keys_ = std::exchange(recent_keys_, {});
  recent_keys_.emplace(text_of(commitment.bytes.view()), std::move(values));
}

}  // namespace sherd::dealer
