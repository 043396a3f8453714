// A client's WATCH, and its commands from MULTI on. They go to the leader at EXEC, as one command.
//
// Each round of watches has a holder of its own, so nothing that is left of one, or arrives late, can touch the next.
#pragma once

#include "sidecar/commands/table.hpp"
#include "sidecar/dialogue/commons.hpp"

namespace sherd::sidecar {

class Transaction {
 public:
  /// Runs a command that only this node can answer.
  using LocalRunner = std::function<void(const Command&, Arguments, resp::ReplyWriter&)>;

  Transaction(Commons& commons, Client& client) : commons_(commons), client_(client) {}
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;
  ~Transaction() { unwatch(); }

  bool open() const { return open_; }
  bool watching() const { return holder_ != 0; }
  /// How many commands have come since MULTI, if it is open.
  std::optional<size_t> queued() const { return open_ ? std::optional(queued_count_) : std::nullopt; }
  size_t memory_bytes() const { return queued_.size() + watched_bytes_; }

  /// Nothing if it has replied.
  std::optional<Solo> watch(Arguments arguments, resp::ReplyWriter& reply);
  void unwatch();
  /// The leader may not know of every watch, so EXEC must not pass.
  void doubt_watches() { doubtful_ = watching(); }

  void begin() {
    open_ = true;
    queued_count_ = 0;
  }
  void queue(Arguments arguments, resp::ReplyWriter& reply);
  /// A command was refused, so EXEC will be.
  void spoil() { spoiled_ = open_; }
  void discard();
  /// Nothing if it has replied.
  std::optional<Solo> execute(resp::ReplyWriter& reply, const LocalRunner& run_here);
  /// `replies` are empty if there was no answer.
  void on_executed(std::string_view replies);

 private:
  /// The queue as the leader can run it. Returns the error that rules that out, or empty.
  std::string prepare(Buffer& list, bool& logged, const LocalRunner& run_here);

  Commons& commons_;
  Client& client_;
  uint64_t holder_ = 0;
  size_t watched_bytes_ = 0;
  bool doubtful_ = false;
  bool open_ = false;
  bool spoiled_ = false;
  Buffer queued_;
  size_t queued_count_ = 0;
  /// What is selected after the transaction, if it runs.
  DatabaseId database_after_ = 0;
};

}  // namespace sherd::sidecar
