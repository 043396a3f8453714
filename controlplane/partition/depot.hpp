// The stage that runs the partitioned log on one node. It needs no trusted node, and nothing of the sealed log but news
// of charters and fences.
//
// It sleeps, with no file and no connection, until a dealer or a peer first calls. It follows the log from era to era.
// What must happen to the data folder for that, it does in rearrange(), while no stage is being polled.
#pragma once

#include <functional>

#include "controlplane/epochs/archive.hpp"
#include "controlplane/mesh.hpp"
#include "controlplane/partition/counter.hpp"
#include "controlplane/partition/landing.hpp"
#include "controlplane/partition/mender.hpp"
#include "controlplane/partition/resharer.hpp"
#include "controlplane/partition/shelves.hpp"

namespace sherd::partition {

class Depot final : public Stage, Mesh::Owner, Post, Resharer::Owner {
 public:
  struct Wiring {
    ControlNetwork& network;
    Archive& archive;
    Randomness& randomness;
    /// Records that the folder is an older copy, and stops the node.
    std::function<void(std::string reason)> condemn;
  };

  /// `listed` is the cluster as this node's configuration has it. Its addresses go before any charter's. A checkpoint
  /// begins once the journal is `slack` longer than twice the records.
  Depot(Charter listed, const FolderId& folder, const Tuning& tuning, size_t slack, Wiring wiring);
  ~Depot() override;
  /// At start, once the folder is known to be this node's. Blocks, and throws Error.
  void resume();

  /// The latest activated charter that the node has heard of, and the fences that are committed.
  void observe(const Charter& charter, const std::vector<std::string>& fences);
  /// A connection whose first frame was this.
  void take(Line line, const Partitioned& first, Instant now);

  bool poll(Instant now) override;
  Instant deadline() const override;

  bool wants_rearranging() const;
  /// Blocks for a few syncs. Throws Error if the disk fails.
  void rearrange();
  /// For shutdown: hands the disk writer what still waits.
  void finish();

  /// Whether the folder may hold shares of an epoch before the latest that it has heard of.
  bool holds_earlier() const;
  /// None while it sleeps.
  std::vector<sherd::Counter> counters() const;

  /// Null until it has heard of one.
  const Era* era() const { return era_ ? &*era_ : nullptr; }
  /// Null unless it is a voter of that era.
  const Holder* holder() const;
  const Replica* replica() const;

 private:
  struct Term;
  struct Peer {
    Identity identity;
    Whereabouts whereabouts;
    bool believed = false;
    /// Its place in this era, and whether it is there too.
    NodeId voter;
    bool linked = false;
  };

  bool has_room() const override;
  bool may_own(const FolderId& folder, const Identity& identity) const override;
  void on_opened(const FolderId& peer, const Identity& identity) override;
  void on_closed(const FolderId& peer) override;
  bool on_message(const FolderId& from, const Bytes& encoded) override;
  void tell(const FolderId& peer, const PeerMessage& message) { mesh_.send(peer, encode(message)); }

  void send(NodeId peer, const PeerMessage& message) override;
  size_t backlog(NodeId peer) const override;
  void conclude(const SessionKey& session, const Outcome& outcome) override { counter_.conclude(session, outcome); }
  void answer(const Peek& peek, const Answer& answer) override;
  void reshare(const Reshare& order) override;

  NodeSet reachable_in(const Charter& charter) const override;
  size_t backlog_to(const Member& member) const override;
  void deliver(const Member& member, Subshares subshares) override;
  void report(const Reshared& report) override;

  bool serve(Instant now);
  bool on_subshares(Subshares subshares);
  void on_landed(const FolderId& voter, const SeedId& move);
  void check_memory(const Peer& witness, const Recollection& remembered);
  Counter::Serving serving();
  Bulletin bulletin() const;

  // In depot_eras.cpp.
  void wake();
  void review();
  void review_peer(const FolderId& folder, Peer& peer);
  bool never_began() const;
  bool should_follow(const Era& theirs, bool settled) const;
  const Member* voter_for(const Charter& charter, const FolderId& folder, const Peer& peer) const;
  const Member* own_place(const Charter& charter) const;
  void plan_calls();
  void announce();
  void begin_term(Holder holder, std::unique_ptr<Scribe> scribe, const Ballot& promised, bool damaged);
  void end_term();
  void resume_from_shelf();
  void adopt(Era era);
  void stage_landing();
  void erase_earlier();
  std::vector<Shelf> earlier_shelves() const;

  Charter listed_;
  FolderId folder_;
  const Tuning& tuning_;
  size_t slack_;
  Wiring wiring_;
  uint64_t incarnation_ = 0;
  Instant now_;
  bool awake_ = false;
  bool condemned_ = false;

  std::optional<Charter> known_;
  std::vector<std::string> fences_;
  std::optional<Era> era_;
  /// As in Whereabouts.
  bool recorded_ = false;
  bool settled_ = false;
  std::optional<Era> next_era_;
  /// After a full disk, when the folder may next be tried.
  Instant rearrange_at_;
  std::set<Shelf> shelves_;
  uint64_t progress_at_start_ = 0;

  Mesh mesh_;
  std::map<FolderId, Peer> peers_;
  std::map<FolderId, Recollection> remembered_;
  Instant pulse_at_;
  bool review_due_ = false;
  Counter counter_;

  std::unique_ptr<Term> term_;
  std::optional<Landing> landing_;
  bool landing_has_shelf_ = false;
  Ballot logged_leader_;
};

/// What serves the era of which the node is a voter.
struct Depot::Term {
  Term(Depot& depot, NodeId place, Holder stored, std::unique_ptr<Scribe> journal);

  NodeId self;
  std::unique_ptr<Scribe> scribe;
  Holder holder;
  Replica replica;
  Mender mender;
  std::optional<Resharer> resharer;
};

}  // namespace sherd::partition
