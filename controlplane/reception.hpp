// Accepts control connections, and finds out whose they are. A member's goes to the epoch's sessions, and one of
// the partitioned log to that. Those of administrators and of errands stay here, as callers, and outlast an epoch.
#pragma once

#include <list>

#include "controlplane/line.hpp"

namespace sherd {

class Sessions;

class Reception {
 public:
  /// Never reused. Zero is nobody.
  using CallerId = uint64_t;

  class Owner {
   public:
    virtual ~Owner() = default;
    /// Null unless this node is a member of an epoch.
    virtual Sessions* sessions() = 0;
    virtual Tidings tidings() const = 0;
    /// A connection of the partitioned log, with its first frame.
    virtual void on_partitioned(Line line, const Partitioned& first, Instant now) = 0;
    /// False if the caller may not send it, which closes the connection.
    virtual bool on_call(CallerId caller, const Identity& identity, ControlMessage message, Instant now) = 0;
  };

  Reception(const ClusterId& cluster, std::string name, ControlNetwork& network, Owner& owner)
      : cluster_(cluster), name_(std::move(name)), network_(network), owner_(owner) {}

  bool receive(Instant now);
  bool flush();
  Instant deadline() const;

  /// Null once the caller has gone. Whoever sends bounds the queue by looking at its backlog.
  ControlChannel* channel_to(CallerId caller);
  void send(CallerId caller, const ControlMessage& message);
  uint64_t refused() const { return refused_; }

 private:
  struct Guest {
    CallerId id = 0;
    Line line;
    bool greeted = false;
  };

  void admit(std::unique_ptr<ControlStream> stream, Instant now);
  bool tend(Guest& guest, Instant now);
  void greet(Guest& guest, const Hello& hello, Instant now);

  ClusterId cluster_;
  std::string name_;
  ControlNetwork& network_;
  Owner& owner_;
  /// Oldest first. At the limit, the oldest that has not been greeted makes way, or else the oldest.
  std::list<Guest> guests_;
  CallerId last_id_ = 0;
  uint64_t refused_ = 0;
  std::string last_refusal_;
};

}  // namespace sherd
