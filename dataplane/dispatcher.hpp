// Turns a leader's orders into sealed messages: it takes packets from the port, has the shares dealt into them, on a
// sharing worker if there is one and inline if not, and hands them to the links.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "dataplane/sharing_worker.hpp"
#include "link/links.hpp"
#include "protocol/pipeline.hpp"

namespace sherd {

class Dispatcher {
 public:
  /// How many packets a node's port must be able to lend, with room for that many more members.
  static size_t packets_needed(const Cluster& cluster, NodeId self, size_t mtu, size_t later_members = 0);

  Dispatcher(const Cluster& cluster, NodeId self, LogId log, Links& links, std::span<WorkerRings> workers);

  Capacity capacity() const;
  void deal(DealOrder order);
  /// Takes back the workers' finished jobs. True if there were any.
  bool collect();

  /// The leader's own shares, for its own acceptor.
  std::vector<Accept>& own_accepts() { return own_accepts_; }

 private:
  void finish(DealJob& job);
  void send(NodeId peer, OutgoingMessage message);

  const Cluster& cluster_;
  NodeId self_;
  LogId log_;
  Links& links_;
  std::span<WorkerRings> workers_;
  std::vector<size_t> jobs_at_worker_;
  /// Packets that are being dealt into, by recipient. They count against its link's bound.
  std::array<size_t, limits::highest_node_id + 1> reserved_{};
  size_t own_jobs_ = 0;
  std::vector<Accept> own_accepts_;
};

}  // namespace sherd
