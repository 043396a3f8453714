// Sends an administrator a copy of the leader's state, as fast as it is read.
#pragma once

#include "controlplane/epochs/copy_line.hpp"
#include "controlplane/reception.hpp"

namespace sherd {

class BackupSender {
 public:
  BackupSender(const Ballot& ballot, Reception::CallerId caller, Reception& reception, CopyLine& copy, Instant now);

  bool poll(Instant now);
  Instant deadline() const { return holds_clients_up() ? moved_at_ + CopyLine::longest_stall : never; }
  bool ended() const { return ended_; }

 private:
  bool holds_clients_up() const;
  void send(ControlChannel& channel, const Plaintext& change);
  void end(std::string problem);

  Reception::CallerId caller_;
  Reception& reception_;
  CopyLine& copy_;
  /// In the terms of copy_cost().
  uint64_t queued_ = 0;
  uint64_t written_ = 0;
  size_t backlog_ = 0;
  Instant moved_at_;
  bool ended_ = false;
};

}  // namespace sherd
