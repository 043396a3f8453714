// A voter's side of the protocol. It sees headers and its own shares, and keeps the shares only on disk.
//
// Invariants:
//  - The promise never falls, and nothing is accepted below it.
//  - A promise or a vote is reported only once the write behind it is durable.
//  - An entry known to be chosen is never replaced.
//  - Every slot of the committed prefix has its chosen entry, with this node's share, on disk.
#pragma once

#include <deque>
#include <map>

#include "protocol/effects.hpp"

namespace sherd {

class Acceptor {
 public:
  Acceptor(RecoveredLog recovered, Effects& effects);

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
  void on_durable(uint64_t writes);

  /// Sends the promised ballot's owner what has become due since the last call.
  void report();

  const Ballot& promised() const { return promised_; }
  Slot committed() const { return committed_.last(); }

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
  bool backed_up() const;
  void vote(Slot slot, uint64_t after_write);
  void advance_committed();
  SlotRun missing() const;

  Effects& effects_;
  Ballot promised_;
  uint64_t promise_write_ = 0;
  ChosenIds committed_;
  EntryId tip_;
  Slot recorded_committed_;
  std::map<Slot, OpenSlot> open_;

  // These concern the promised ballot, and start afresh with each.
  Slot watermark_;
  uint64_t ticket_ = 0;
  SlotRuns votes_;
  std::vector<PendingVote> pending_votes_;
  bool promise_due_ = false;
  bool report_due_ = false;

  uint64_t durable_writes_ = 0;
  /// The sizes of the writes after those.
  std::deque<size_t> pending_writes_;
  size_t pending_bytes_ = 0;
};

}  // namespace sherd
