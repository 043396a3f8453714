// Exchanges tidings with the members that this trusted node has no session with, and with former members until they
// have erased their shares. So whoever has heard of a new epoch, everyone does.
#pragma once

#include <functional>
#include <list>

#include "controlplane/epochs/errand.hpp"

namespace sherd {

class Herald {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual Tidings tidings() const = 0;
    virtual void on_tidings(const Tidings& tidings) = 0;
    virtual bool believes_member(const Identity& identity) const = 0;
    virtual bool in_session_with(NodeId member) const = 0;
  };

  Herald(const ClusterId& cluster, ControlNetwork& network, Owner& owner)
      : cluster_(cluster), network_(network), owner_(owner) {}

  /// Calls that are under way go on to their end.
  void forget_all();
  /// `member` is zero for a former one.
  void add(Errand::Target target, NodeId member) { rounds_.push_back({std::move(target), member}); }
  /// Whether that former member is known to hold no shares, or to be gone from its address.
  bool is_done_with(const FolderId& folder) const;

  bool poll(Instant now);
  Instant deadline() const;

 private:
  struct Round {
    Errand::Target target;
    NodeId member;
    std::optional<Errand> errand;
    Instant call_at;
    Duration pause = 10ms;
    bool forgotten = false;
  };

  bool tend(Round& round, Instant now);

  ClusterId cluster_;
  ControlNetwork& network_;
  Owner& owner_;
  std::list<Round> rounds_;
};

}  // namespace sherd
