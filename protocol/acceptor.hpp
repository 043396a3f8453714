// A voter's side of the protocol. It sees headers and its own shares, and keeps the shares only on disk.
//
// Invariants:
//  - The promise never falls, and nothing is accepted below it.
//  - A promise or a vote is reported only once the write behind it is durable.
//  - An entry known to be chosen is never replaced.
//  - Every committed slot above the floor has its chosen entry, with this node's share, on disk, or is known to be
//    damaged.
//  - Slots are dropped only under a manifest that is in this node's own committed prefix, unless its disk is full.
#pragma once

#include <deque>
#include <map>

#include "protocol/effects.hpp"

namespace sherd {

class Acceptor {
 public:
  Acceptor(RecoveredLog recovered, Effects& effects);

  /// From now on it appends to these, which also take the writes that still wait.
  void move_to(Effects& effects);

  /// Raises the promise to `ballot` if that is higher. False if something higher was promised.
  bool admit(const Ballot& ballot);

  /// Each of these three is for the ballot just admitted.
  void on_prepare();
  void on_accept(Accept accept);
  void on_commit(const Watermark& watermark);
  /// Asks for a report that echoes the ticket.
  void on_question(uint64_t ticket);

  /// Chosen entries with this node's shares, whatever the promise.
  void on_repair(std::vector<StoredEntry> entries);
  /// The base of a committed snapshot. Ignored unless this node is behind it.
  void fast_forward(const Milestone& floor);
  void on_durable(const LogDurable& durable);
  void on_damage(const std::vector<Slot>& slots);

  /// Sends the promised ballot's owner what has become due since the last call.
  void report();

  const Ballot& promised() const { return promised_; }
  Slot committed() const { return committed_.slot; }
  const std::vector<std::string>& fences() const { return committed_.fences; }
  Slot floor() const { return floor_; }
  size_t damaged() const { return damaged_.size(); }
  const LogDurable& durable() const { return durable_; }

 private:
  struct OpenSlot {
    Ballot accepted;
    bool chosen = false;
    EntryHeader header;
    /// The write that holds it. Zero if it was on disk at start.
    uint64_t write = 0;
  };
  struct PendingVote {
    Slot slot;
    uint64_t write = 0;
  };

  uint64_t write(LogRecord record, size_t bytes);
  void store(StoredEntry entry);
  void restore(const EntryHeader& header, Share share);
  bool has_room_for(const EntryHeader& header, const Share& share) const;
  void record_commit();
  void raise_floor(const Milestone& floor, bool drop_earlier);
  void vote(Slot slot, uint64_t after_write);
  void advance_committed();
  SlotRun missing() const;

  Effects* effects_;
  Ballot promised_;
  uint64_t promise_write_ = 0;
  Slot floor_;
  Milestone committed_;
  ChosenIds ids_;
  /// Committed slots, each with the write that restores it, or zero while there is none.
  std::map<Slot, uint64_t> damaged_;
  Slot recorded_committed_;
  std::map<Slot, OpenSlot> open_;

  // These concern the promised ballot, and start afresh with each.
  Slot watermark_;
  uint64_t ticket_ = 0;
  SlotRuns votes_;
  std::vector<PendingVote> pending_votes_;
  bool promise_due_ = false;
  bool report_due_ = false;

  LogDurable durable_;
  /// The sizes of the writes that are not.
  std::deque<size_t> pending_writes_;
  size_t pending_bytes_ = 0;
  /// What the reserve was when the disk filled up.
  size_t whole_reserve_ = 0;
};

}  // namespace sherd
