// The connections between the replicas of the CRDTs. A node takes deltas from any node of its cluster that is not
// fenced, so that one which has left can still hand in its updates, and sends them only to members.
#pragma once

#include <functional>
#include <set>

#include "controlplane/mesh.hpp"
#include "protocol/crdt/feed.hpp"

namespace sherd::crdt {

class Gossip final : Mesh::Owner {
 public:
  /// The latest that the node has heard of. It outlives the gossip.
  struct Membership {
    Charter charter;
    std::vector<std::string> fences;
  };

  /// `condemn` is told if a peer has updates of this node's that it was never sent from this folder.
  Gossip(Store& store, const Journal& journal, const Membership& membership, const FolderId& folder,
         ControlNetwork& network, std::function<void(std::string reason)> condemn);

  /// After any change of the membership.
  void review();
  void take(Line line, const partition::PeerGreeting& greeting, Instant now);
  bool poll(Instant now);
  Instant deadline() const;

  /// Whether some member has on its disk all that this node has heard.
  bool is_backed_up() const;
  /// Of a trusted node. One that was never seen as a member is taken to be from before all fences.
  bool is_fenced_out(const FolderId& folder) const;
  size_t peers() const { return peers_.size(); }
  uint64_t cells_sent() const { return cells_sent_; }

 private:
  struct Held {
    uint64_t mark = 0;
    Bytes message;
  };
  struct Peer {
    Identity identity;
    Feed feed;
    bool is_member = false;
    /// All that it is sent, in order.
    std::deque<Held> held;
    size_t held_bytes = 0;
    Bytes last_report;
    Instant report_by;
  };

  bool has_room() const override;
  bool may_own(const FolderId& folder, const Identity& identity) const override;
  void on_opened(const FolderId& peer, const Identity& identity) override;
  void on_closed(const FolderId& peer) override { peers_.erase(peer); }
  bool on_message(const FolderId& from, const Bytes& encoded) override;

  bool is_shut_out(const FolderId& folder, const Identity& identity) const;
  bool shows_older_copy(const PeerMessage& message) const;
  bool is_member(const FolderId& folder, const Identity& identity) const;
  void note_durable();
  void report(const FolderId& folder, Peer& peer);
  bool feed(const FolderId& folder, Peer& peer);
  /// Gives the pause that follows it.
  Duration end_push();
  bool release(const FolderId& folder, Peer& peer);
  void review_sureness();

  Store& store_;
  const Journal& journal_;
  const Membership& membership_;
  FolderId folder_;
  std::function<void(std::string)> condemn_;
  Mesh mesh_;
  Instant now_;
  std::map<FolderId, Peer> peers_;

  /// Of each node that has been a member since this one started.
  std::map<FolderId, std::string> generations_;
  /// This node's last tick that a peer may have.
  uint64_t told_ = 0;

  Horizon arrivals_;
  Horizon durable_;
  /// What will be durable at that mark.
  std::optional<std::pair<uint64_t, Horizon>> soon_durable_;
  /// Members that have sent all they had since this node started.
  std::set<FolderId> settled_with_;
  Instant report_at_{};
  Instant feed_at_{};
  /// It has just sent something, and what came since is waiting for `feed_at_`.
  bool looks_again_ = false;
  uint64_t cells_sent_ = 0;
  uint64_t cells_sent_before_push_ = 0;
};

}  // namespace sherd::crdt
