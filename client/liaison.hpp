// Keeps a pipeline connected to some node: logs in, notices a node that has died or hangs, and tries the next.
//
// A node that waits for a quorum is as silent as one that hangs, but its answer is worth waiting for, since it may turn
// "uncertain" into "failed". A PING on a second connection tells the two apart.
#pragma once

#include "client/pipeline.hpp"

namespace sherd::client {

class Liaison {
 public:
  Liaison(Options options, TlsContext tls, const Poller& poller, Pipeline& pipeline);

  /// Does all that can be done without waiting.
  void advance(Instant now);
  /// When `advance` is next due, if the poller stays quiet.
  Instant deadline() const;
  void close();

 private:
  struct Node {
    NodeAddress address;
    /// Why it was last left.
    std::string problem;
    size_t silences = 0;
  };

  void connect(Instant now);
  void reread_credentials();
  void receive(Instant now);
  void on_greeting(const Reply& reply);
  void send(Instant now);
  void watch(Instant now);
  void check_for_life(Instant now);
  [[noreturn]] void give_up_on_silence();
  void leave(const char* why, Instant now);
  void disconnect();
  void expire(Instant now);
  bool awaits_reply() const { return greetings_ != 0 || pipeline_.awaits_reply(); }
  std::string describe_problems() const;

  Options options_;
  TlsContext tls_;
  const Poller& poller_;
  Pipeline& pipeline_;
  std::vector<Node> nodes_;
  size_t current_ = 0;

  std::optional<Connection> connection_;
  /// The replies to logging in that are still to come. Until they have, no call is sent.
  unsigned greetings_ = 0;
  Instant heard_at_;
  std::optional<Connection> check_;
  Instant checked_at_;

  // These start afresh whenever a node serves a call.
  /// Doubles with each silence, so that a slow node or a slow command gets its time in the end.
  Duration patience_;
  /// After each round of all the nodes.
  Duration pause_;
  size_t left_in_round_ = 0;
  /// Whether a node of this round has refused to let us in, and whether one has let us in.
  bool denied_ = false;
  bool admitted_ = false;
  Instant connect_at_;
};

}  // namespace sherd::client
