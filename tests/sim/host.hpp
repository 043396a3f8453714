// A simulated machine: a disk that lasts, and a real node that can be started, paused and killed.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "node/node.hpp"
#include "tests/sim/client.hpp"
#include "tests/sim/disk/sim_disk.hpp"
#include "tests/sim/network.hpp"

namespace sherd::sim {

/// Every file of a disk, by name.
using DiskImage = std::map<std::string, std::vector<uint8_t>>;

/// What is durable now. Pending writes are left out, and unreadable sectors are copied as if they were not.
DiskImage save_disk(SimDisk& disk);
/// Replaces every file. Nothing may be using the disk.
void restore_disk(SimDisk& disk, const DiskImage& image);

class Host {
 public:
  /// Formats the disk. After the first epoch, that is as one which waits to hear from the cluster.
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
  /// Only while running.
  Node& node();
  const std::string& name() const { return config.recovered_name.empty() ? member().name : config.recovered_name; }
  const Member& member() const { return config.cluster.member(config.self); }
  /// Of the epoch that it serves. Null unless it is running, as a member.
  const Charter* charter() const;

  struct Stored {
    /// Of epoch 1 and with no postings, if it has heard of none.
    Charter charter;
    /// Nothing unless it is a member.
    std::optional<Page> log;
  };
  /// What a restart would find now. The node does not notice.
  Stored stored();
  Page stored_log() { return stored().log.value(); }
  /// Of that epoch, even if it is still a seed. Throws Error if the disk has no such log.
  Page stored_log(const Charter& charter);

  const HostId id;
  NodeConfig config;
  SimDisk disk;
  bool paused = false;
  size_t largest_datagram = 1472;
  LogSettings log_settings{.segment_bytes = 512 * KiB};
  /// If set, an Error from start() or poll() stops the node, as it would end a process, and is not passed on.
  bool stops_on_error = false;
  /// That Error's text, until the next start.
  std::string stop_reason;

 private:
  struct Process;
  void launch();
  void list_stages();
  void stop(std::string reason);
  Page read_log(SimDisk& copy, const Charter& charter, Randomness& random) const;

  Network& network_;
  SeededRandomness& random_;
  AeadSource& ciphers_;
  std::unique_ptr<Process> process_;
  bool disk_stalled_ = false;
  Instant polled_at_;
};

}  // namespace sherd::sim
