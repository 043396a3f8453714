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
  /// Whether the peer has, or has been sent, all that this node had when the connection began.
  bool owes_nothing() const;
  /// Whether, besides, it has reported all that this node has heard.
  bool peer_has_all() const { return owes_nothing() && reported_->heard.covers(store_->heard()); }

 private:
  struct Pass {
    /// Cells whose last change by that actor is up to here have been sent, but for backfills past this count.
    uint64_t cursor = 0;
    uint64_t backfills = 0;
    /// What this node had heard when the pass began. It vouches for no more.
    uint64_t through = 0;
    bool under_way = false;
    bool has_ended_once = false;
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
