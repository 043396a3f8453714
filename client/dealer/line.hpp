// A dealer's connection to one address. It dials again when it breaks, says when to ping, and gives up on a peer that
// is silent.
#pragma once

#include "base/clock.hpp"
#include "link/control_channel.hpp"
#include "protocol/partition/dealer_messages.hpp"

namespace sherd::dealer {

class Line {
 public:
  Line(Endpoint endpoint, size_t frame_bytes) : endpoint_(std::move(endpoint)), frame_bytes_(frame_bytes) {}

  const Endpoint& endpoint() const { return endpoint_; }
  bool connected() const { return channel_.has_value(); }
  /// Null unless it is open and its handshake is done.
  const Identity* peer() const { return channel_ && channel_->closed().empty() ? peer_ : nullptr; }
  bool greeted() const { return greeted_; }
  size_t backlog() const { return channel_ ? channel_->backlog() : 0; }
  /// Why the last connection ended, until a later one has had a Bulletin.
  const std::string& failure() const { return failure_; }
  bool refused() const { return refused_; }
  /// Counts what has arrived on this connection.
  uint64_t bytes_received() const { return received_; }

  bool dial_if_due(ControlNetwork& network, Instant now);
  void greet(const partition::Greeting& greeting, Instant now);
  /// Closes a line whose backlog is past all reason, so that one slow node holds nothing up.
  void send(Bytes message);
  std::optional<Bytes> receive(Instant now);
  /// What was received is a Bulletin, or cannot be decoded.
  void note_bulletin();
  void note_nonsense();
  /// True once for each ping that is due.
  bool take_ping(Instant now);
  /// True if any bytes went.
  bool flush(Instant now);
  void close(std::string reason);
  /// Drops the connection if it is closed or silent, and then returns true.
  bool reap(Instant now);
  Instant deadline() const;

 private:
  Endpoint endpoint_;
  size_t frame_bytes_;
  std::optional<ControlChannel> channel_;
  const Identity* peer_ = nullptr;
  bool greeted_ = false;
  /// The last flush left something behind.
  bool congested_ = false;
  uint64_t received_ = 0;
  Instant dial_at_{};
  Instant ping_at_ = never;
  Instant heard_at_{};
  Duration pause_{};
  std::string failure_;
  bool refused_ = false;
};

}  // namespace sherd::dealer
