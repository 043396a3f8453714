// Stores a seed as it arrives. Its entries count as chosen, which is true if ACTIVATE names this seed; otherwise the
// shelf is never used. The acceptor that stores them goes on to vote in that epoch, so nothing is read back when it
// begins.
#pragma once

#include "protocol/acceptor.hpp"
#include "protocol/charter.hpp"

namespace sherd {

class Nursery {
 public:
  /// The rings are those of an empty log.
  Nursery(const Charter& draft, LogRings& rings, RecoveredLog recovered);
  Nursery(const Nursery&) = delete;
  Nursery& operator=(const Nursery&) = delete;

  const SeedId& seed() const { return seed_; }
  /// False if they are malformed. What there is no room for is dropped.
  [[nodiscard]] bool take(std::vector<StoredEntry> entries);
  bool poll();
  /// What is left is the reserve, which the new epoch's first entries need.
  bool short_of_space() const { return acceptor_.durable().reserve_bytes.has_value(); }
  /// Durably.
  Slot held() const { return acceptor_.committed(); }
  /// Its writes that still wait stay here, until it is moved to other effects.
  Acceptor hand_over() { return std::move(acceptor_); }

 private:
  SeedId seed_;
  unsigned threshold_;
  Ballot origin_;
  LogRings& rings_;
  Effects effects_;
  Acceptor acceptor_;
};

}  // namespace sherd
