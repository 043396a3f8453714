// What one peer is sent on one connection. A node pushes its own updates at once. It passes on another actor's only
// when the peer lacks them and nobody seems to be bringing them, so an update crosses to each node about once.
#pragma once

#include "base/clock.hpp"
#include "protocol/crdt/store.hpp"

namespace sherd::crdt {

class Feed {
 public:
  /// Nodes have different patience, so that they do not all begin to pass on the same.
  Feed(const Store& store, Duration patience, Instant now);

  void hear(const Report& report, Instant now);
  /// Nothing before its first report. It may have updates that are not yet durable: see Store::own_mark().
  std::optional<Deltas> next(Instant now);
  /// Whether it has broken off in the middle of some actor's updates.
  bool is_under_way() const;
  bool owes_nothing() const;
  /// Whether the peer has reported all that this node has heard.
  bool peer_has_all() const { return reported_ && reported_->heard.covers(store_->heard()); }

 private:
  struct Pass {
    /// Cells whose last change by that actor is up to here have been sent.
    uint64_t cursor = 0;
    bool under_way = false;
    Instant stalled_since;
  };

  bool lags(Actor origin, const Store::Trail& trail, const Pass& pass) const;
  Deltas step(Actor origin, const Store::Trail& trail, Pass& pass);

  const Store* store_;
  Duration patience_;
  std::optional<Report> reported_;
  /// What it has reported, or will have once it has read what was sent.
  Horizon known_;
  /// The end of each trail when the connection began.
  Horizon owed_;
  std::map<Actor, Pass> passes_;
  Actor last_origin_;
};

}  // namespace sherd::crdt
