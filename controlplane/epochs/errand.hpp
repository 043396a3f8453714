// One connection from a trusted node to any other, whatever epochs the two are in. It carries tidings and seeds.
#pragma once

#include "controlplane/line.hpp"

namespace sherd {

class Errand {
 public:
  struct Target {
    std::string name;
    FolderId folder{};
    Endpoint control;
    /// Its certificate must name the folder.
    bool bound = false;
  };

  /// The tidings go first, and are answered with the target's.
  Errand(Target target, const ClusterId& cluster, const Tidings& tidings, ControlNetwork& network, Instant now);

  /// Nothing secret may be sent before the first message has been received, which shows who is there.
  void send(const ControlMessage& message) { line_.channel->send(message); }
  std::optional<ControlMessage> receive(Instant now);
  /// True if any bytes have moved since the last call.
  bool flush();
  Instant deadline() const { return std::min(line_.deadline(), keep_alive_at_); }

  size_t backlog() const { return line_.channel->backlog(); }
  /// Why it is of no more use; empty while it is.
  const std::string& closed() const { return line_.channel->closed(); }
  /// Only once a message has been received.
  const Identity& peer() const { return *line_.channel->stream().peer(); }
  /// Another node of the cluster has the target's address.
  bool met_another() const { return met_another_; }

 private:
  std::string objection(const ControlMessage& first);

  Target target_;
  Line line_;
  Instant keep_alive_at_;
  uint64_t bytes_at_flush_ = 0;
  bool greeted_ = false;
  bool met_another_ = false;
};

}  // namespace sherd
