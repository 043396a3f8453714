// Finds the polynomial behind a commitment, from shares of which f may be false. Once it is known, any other share can
// be checked with no arithmetic on a curve.
#pragma once

#include <map>
#include <unordered_map>

#include "protocol/byzantine/council.hpp"

namespace sherd::dealer {

class Opener {
 public:
  /// A polynomial's value at each x, from the secret at zero to the last seat. Null while it is not known.
  using Values = std::shared_ptr<const std::vector<verifiable::Exponent>>;
  using Shares = std::span<const verifiable::From<verifiable::Opening>>;

  explicit Opener(const byzantine::Council& council) : council_(council) {}

  /// The shares have distinct x, and may be anything. Those that are found not to verify are added to `forgers`.
  Values open(const verifiable::Vss& vss, const verifiable::Commitment& commitment, Shares shares, NodeSet& forgers);

  /// One key serves all the records of a batch, so the latest few thousand are kept.
  Values recall_key(const verifiable::Commitment& commitment);
  void remember_key(const verifiable::Commitment& commitment, Values values);

 private:
  /// For each x, those that give its value from the values at some f + 1 points.
  using Weights = std::vector<std::vector<verifiable::Exponent>>;

  Values through(const verifiable::Field& field, Shares shares);
  Values by_agreement(const verifiable::Field& field, Shares shares);

  const byzantine::Council& council_;
  /// Only for look-ups: the order of the first is that of addresses.
  std::map<const verifiable::Field*, std::map<std::vector<uint8_t>, Weights>> weights_;
  std::unordered_map<std::string, Values> recent_keys_;
  std::unordered_map<std::string, Values> older_keys_;
};

}  // namespace sherd::dealer
