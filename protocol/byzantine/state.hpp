// What the ordered batches add up to. All but the shares is decided by them alone, so it is the same on every correct
// node, and executing never waits for a share.
#pragma once

#include <set>

#include "protocol/byzantine/vault.hpp"

namespace sherd::byzantine {

/// The contributions that a node may have ready.
inline constexpr size_t contributions_ready = 4;

/// Whoever passes outcomes on to the dealers.
class Audience {
 public:
  virtual ~Audience() = default;
  virtual bool attends(const SessionKey& session) const = 0;
  virtual void conclude(const SessionKey& session, Outcome outcome) = 0;
};

struct CoinNeeds {
  bool threshold = false;
  /// Those that the agreed coin opens, of f + 1 nodes. None if it is not needed, or too few are ready.
  std::vector<SharingId> contributions;

  bool any() const { return threshold || !contributions.empty(); }
  bool are_met_by(const Coins& coins) const {
    return coins.threshold.has_value() == threshold && coins.agreed.has_value() == !contributions.empty();
  }
};

class State {
 public:
  /// It takes a time in proportion to the snapshot's size.
  State(const Council& council, Snapshot snapshot);

  const Snapshot& now() const { return now_; }
  const Core& core() const { return now_.core; }
  std::optional<uint64_t> next_of(const SessionKey& owner) const { return now_.next_of(*council_, owner); }
  bool is_spent(const Header& header) const { return now_.is_spent(*council_, header); }
  /// Whether it would take effect in the next slot.
  bool admits(const Header& header) const;
  /// The same, but for contributions, which it is for the primary to order and to spare.
  bool is_in_turn(const Header& header) const;
  /// Whether f + 1 nodes have each more than so many contributions ready.
  bool has_contributions(size_t beyond = 0) const;
  bool is_changed_by(const Tidying& tidying) const;
  CoinNeeds needs_of(const Batch& batch) const;

  /// The next slot. The vault has the body of each request that is not spent. True if a checkpoint is due.
  bool execute(const Batch& batch, const Vault& vault, const Coins& coins, Audience* audience);
  /// Takes a verified share only if it is lacking, and says whether it did.
  bool mend(SharingId id, verifiable::Holding share);

  /// Keys and integers of which this node has no share.
  const std::set<SharingId>& lacking() const { return lacking_; }
  /// It has its shares of all committed terms up to here.
  Version committed_through() const;
  bool has_loose_terms() const { return spare_bare_terms_ != 0 || !loose_committed_.empty(); }
  /// Those beyond what each integer may keep.
  size_t spare_bare_terms() const { return spare_bare_terms_; }
  const std::set<SessionKey>& sessions() const { return sessions_; }
  size_t sessions_of(const Client& client) const;
  size_t records() const { return records_; }
  size_t weight() const { return weight_; }
  /// It does not count against the memory limit, or a full store could not be read.
  size_t weight_of_sessions() const { return weight_of_sessions_; }
  /// Bare shares that it lacks, which only a lost disk can bring about.
  size_t lost() const { return lost_; }

 private:
  enum class Count : bool { out, in };
  /// A write as it is executed.
  struct Writing {
    const Deposited& request;
    KeyspaceId keyspace;
    /// Null for a BareWrite.
    const Write* committed = nullptr;
    SharingId key;
    uint32_t body_offset = 0;
    uint32_t element_offset = 0;
  };

  Verdict carry_out(const Deposited& request, const Coins& coins, size_t index);
  Verdict decree(const Client& client, const Decree& decree);
  void record_verdict(const Deposited& request, const Verdict& verdict);
  void use_up(const std::vector<SharingId>& contributions);

  // Each keeps the indices in step.
  void count(const Entry& entry, Count way);
  void put(Entry entry);
  void remove(const Path& path);
  void release_sharings_of(const Entry& gone);
  SharingId make_sharing(Sharing sharing);
  void change_users(SharingId id, int by);

  // In state_writes.cpp.
  std::vector<Result> write(Writing writing, std::span<const Step> steps, uint8_t rights);
  Result judge(const Writing& writing, std::span<const Step> steps, uint8_t rights) const;
  void take_step(Writing& writing, const Step& step);
  Record string_of(Writing& writing, const Step& step);
  void append_term(const Writing& writing, const Path& path);
  void tidy(const Tidying& tidying, Audience* audience);
  void note_loose_bare(const Path& path);
  bool is_loose_bare(const Path& path) const;
  void fold_loose_bare(const Path& path);
  void fold_bare(std::vector<BareTerm>& terms);
  void fold_committed(const Path& path, Version through);

  const Council* council_;
  Snapshot now_;

  size_t records_ = 0;
  size_t weight_ = 0;
  size_t weight_of_sessions_ = 0;
  size_t lost_ = 0;
  size_t spare_bare_terms_ = 0;
  /// The integers that a tidying would fold. Bare ones come and go so often that their list is only appended to: it may
  /// name one twice, or one that has since been replaced or folded.
  std::vector<Path> loose_bare_;
  std::set<Path> loose_committed_;
  std::set<SharingId> lacking_;
  std::multiset<Version> lacking_terms_;
  std::set<SessionKey> sessions_;
};

/// Fills in the shares of a snapshot from a peer, with those in an earlier state of this node's own, and in its vault.
void inherit_shares(const Council& council, const Snapshot& later, const Snapshot& own, const Vault& vault);

}  // namespace sherd::byzantine
