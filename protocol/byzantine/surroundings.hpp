// What all the parts of a replica work with.
#pragma once

#include <algorithm>
#include <deque>
#include <set>

#include "base/clock.hpp"
#include "protocol/byzantine/state.hpp"
#include "protocol/tuning.hpp"

namespace sherd::byzantine {

class Post : public Audience {
 public:
  /// Dropped unless there is a link. Never to the node itself.
  virtual void send(NodeSet peers, const PeerMessage& message) = 0;
  virtual size_t backlog(NodeId peer) const = 0;
};

class Surroundings {
 public:
  Surroundings(const Council& given_council, const Secrets& given_secrets, NodeId own, const Tuning& given_tuning,
               Post& given_post, Journal& given_journal)
      : council(given_council),
        secrets(given_secrets),
        self(own),
        tuning(given_tuning),
        post(given_post),
        journal(given_journal) {}

  Endorsement endorse(const Digest& statement) const { return {self, council.sign(secrets, statement)}; }
  void send(NodeId peer, Consensus message) const { post.send({peer}, std::move(message)); }
  void broadcast(Consensus message) const { post.send(linked, std::move(message)); }
  /// The next that is linked, going round. Zero if none is.
  NodeId peer_after(NodeId last) const;
  /// Whether what is only an answer, or a repetition, may go to that peer now.
  bool has_room_for(NodeId peer) const { return post.backlog(peer) < 4 * MiB; }

  /// To every node, this one too, once all that has been written so far is durable.
  void declare(Consensus message);
  bool has_declaration() const { return !declarations_.empty() && declarations_.front().first <= journal.durable; }
  /// The next of those that is due.
  std::optional<Consensus> take_declaration();

  /// `witness` is empty for what this node has seen itself.
  void accuse(NodeId node, Offence offence, const std::string& witness = {});
  void pardon(NodeId node);
  /// Checking forgeries could take all of a node's time, so their sender is not listened to for a while.
  bool shuns(NodeId peer) const { return now < shunned_until_[peer.value]; }

  const Council& council;
  const Secrets& secrets;
  const NodeId self;
  const Tuning& tuning;
  Post& post;
  Journal& journal;
  Instant now{};
  NodeSet linked;
  std::set<Accusation> accusations;

 private:
  void note_accusations();

  std::deque<std::pair<uint64_t, Consensus>> declarations_;
  std::array<Instant, limits::voters + 1> shunned_until_{};
};

/// The highest of the values that at least so many reach. Zero if there are fewer.
template <typename T>
T reached_by(size_t count, std::vector<T> values) {
  if (values.size() < count) return T{};
  std::ranges::sort(values, std::greater());
  return values[count - 1];
}

}  // namespace sherd::byzantine
