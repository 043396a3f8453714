// A voter's side of the partitioned log: its promise, its votes, its deposits, and the state that it has applied.
//
// Invariants:
//  - The promise never falls, nothing is voted for below it, and a slot gets one vote in a ballot.
//  - A vote or a deposit is reported only once it is durable.
//  - A deposit is dropped only once the state says that it is spent, and its live parts are in the records.
#pragma once

#include "protocol/partition/journal.hpp"

namespace sherd::partition {

struct Voted {
  Slot slot;
  Id id{};
  static auto fields(auto& self) { return std::tie(self.slot, self.id); }
};

struct Held {
  Origin origin;
  Id id{};
  static auto fields(auto& self) { return std::tie(self.origin, self.id); }
};

/// A voter's votes reach no further than this past what it has applied.
inline constexpr uint64_t open_slots = 256;

class Holder final : public Journaled {
 public:
  /// A hollow holder's records, if it has any, are only a source of shares. It waits to be given a state.
  Holder(State state, bool hollow) : state_(std::move(state)), hollow_(hollow) {}

  /// Until this is called it writes nothing down, as is right while its notes are replayed. `damaged` is whether some
  /// of them were lost.
  void attach(Journal& journal, const Ballot& promised, bool damaged);
  void replay(Note note);

  /// Raises the promise to `ballot` if that is higher. False if something higher was promised.
  bool admit(const Ballot& ballot);
  bool promise_is_durable() const { return promise_mark_ <= journal_->durable; }
  /// These are in the promised ballot.
  void vote(Slot slot, Entry entry);
  /// From now on, each dealing that it takes gets its vote for the next slot. So do those that it has already.
  void open_fast_round(Slot first);

  enum class Taken { kept, not_needed, over_quota, no_room };
  /// What the log is waiting for is taken whatever the tenant's quota, and out of the disk's reserve.
  enum class Need : bool { offered, awaited };
  Taken take(Deposit deposit, Need need = Need::awaited);
  bool mend(Mended mended);

  /// Ignored unless it is for the next slot. Gives the dealings that now have their outcomes.
  std::vector<Origin> learn(Slot slot, Entry entry);
  /// Of another node, with no shares. Ignored unless it is ahead.
  void install(State state);

  /// What has become durable since the last call, or with `all`, everything that is.
  void report(bool all, std::vector<Voted>& voted, std::vector<Held>& held);

  bool can_checkpoint() const override { return !hollow_ && !forgot_through_; }
  bool needs_checkpoint() const override { return needs_checkpoint_; }
  size_t weight() const override { return state_.catalog().weight(); }
  void begin_checkpoint() override;
  bool continue_checkpoint(size_t bytes) override;

  const Ballot& promised() const { return promised_; }
  Slot applied() const { return state_.core().applied; }
  bool hollow() const { return hollow_; }
  /// Set while it may have lost votes, up to that ballot. It then gives no promise and no fast vote, until it has
  /// applied the barrier of a higher one, which settles all that they could have chosen.
  const std::optional<Ballot>& forgot_through() const { return forgot_through_; }
  /// Whether anything has been proposed in this log, as far as it knows.
  bool founded() const { return hollow_ || forgot_through_ || applied() != Slot{} || !votes_.empty(); }
  std::vector<Vote> votes() const;
  const Deposit* deposit(const Id& id) const;
  const Deposits& deposits() const { return deposits_; }
  /// Null if it is no longer in memory.
  const Entry* chosen(Slot slot) const;
  const State& state() const { return state_; }
  Catalog& catalog() { return state_.catalog(); }
  std::shared_ptr<Catalog::Cursor> open_cursor(Version after = {}) {
    return catalog().open_cursor(state_.core().latest, after);
  }

 private:
  struct OpenVote : Vote {
    uint64_t mark = 0;
  };
  struct Unreported {
    uint64_t mark = 0;
    std::variant<Voted, Held> news;
  };

  struct Checkpoint {
    std::shared_ptr<Catalog::Cursor> cursor;
    Core core;
  };

  uint64_t write(const Note& note, Journal::Haste haste) {
    return journal_ != nullptr ? journal_->write(note, haste) : 0;
  }
  bool is_spent(const Origin& origin) const { return !hollow_ && state_.is_spent(origin); }
  void cast(Vote vote);
  void vote_fast(const Deposit& deposit);
  void mend_from(const Deposit& late);
  void drop_spent();
  void drop_if_spent(Deposits::iterator place);
  void note_recovery();

  Journal* journal_ = nullptr;
  State state_;
  bool hollow_;
  bool needs_checkpoint_ = false;
  std::optional<Checkpoint> checkpoint_;
  std::optional<Ballot> forgot_through_;

  Ballot promised_;
  uint64_t promise_mark_ = 0;
  /// Zero unless the promised ballot has a fast round.
  Slot next_fast_;
  std::map<Slot, OpenVote> votes_;
  Deposits deposits_;
  std::map<TenantId, size_t> deposited_bytes_;
  std::deque<Unreported> unreported_;

  /// Up to the last applied, for voters that are a little behind.
  std::deque<Entry> history_;
  size_t history_bytes_ = 0;
};

}  // namespace sherd::partition
