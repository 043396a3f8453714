// An administrator's connections to nodes. They make headway only while the switchboard is waited on.
#pragma once

#include <functional>
#include <list>

#include "link/control_channel.hpp"
#include "node/config/admin_config.hpp"

namespace sherd::cli {

/// Whom a call must reach.
struct Callee {
  Member member;
  Endpoint address;
  /// A node of the member's name and trust will do, whatever its folder.
  bool any_folder = false;
};

class Call {
 public:
  Call(Callee callee, const ClusterId& cluster, ControlNetwork& network, Instant now);

  /// It is held back until the callee has shown who it is.
  void send(ControlMessage message) { outbox_.push_back(std::move(message)); }
  /// Nothing more is read until it is taken.
  std::optional<ControlMessage>& received() { return received_; }
  /// Why it is of no more use; empty while it is.
  const std::string& problem() const { return channel_.closed(); }
  void allow_large_messages() { channel_.set_frame_limit(limits::frame_bytes); }

  /// Nothing until the callee has shown who it is.
  const std::optional<Hello>& hello() const { return hello_; }
  const Identity& peer() { return *channel_.stream().peer(); }
  std::string peer_serial();

  bool poll(Instant now);
  Instant deadline() const { return problem().empty() && hello_ ? keep_alive_at_ : never; }

 private:
  std::string objection(const ControlMessage& first);

  Callee callee_;
  ClusterId cluster_;
  ControlChannel channel_;
  std::optional<Hello> hello_;
  std::vector<ControlMessage> outbox_;
  std::optional<ControlMessage> received_;
  Instant keep_alive_at_;
};

class Switchboard final : private Stage {
 public:
  /// Throws Error if the credentials cannot be used.
  explicit Switchboard(const AdminConfig& admin);

  /// The call lasts as long as the switchboard.
  Call& dial(Callee callee);
  /// False if the time ran out first. `done` is asked in each turn.
  bool wait(Duration longest, const std::function<bool()>& done);

 private:
  bool poll(Instant now) override;
  Instant deadline() const override;

  ClusterId cluster_;
  SystemClock clock_;
  EventLoop loop_;
  std::unique_ptr<TlsNetwork> network_;
  std::list<Call> calls_;
  const std::function<bool()>* done_ = nullptr;
  bool finished_ = false;
};

}  // namespace sherd::cli
