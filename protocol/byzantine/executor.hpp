// Executes the decided slots in order, once it has their bodies and their coins. It never waits for a share of its own.
#pragma once

#include "protocol/byzantine/agreement.hpp"
#include "protocol/byzantine/coin.hpp"
#include "protocol/byzantine/pool.hpp"

namespace sherd::byzantine {

class Executor {
 public:
  Executor(Surroundings& around, Ledger& ledger, Pool& pool, const Agreement& agreement)
      : around_(around), ledger_(ledger), pool_(pool), agreement_(agreement) {}

  /// A bounded number of slots. True if it executed any.
  bool advance();
  Instant deadline() const { return fetch_at_; }

  void take(NodeId from, CoinShares shares);
  void take(NodeId from, FetchedBody fetched);
  void serve(NodeId peer, const WantBodies& want) const;
  /// Sends the slots that follow those which the peer has executed.
  void repeat(NodeId peer, Slot executed) const;

 private:
  struct Current {
    Slot slot;
    Toss toss;
    std::optional<CoinShares> own_shares;
  };

  struct Wanted {
    Digest body{};
    /// It is of the slot that waits, and not of a later one.
    bool is_next = false;
  };

  bool execute_next();
  bool has_bodies(const Batch& batch);
  void fetch_bodies();
  void take_fetched(const Batch& batch);
  std::optional<Coins> coins_for(Slot slot, const Batch& batch);

  Surroundings& around_;
  Ledger& ledger_;
  Pool& pool_;
  const Agreement& agreement_;

  std::optional<Current> current_;
  std::map<Slot, std::map<NodeId, CoinShares>> early_shares_;

  std::map<Digest, Wanted> wanted_;
  std::map<Digest, Bytes> fetched_;
  size_t fetched_bytes_ = 0;
  Slot blocked_;
  Instant fetch_at_ = never;
  Duration fetch_pause_{};
  NodeId source_;
};

}  // namespace sherd::byzantine
