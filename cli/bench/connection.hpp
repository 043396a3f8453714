// One pipelined connection of the generator. It never blocks, and ends each request that it takes in the tally exactly
// once. When it breaks it dials the next endpoint, and sends nothing twice.
#pragma once

#include <deque>
#include <span>

#include "base/limits.hpp"
#include "cli/bench/endpoint.hpp"
#include "cli/bench/reply_parser.hpp"
#include "cli/bench/tally.hpp"
#include "cli/bench/workload.hpp"

namespace sherd::cli::bench {

class Connection {
 public:
  /// What one thread's connections share.
  struct Context {
    std::span<const Endpoint> endpoints;
    const Workload& workload;
    size_t pipeline;
    Duration timeout;
    /// An epoll instance, whose events point to their Connection.
    Descriptor poller;
    Tally tally;
    Buffer scratch{256 * KiB};
  };

  explicit Connection(Context& context) : context_(context) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  bool ready() const { return state_ == State::ready; }
  bool idle() const { return outstanding_.empty(); }
  bool has_room() const {
    return ready() && outstanding_.size() < context_.pipeline && out_.size() < batch_bytes && tail_.empty();
  }
  /// Why it last broke.
  const std::string& problem() const { return problem_; }

  /// Needs room. Nothing leaves before flush().
  void add(Request request, uint32_t key, Instant now);
  void flush(Instant now);
  void on_events(uint32_t events);
  /// Dials if it is down, and gives up on a server that is silent. To be called every few milliseconds.
  void tend(Instant now);
  /// Closes it, and fails what is outstanding.
  void give_up(Failure failure, std::string_view why, Instant now);

 private:
  enum class State : uint8_t { down, greeting, ready };
  static constexpr size_t batch_bytes = 64 * KiB;

  void dial(Instant now);
  void watch(int operation, bool blocked);
  void receive();
  void hear(const Reply& reply, Instant now);

  Context& context_;
  State state_ = State::down;
  size_t endpoint_ = 0;
  Descriptor socket_;
  /// The socket takes no more until epoll says so.
  bool blocked_ = false;
  Buffer out_;
  /// What is left of a large value, which follows `out_` straight from the workload.
  std::string_view tail_;
  std::deque<Request> outstanding_;
  ReplyParser parser_;
  /// When it went down, dialled, last heard from the server, or stopped being idle.
  Instant since_{};
  std::string problem_;
};

}  // namespace sherd::cli::bench
