#include "tests/sim/host.hpp"

#include <algorithm>

#include "controlplane/log/data_folder.hpp"

namespace sherd::sim {
namespace {

constexpr LogSettings small_segments{.segment_bytes = 512 * KiB};

}  // namespace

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
  const bool trusted = member().trusted;
  auto process = std::make_unique<Process>();
  process->port =
      network_.open_port(id, Dispatcher::packets_needed(config.cluster, config.self, 1280), largest_datagram);
  process->control =
      network_.open_control(id, {trusted ? Authority::trusted_node : Authority::untrusted_node, member().name});
  Node& node = process->node.emplace(
      config, World{*process->port, *process->control, disk, random_, ciphers_, trusted ? &process->clients : nullptr},
      small_segments);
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
  for (Stage* stage : stages) worked |= stage->poll(now);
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

Page Host::stored_log() {
  SeededRandomness random(0);
  SimDisk copy(random);
  for (const FileInfo& file : disk.list()) {
    copy.perform(DiskOperation::create(file.name, file.bytes));
    copy.overwrite(file.name, 0, disk.contents(file.name));
  }
  LogRings rings;
  LogStore log(copy, rings, random, small_segments);
  Page whole{.first = Slot(1)};
  do {
    rings.reads.push(LogRead{0, sealed_log, whole.last + 1, Slot(UINT32_MAX)});
    std::optional<LogReadResult> result;
    while (!(result = rings.pages.pop())) log.poll({});
    std::ranges::move(result->page.entries, std::back_inserter(whole.entries));
    whole.promised = result->page.promised;
    whole.committed = result->page.committed;
    whole.highest = result->page.highest;
    whole.last = result->page.last;
  } while (whole.last < whole.highest);
  return whole;
}

}  // namespace sherd::sim
