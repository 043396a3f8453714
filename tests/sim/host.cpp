#include "tests/sim/host.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "controlplane/crdt/exchange.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/partition/depot.hpp"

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
  config.cluster.epoch == Epoch(1) ? format_folder(disk, {config.cluster, config.self})
                                   : format_joining_folder(disk, config.cluster.id, member().folder);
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
  constexpr size_t later_members = 3;
  Identity identity{trusted ? Authority::trusted_node : Authority::untrusted_node, name(), member().folder,
                    config.cluster.epoch};
  if (config.self == recovery_seat) identity = {Authority::recovered_node, name()};
  const auto unix_milliseconds = [this] { return polled_at_.time_since_epoch() / 1ms; };
  auto process = std::make_unique<Process>();
  process->port = network_.open_port(id, Dispatcher::packets_needed(config.cluster, config.self, 1280, later_members),
                                     largest_datagram);
  process->control = network_.open_control(id, identity);
  process->node.emplace(config,
                        World{*process->port, *process->control, disk, random_, ciphers_,
                              trusted ? &process->clients : nullptr, unix_milliseconds},
                        log_settings);
  process_ = std::move(process);
  list_stages();
}

void Host::list_stages() {
  Node& own = node();
  std::vector<Stage*>& stages = process_->stages;
  stages = {&own.archive(), &own.steward(), &own.depot(), &own.exchange()};
  if (Node::Term* term = own.term()) stages.insert(stages.end(), {&term->dataplane, &term->control_plane.value()});
  if (own.sidecar() != nullptr) stages.push_back(own.sidecar());
  for (SharingWorker& worker : own.workers()) stages.push_back(&worker);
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
    polled_at_ = now;
    for (Stage* stage : stages) worked |= stage->poll(now);
    if (node().wants_rearranging()) {
      node().rearrange();
      list_stages();
      worked = true;
    }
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
  return process_->node->steward().status();
}

Node& Host::node() {
  SHERD_ASSERT(running());
  return *process_->node;
}

const Charter* Host::charter() const {
  const Node::Term* term = running() ? process_->node.value().term() : nullptr;
  return term != nullptr ? &term->charter : nullptr;
}

Host::Stored Host::stored() {
  SeededRandomness random(0);
  SimDisk copy(random);
  restore_disk(copy, save_disk(disk));
  Charter charter = read_tenure(copy)
                        .value_or(Tenure{.charter = first_charter(config.cluster, config.control_addresses)})
                        .charter.value_or(Charter{});
  if (charter.holder_of(member().folder) == nullptr &&
      (config.self != recovery_seat || name() <= charter.retired || charter.postings.empty())) {
    return {std::move(charter)};
  }
  Page log = read_log(copy, charter, random);
  return {std::move(charter), std::move(log)};
}

Page Host::stored_log(const Charter& charter) {
  SeededRandomness random(0);
  SimDisk copy(random);
  restore_disk(copy, save_disk(disk));
  return read_log(copy, charter, random);
}

Page Host::read_log(SimDisk& copy, const Charter& charter, Randomness& random) const {
  LogRings rings;
  Cabinet cabinet(copy);
  const std::unique_ptr<BlockDevice> shelf =
      cabinet.shelf(charter.seed_end == Slot{} ? "" : ShelfName::of(charter).prefix());
  LogStore log(*shelf, rings, random, log_settings);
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
