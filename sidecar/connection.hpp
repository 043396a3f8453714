// One Redis client. Its commands take effect, and are answered, in the order sent: consecutive keyspace commands go
// to the leader as one request, and nothing behind a request starts until it is answered.
//
// Input is bounded by one command plus a little read-ahead. Once too many replies wait, no more commands are taken.
// Beyond a small allowance, all that it holds comes out of budgets that the connections share. Room for a reply is set
// aside before the leader builds it, so neither node ever holds one that this client has no room for.
#pragma once

#include <memory>

#include "link/stream.hpp"
#include "protocol/resp/command_parser.hpp"
#include "sidecar/budget.hpp"
#include "sidecar/byte_queue.hpp"
#include "sidecar/commands/table.hpp"
#include "sidecar/dialogue/dialogue.hpp"
#include "sidecar/reply_queue.hpp"
#include "sidecar/requester.hpp"

namespace sherd::sidecar {

/// What all connections share. Scratch space is here so that an idle connection holds next to nothing.
struct ConnectionContext {
  const SidecarSettings& settings;
  Requester& requester;
  Reporter report;
  Buffer read_space;
  /// Input, requests, the room set aside for replies, and unread replies.
  Budget memory;
  /// Large requests and replies on their way to and from the leader, behind which small ones queue.
  Budget transit;
  Commons commons;
  resp::ParsedCommand parsed;
  /// How many requests have passed their deadline.
  uint64_t timeouts = 0;
  /// Bytes read, parsed and written so far, by which the server measures a turn.
  size_t work_bytes = 0;
  Traffic traffic;
};

class Connection {
 public:
  enum class Next {
    /// Nothing to do until the stream is ready, the request completes, or its deadline.
    wait,
    again,
    close,
  };

  Connection(uint64_t id, std::unique_ptr<Stream> stream, ConnectionContext& context, Instant now);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Does a bounded amount of reading, executing and writing.
  Next serve(Instant now);
  /// Takes the result of its request. Call serve() afterwards.
  void complete(const std::variant<Answer, Failure>& result, Instant now);
  Instant deadline() const;

  // Call serve() after each of these too.
  void on_new_users();
  void on_notice(const Notice& notice);
  /// A subscriber learns that it may have missed messages as it does from Redis: its connection is closed.
  void on_notices_lost() { dismissed_ |= dialogue_.subscribed(); }
  void on_session_lost();
  void dismiss() { dismissed_ = true; }
  bool unblock(std::string_view error) { return dialogue_.unblock(error); }

  /// Nothing once it is dismissed.
  std::optional<ClientReport> describe(Instant now) const;
  bool blocked() const { return dialogue_.blocked(); }
  size_t memory_bytes() const { return memory_.held(); }
  /// Since when it has held more than its allowance while the client reads or sends next to nothing. May be `never`.
  Instant stalled_since() const { return client_.no_evict ? never : stalled_since_; }

 private:
  enum class Phase {
    open,
    /// Closes once the replies are written. Input is thrown away.
    closing,
    /// The same, but the client is in the middle of an oversized command and will read only once it has sent it.
    lingering,
  };

  /// Keyspace commands that have been parsed and not answered.
  struct Run {
    Bytes commands;
    uint32_t count = 0;
    uint32_t writes = 0;
    bool checks_rights = false;
    /// If it is the dialogue's.
    std::optional<Solo> solo;
    /// The leader stopped here, perhaps at a read too large to log.
    bool resumed = false;
    /// The leader has refused its writes. Its reads still go.
    bool disks_full = false;
    /// What the first command's reply needs, if the leader has said.
    size_t wanted_room = 0;
    /// The count of timeouts when it began to wait for transit.
    std::optional<uint64_t> timeouts_before;
  };

  struct Outstanding {
    Sequence sequence;
    /// From the front of the run.
    uint32_t count = 0;
    size_t transit_bytes = 0;
  };

  bool accepts_commands() const;
  bool reads_ahead() const;
  bool needs_rest_of_command() const;
  void read(Instant now);
  size_t read_through(MutableBytes space);
  size_t read_in_place(size_t most);
  void write();
  void settle_accounts();
  void watch_for_stall(Instant now);
  Next next_step(Instant now) const;

  void execute(Instant now);
  void take_commands(Instant now);
  void converse(const Command* command, std::string_view error, Instant now);
  void begin_solo(std::optional<Solo> solo);
  void answer_here(const Command* command, std::string_view error);
  void reject_input(resp::Parse status, Instant now);
  Submission next_submission() const;
  void submit(Instant now);
  void advance(const Answer& answer, Instant now);
  /// Answers one command of the run.
  void refuse(std::string_view error);
  void refuse_leading_writes();
  void drop_from_run(uint32_t count);
  void fail(Failure failure);
  resp::ReplyWriter reply() { return {output_.back(), client_.version}; }

  std::unique_ptr<Stream> stream_;
  ConnectionContext& context_;
  Client client_;
  Phase phase_ = Phase::open;
  /// Its user has been removed, it has missed messages, or another client has killed it.
  bool dismissed_ = false;
  Instant opened_at_;
  std::string_view last_command_;

  ByteQueue input_;
  resp::CommandParser parser_;
  /// The last read found nothing.
  bool drained_ = false;
  /// The input holds no whole command.
  bool starved_ = true;
  /// Commands within this much of the input have waited behind a request that failed, and fail with it.
  size_t overdue_bytes_ = 0;
  Instant last_input_;
  Instant linger_until_;

  Run run_;
  std::optional<Outstanding> outstanding_;
  /// Set aside for the next request's replies. Zero if they must fit the allowance.
  size_t reply_room_ = 0;
  /// Follows the size of recent replies, so that asking for more room, which costs a round trip, is rare.
  size_t likely_reply_bytes_ = 128 * KiB;

  ReplyQueue output_;
  /// The last write was not taken whole.
  bool congested_ = false;
  Dialogue dialogue_;

  Budget::Account memory_;
  Budget::Account transit_;
  Instant stalled_since_ = never;
  /// Read and written since then.
  size_t moved_bytes_ = 0;
};

}  // namespace sherd::sidecar
