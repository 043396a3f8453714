// What a node has executed: its state, its checkpoints, and the recent slots that peers may still ask for.
//
// Invariants:
//  - It signs a checkpoint only once its journal leads that far, so f + 1 correct nodes can always serve a stable one.
//  - The base is a checkpoint of its own that is not past the stable one. The journal's snapshot is a base, and all
//  that
//    is needed to execute on from there is in the vault and the history.
#pragma once

#include "protocol/byzantine/replay.hpp"
#include "protocol/byzantine/surroundings.hpp"

namespace sherd::byzantine {

struct Past {
  Executed executed;
  std::optional<CoinShares> own_shares;
  std::vector<FetchedBody> bodies;
  size_t bytes = 0;
};

struct Proven {
  Stable stable;
  Snapshot snapshot;
};

class Ledger {
 public:
  /// Executes again what the journal says was executed.
  Ledger(Surroundings& around, Replay& replay);

  const State& state() const { return state_; }
  const Vault& vault() const { return vault_; }
  Slot executed() const { return state_.core().executed; }
  const Stable& stable() const { return stable_; }
  /// The latest stable checkpoint that it has itself, if any.
  const std::optional<Proven>& proven() const { return proven_; }
  /// Each is null if it is no longer in memory.
  const Past* past(Slot slot) const;
  const Bytes* body(const Digest& request) const;
  /// Of all the requests that are not spent.
  bool has_bodies(const Batch& batch) const;
  bool needs(const Header& header) const { return !base_.is_spent(around_.council, header); }
  /// Whether the journal will lead to this state, once all that is written is durable.
  bool is_saved() const { return !unsaved_; }
  bool awaits_stability() const { return !frozen_.empty(); }

  const Deposited& deposit(Deposited deposit);
  /// The next slot, whose bodies are in the vault. Throws Error if a quorum has signed another state for it.
  void execute(Executed slot, std::optional<CoinShares> own_shares);
  bool mend(SharingId id, const Opening& opening);
  /// Ignored unless it is ahead.
  void install(Proven fetched);

  void take(NodeId from, const Checkpoint& vote);
  /// A proof that holds. Ignored unless it is ahead.
  void adopt(Stable stable);
  /// Signs the checkpoints that it now may.
  void vote();
  void repeat_votes(NodeId peer, Slot after) const;

  // For the journal's checkpoints.
  bool can_save() const { return !remains_; }
  bool needs_saving() const { return needs_saving_; }
  void begin_saving();
  bool continue_saving(size_t bytes);

 private:
  struct Frozen {
    Snapshot snapshot;
    Digest digest{};
    bool signed_here = false;
  };
  struct Saving {
    Core core;
    Trie::Cursor cursor;
  };

  void apply(Executed slot, std::optional<CoinShares> own_shares, Audience* audience);
  void freeze();
  void move_base();
  void set_base(Snapshot snapshot);
  void mend_from(const Deposited& late);

  Surroundings& around_;
  Snapshot base_;
  State state_;
  Vault vault_;
  Stable stable_;
  std::optional<Proven> proven_;
  /// Those after the base.
  std::map<Slot, Frozen> frozen_;
  std::map<NodeId, std::map<Slot, Checkpoint>> votes_;
  /// Up to the last executed.
  std::deque<Past> history_;
  size_t history_bytes_ = 0;
  /// Since the base.
  std::deque<Mended> mended_;

  /// What could be read of a damaged snapshot. The journal is not rewritten until its shares have had their chance.
  std::optional<Snapshot> remains_;
  bool needs_saving_ = false;
  bool unsaved_ = false;
  std::optional<Saving> saving_;
};

}  // namespace sherd::byzantine
