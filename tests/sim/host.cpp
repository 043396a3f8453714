#include "tests/sim/host.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "controlplane/log/data_folder.hpp"

namespace sherd::sim {

DiskImage save_disk(SimDisk& disk) {
  DiskImage image;
  for (const FileInfo& file : disk.list()) image[file.name] = disk.contents(file.name);
  return image;
}

void restore_disk(SimDisk& disk, const DiskImage& image) {
  SHERD_ASSERT(disk.pending().empty());
  disk.wipe();
  for (const auto& [name, bytes] : image) {
    // A crash can leave a file empty, and no operation makes such a one.
    disk.perform(DiskOperation::create(name, std::max(bytes.size(), block_bytes)));
    disk.truncate(name, bytes.size());
    disk.overwrite(name, 0, bytes);
  }
}

struct Host::Process {
  std::unique_ptr<DatagramPort> port;
  std::unique_ptr<ControlNetwork> control;
  MemoryListener clients;
  std::optional<Node> node;
  std::vector<Stage*> stages;
};

Host::Host(HostId host, NodeConfig node_config, Network& network, SeededRandomness& random, AeadSource& ciphers)
    : id(host), config(std::move(node_config)), disk(random), network_(network), random_(random), ciphers_(ciphers) {
  format_folder(disk, {config.cluster, config.self});
}

Host::~Host() = default;

void Host::start() {
  SHERD_ASSERT(!running());
  stop_reason.clear();
  try {
    launch();
  } catch (const Error& error) {
    if (!stops_on_error) throw;
    stop(error.what());
  }
}

void Host::stop(std::string reason) {
  kill();
  stop_reason = std::move(reason);
}

void Host::launch() {
  const bool trusted = member().trusted;
  Authority authority = trusted ? Authority::trusted_node : Authority::untrusted_node;
  if (config.self == recovery_seat) authority = Authority::recovered_node;
  auto process = std::make_unique<Process>();
  process->port =
      network_.open_port(id, Dispatcher::packets_needed(config.cluster, config.self, 1280), largest_datagram);
  process->control = network_.open_control(id, {authority, name()});
  Node& node = process->node.emplace(
      config, World{*process->port, *process->control, disk, random_, ciphers_, trusted ? &process->clients : nullptr},
      log_settings);
  process->stages = {&node.dataplane(), &node.log(), &node.control_plane()};
  if (trusted) process->stages.push_back(node.sidecar());
  for (SharingWorker& worker : node.workers()) process->stages.push_back(&worker);
  process_ = std::move(process);
}

void Host::kill() {
  process_.reset();
  disk.crash();
  paused = false;
}

void Host::stall_disk(bool stalled) {
  disk_stalled_ = stalled;
  disk.stall(stalled);
}

bool Host::poll(Instant now) {
  if (!running() || paused) return false;
  std::vector<Stage*>& stages = process_->stages;
  std::swap(stages.front(), stages[random_.below(stages.size())]);
  bool worked = false;
  try {
    for (Stage* stage : stages) worked |= stage->poll(now);
  } catch (const Error& error) {
    if (!stops_on_error) throw;
    stop(error.what());
    return true;
  }
  return worked || (!disk_stalled_ && !disk.pending().empty());
}

Instant Host::deadline() const {
  Instant earliest = never;
  if (!running() || paused) return earliest;
  for (const Stage* stage : process_->stages) earliest = std::min(earliest, stage->deadline());
  return earliest;
}

Client Host::connect() {
  SHERD_ASSERT(running() && member().trusted);
  return Client(process_->clients.connect());
}

NodeStatus Host::status() const {
  SHERD_ASSERT(running());
  return process_->node->control_plane().status();
}

Node& Host::node() {
  SHERD_ASSERT(running());
  return *process_->node;
}

Page Host::stored_log() {
  SeededRandomness random(0);
  SimDisk copy(random);
  restore_disk(copy, save_disk(disk));
  LogRings rings;
  LogStore log(copy, rings, random, log_settings);
  Page whole{.first = Slot(1)};
  do {
    rings.reads.push(LogRead{0, sealed_log, whole.last + 1, Slot(UINT32_MAX)});
    std::optional<LogReadResult> result;
    while (!(result = rings.pages.pop())) log.poll({});
    std::ranges::move(result->page.entries, std::back_inserter(whole.entries));
    std::ranges::copy(result->page.unknown, std::back_inserter(whole.unknown));
    whole.floor = result->page.floor;
    whole.promised = result->page.promised;
    whole.committed = result->page.committed;
    whole.highest = result->page.highest;
    whole.last = result->page.last;
  } while (whole.last < whole.highest);
  return whole;
}

}  // namespace sherd::sim
