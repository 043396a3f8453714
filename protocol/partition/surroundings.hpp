// What the parts of one voter's replica share, and how they reach the world.
#pragma once

#include "protocol/partition/peer_messages.hpp"
#include "protocol/quorums.hpp"
#include "protocol/tuning.hpp"

namespace sherd::partition {

/// It only queues. A link delivers in order until it goes down, and both of its ends hear of that.
class Post {
 public:
  virtual ~Post() = default;
  virtual void send(NodeId peer, const PeerMessage& message) = 0;
  virtual size_t backlog(NodeId peer) const = 0;
  virtual void conclude(const SessionKey& session, const Outcome& outcome) = 0;
  virtual void answer(const Peek& peek, const Answer& answer) = 0;
  /// This node is to help the log move on.
  virtual void reshare(const Reshare& order) = 0;
};

struct Tallies {
  uint64_t fast_commits = 0;
  uint64_t classic_commits = 0;
  uint64_t fallbacks = 0;
};

/// A later epoch that the log is to move to.
struct Destination {
  Charter charter;
  /// Its voters that this node has links to, itself included.
  NodeSet reachable;
};

struct Surroundings {
  const Era& era;
  const Cluster& cluster;
  Quorums quorums;
  std::optional<size_t> fast_quorum;
  NodeId self;
  const Tuning& tuning;
  Holder& holder;
  Post& post;

  NodeSet linked;
  std::optional<Destination> destination;
  Tallies tallies;

  // A leader's, kept when it follows itself with a new ballot.
  std::map<SessionKey, Instant> sessions_heard;
  Instant purged_at;
  /// A fast round opens no sooner. Each that soon collides doubles the wait for the next.
  Instant calm_at;
  unsigned brief_rounds = 0;
  /// Each candidacy or round that runs out of time doubles the next, so that slow disks delay the log and do not stop
  /// it.
  unsigned overruns = 0;

  const State& state() const { return holder.state(); }
  const Core& core() const { return holder.state().core(); }
  Duration patience() const { return 2 * tuning.election_timeout * (1 << std::min(overruns, 4U)); }
  void note_contention(Instant now) { calm_at = now + tuning.election_timeout * (1 << brief_rounds); }
};

}  // namespace sherd::partition
