// A whole node: its stages, and the rings that join them. The world enters only through the interfaces given here,
// so the same node runs on a host or in a simulation.
//
// The dataplane and the control plane serve one epoch. Whoever polls the stages must stop them all when
// wants_rearranging(), call rearrange(), and ask for the stages again.
#pragma once

#include <optional>
#include <vector>

#include "controlplane/epochs/steward.hpp"
#include "dataplane/dataplane.hpp"
#include "node/config/node_config.hpp"
#include "sidecar/sidecar.hpp"

namespace sherd {

/// The sixth interface, the clock, belongs to whoever polls the stages. All of these outlive the node.
struct World {
  DatagramPort& port;
  ControlNetwork& network;
  BlockDevice& disk;
  /// Used from every stage's thread.
  Randomness& randomness;
  AeadSource& ciphers;
  /// Null on an untrusted node.
  Listener* clients = nullptr;
  /// For the schedule of re-sharing, the expiry of keys and last-writer-wins alone. Used from those stages' threads.
  std::function<int64_t()> unix_milliseconds;
  /// May be null.
  Keeper* keeper = nullptr;
};

class Node {
 public:
  /// What serves the epoch of which the node is a member.
  struct Term {
    Term(Node& node, Charter dialled, NodeId self, RecoveredLog recovered);

    Charter charter;
    PlaneRings rings;
    Dataplane dataplane;
    std::optional<ControlPlane> control_plane;
  };

  /// Recovers the log. Throws Error if the data folder is damaged, or is not the one that this member was given.
  Node(const NodeConfig& config, World world, LogSettings log_settings = {});

  ~Node();

  /// Only on the steward's thread.
  bool wants_rearranging() const;
  /// Blocks for a few syncs. Throws Error if the disk fails.
  void rearrange();
  /// Once no stage is being polled any more: makes durable what the node knew.
  void finish();

  Archive& archive() { return archive_; }
  Steward& steward() { return steward_; }
  /// These two are on the steward's thread.
  partition::Depot& depot() { return *depot_; }
  crdt::Exchange& exchange() { return *exchange_; }
  /// Null unless it is a member.
  Term* term() { return term_.get(); }
  /// Null on an untrusted node.
  Sidecar* sidecar() { return sidecar_ ? &*sidecar_ : nullptr; }
  SidecarRings& sidecar_rings() { return sidecar_rings_; }
  std::vector<SharingWorker>& workers() { return workers_; }
  std::vector<WorkerRings>& worker_rings() { return worker_rings_; }

 private:
  const Member& listed() const { return config_.cluster.member(config_.self); }
  std::optional<NodeId> place_in(const Charter& charter) const;
  void adopt(const Charter& charter);
  void stage_seed();
  void condemn(std::string reason);
  std::unique_ptr<partition::Depot> make_depot();
  std::unique_ptr<crdt::Exchange> make_exchange();
  /// `campaign_after` is for an epoch that has just begun.
  void begin_term(const std::optional<Charter>& charter, std::unique_ptr<Nursery> nursery, bool warm,
                  std::optional<Duration> campaign_after);

  const NodeConfig& config_;
  World world_;
  SidecarRings sidecar_rings_;
  std::vector<WorkerRings> worker_rings_;
  Archive archive_;
  std::unique_ptr<partition::Depot> depot_;
  std::unique_ptr<crdt::Exchange> exchange_;
  Steward steward_;
  std::optional<Sidecar> sidecar_;
  std::vector<SharingWorker> workers_;
  std::unique_ptr<Term> term_;
  bool was_member_ = false;
};

}  // namespace sherd
