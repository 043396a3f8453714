// One Redis client. Its commands take effect, and are answered, in the order sent: consecutive keyspace commands go
// to the leader as one request, and nothing behind a request starts until it is answered.
//
// Input is bounded by one command plus a little read-ahead. Once too many replies wait, no more commands are taken.
#pragma once

#include <memory>

#include "link/stream.hpp"
#include "protocol/resp/command_parser.hpp"
#include "sidecar/byte_queue.hpp"
#include "sidecar/commands/table.hpp"
#include "sidecar/requester.hpp"

namespace sherd::sidecar {

/// What all connections share. Scratch space is here so that an idle connection holds next to nothing.
struct ConnectionContext {
  const SidecarSettings& settings;
  Requester& requester;
  Reporter report;
  Buffer read_space;
  resp::ParsedCommand parsed;
  /// Bytes read, parsed and written so far, by which the server measures a turn.
  size_t work_bytes = 0;
};

class Connection {
 public:
  enum class Next {
    /// Nothing to do until the stream is ready or the request completes.
    wait,
    again,
    /// Like `wait`, but serve it again shortly, to see whether the client has stopped sending.
    linger,
    close,
  };

  Connection(uint64_t id, std::unique_ptr<Stream> stream, ConnectionContext& context);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  /// Does a bounded amount of reading, executing and writing.
  Next serve(Instant now);
  /// Takes the result of its request. Call serve() afterwards.
  void complete(const std::variant<Outcome, Failure>& result);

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
    /// The leader stopped here, perhaps at a read too large to log.
    bool resumed = false;
    /// The leader has refused its writes. Its reads still go.
    bool disks_full = false;
  };

  struct Outstanding {
    Sequence sequence;
    /// From the front of the run.
    uint32_t count = 0;
  };

  bool accepts_commands() const;
  bool wants_input() const;
  void read(Instant now);
  void write();
  Next next_step(Instant now) const;

  void take_commands(Instant now);
  void answer_here(const Command* command, std::string_view error);
  void reject_input(resp::Parse status, Instant now);
  void submit(Instant now);
  void advance(const Outcome& outcome);
  void refuse_leading_writes();
  void drop_from_run(uint32_t count);
  void fail(Failure failure);
  resp::ReplyWriter reply() { return {output_.back(), client_.version}; }

  std::unique_ptr<Stream> stream_;
  ConnectionContext& context_;
  Client client_;
  Phase phase_ = Phase::open;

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

  ByteQueue output_;
  /// The last write was not taken whole.
  bool congested_ = false;
};

/// A lingering connection closes once the client has been silent for this long.
inline constexpr Duration linger_silence = 500ms;

}  // namespace sherd::sidecar
