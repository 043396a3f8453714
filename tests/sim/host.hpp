// A simulated machine: a disk that lasts, and a real node that can be started, paused and killed.
#pragma once

#include <memory>
#include <vector>

#include "node/node.hpp"
#include "tests/sim/client.hpp"
#include "tests/sim/disk/sim_disk.hpp"
#include "tests/sim/network.hpp"

namespace sherd::sim {

class Host {
 public:
  /// Formats the disk.
  Host(HostId host, NodeConfig node_config, Network& network, SeededRandomness& random, AeadSource& ciphers);
  ~Host();

  void start();
  /// As in a power cut: unfinished writes are lost or torn.
  void kill();
  bool running() const { return process_ != nullptr; }
  void stall_disk(bool stalled);
  /// Polls each stage once, in an order drawn from the seed. True if there is more to do at once.
  bool poll(Instant now);
  Instant deadline() const;

  Client connect();
  NodeStatus status() const;
  const Member& member() const { return config.cluster.member(config.self); }
  /// What a restart would find in the log now. The node does not notice.
  Page stored_log();

  const HostId id;
  NodeConfig config;
  SimDisk disk;
  bool paused = false;
  size_t largest_datagram = 1472;

 private:
  struct Process;
  Network& network_;
  SeededRandomness& random_;
  AeadSource& ciphers_;
  std::unique_ptr<Process> process_;
  bool disk_stalled_ = false;
};

}  // namespace sherd::sim
