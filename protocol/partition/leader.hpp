// One ballot of the partitioned log, from its Q1 of promises on. It sees headers alone, so any voter may run it.
//
// It settles the slots that the promisers have voted in, commits a barrier, and then orders dealings in classic rounds.
// When they come without contention it opens the rest of the ballot as a fast round, which only a new ballot ends.
// Slots are applied in order, and a dealer hears of nothing before that.
#pragma once

#include "protocol/partition/chores.hpp"
#include "protocol/partition/departure.hpp"
#include "protocol/partition/recovery.hpp"

namespace sherd::partition {

class Leader {
 public:
  Leader(Surroundings& around, const Ballot& ballot, Promises promises, Instant now);
  Leader(const Leader&) = delete;
  Leader& operator=(const Leader&) = delete;

  const Ballot& ballot() const { return ballot_; }
  bool serving() const { return around_.core().reign == ballot_ && !around_.core().stopped; }
  bool is_fast() const { return fast_from_ != Slot{}; }

  void on_link(NodeId peer, Instant now) { followers_.on_link(peer, now); }
  void on_progress(NodeId from, const Progress& progress, Instant now);
  void on_deal(const Entry& entry, const Origin& origin, size_t reach, Instant now);
  /// Passes it on to the other voters, behind all that is applied.
  void pass_on(const Peek& peek, Instant now);
  Chores& chores() { return chores_; }
  Departure& departure() { return departure_; }
  /// What this node is to come by itself, as it has told the others to.
  std::optional<Entry> take_acquire() { return std::exchange(acquire_, std::nullopt); }

  enum class Verdict { go_on, new_ballot, resign };
  Verdict tick(Instant now);
  Instant deadline() const { return followers_.deadline(); }

 private:
  struct Poll {
    Instant since;
    std::map<Id, NodeSet> votes;
  };

  const Entry* choice(Slot slot) const;
  void apply_chosen(Instant now);
  void propose(Entry entry, Instant now);
  bool has_room() const;
  void propose_recovered(Instant now);
  void propose_new(Instant now);
  bool fast_round_is_stuck(Instant now) const;
  /// Whether a fast round could choose, and a failure in it still leave a Q1 to end it.
  bool can_be_fast(Instant now) const;
  void consider_fast_round(Instant now);
  Verdict end_fast_round(Instant now);

  Surroundings& around_;
  Ballot ballot_;
  Followers followers_;
  Lobby lobby_;
  Chores chores_;
  Departure departure_;

  /// For the slots from `next_` on, with the barrier last.
  std::deque<Vote> recovered_;
  /// Whether the voters have been told to repair their shares of the first of those.
  Instant acquire_at_;
  std::optional<Entry> acquire_;
  std::deque<Command> own_;
  Slot next_;
  /// The most that a voter of this ballot has applied. What it knows to be chosen was chosen in no later ballot, and so
  /// is what recovery found. It would neither vote for that again, nor say that it holds it.
  Slot known_chosen_;
  Followers::Proposals proposals_;
  std::map<Slot, Poll> polls_;
  Instant advanced_at_;
  bool lobby_changed_ = true;

  Slot fast_from_;
  Instant fast_since_;
  bool fast_entry_waits_ = false;
};

/// What the state says of a dealing that is spent. Nothing if its dealer has heard already.
std::optional<Outcome> outcome_of(const State& state, const Origin& origin);

}  // namespace sherd::partition
