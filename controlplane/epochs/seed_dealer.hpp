// Turns the changes of a snapshot into the first entries of a log that has not begun, each with a fresh polynomial.
#pragma once

#include <vector>

#include "protocol/cluster.hpp"
#include "protocol/plane_messages.hpp"

namespace sherd {

class SeedDealer {
 public:
  /// The cluster must outlive it.
  SeedDealer(const Cluster& cluster, const Milestone& base, CoefficientSource coefficients, Randomness& randomness)
      : cluster_(cluster), base_(base), reached_(base), coefficients_(coefficients), randomness_(randomness) {}

  std::vector<DealtEntry> deal(const Plaintext& change);
  /// The manifest. Whoever replays the log has no whole state before it.
  DealtEntry finish();

  static StoredEntry share_of(const DealtEntry& entry, const Member& voter);

 private:
  DealtEntry chained(DealtEntry entry);

  const Cluster& cluster_;
  Milestone base_;
  Milestone reached_;
  CoefficientSource coefficients_;
  Randomness& randomness_;
};

}  // namespace sherd
