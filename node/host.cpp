#include "node/host.hpp"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>

#include <ctime>

#include "base/error.hpp"
#include "bpf/filtered_port.hpp"
#include "controlplane/crdt/exchange.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/partition/depot.hpp"
#include "dataplane/dpdk/dpdk_port.hpp"
#include "link/aead/gcm.hpp"
#include "link/tls/tls_network.hpp"
#include "link/udp/udp_port.hpp"
#include "node/byzantine_node.hpp"
#include "node/client_ports.hpp"
#include "node/config/council_files.hpp"
#include "node/host_keeper.hpp"
#include "node/metrics_server.hpp"
#include "node/node.hpp"
#include "node/process.hpp"
#include "node/threads.hpp"

namespace sherd {
namespace {

/// Its port has packets for this many more members than the cluster has when the node starts.
constexpr size_t later_members = 3;

/// Swap would put plaintext on a disk.
void keep_out_of_swap() {
  struct sysinfo system{};
  if (sysinfo(&system) != 0 || system.totalswap == 0) return;
  // Under a limit, locking would make allocations fail once it is reached.
  rlimit limit{};
  const bool unlimited = geteuid() == 0 || (getrlimit(RLIMIT_MEMLOCK, &limit) == 0 && limit.rlim_cur == RLIM_INFINITY);
  if (unlimited && mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT) == 0) return;
  log::warning("plaintext may reach this host's swap; encrypt it, turn it off, or run with ulimit -l unlimited");
}

void allow_descriptors(size_t connections) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  if (limit.rlim_max < connections + 256) {
    log::warning("only {} files may be open, too few for {} connections; raise it with ulimit -n", limit.rlim_max,
                 connections);
  }
}

struct Placement {
  EventLoop& dataplane;
  EventLoop& log;
  EventLoop& sidecar;
  EventLoop& control;
  std::vector<EventLoop*> workers;
};

void join_log(LogRings& rings, EventLoop& writer, const Placement& on) {
  Threads::join(rings.writes, writer, on.log);
  Threads::join(rings.durable, on.log, writer);
  Threads::join(rings.damage, on.log, writer);
  Threads::join(rings.condemnations, on.control, on.log);
  Threads::join(rings.reads, on.control, on.log);
  Threads::join(rings.pages, on.log, on.control);
}

/// On a shared thread, this order lets a write pass from client to wire to disk in one round.
void place(Node& node, const Placement& on) {
  Node::Term* term = node.term();
  if (Sidecar* sidecar = node.sidecar()) on.sidecar.add(*sidecar);
  if (term != nullptr) on.dataplane.add(term->dataplane);
  on.log.add(node.archive());
  if (term != nullptr) on.control.add(term->control_plane.value());
  on.control.add(node.steward());
  on.control.add(node.depot());
  on.control.add(node.exchange());
  for (size_t index = 0; index < on.workers.size(); ++index) {
    on.workers[index]->add(node.workers()[index]);
    Threads::join(node.worker_rings()[index].jobs, on.dataplane, *on.workers[index]);
    Threads::join(node.worker_rings()[index].done, *on.workers[index], on.dataplane);
  }
  SidecarRings& sidecar = node.sidecar_rings();
  Threads::join(sidecar.requests, on.sidecar, on.dataplane);
  Threads::join(sidecar.events, on.dataplane, on.sidecar);
  Threads::join(sidecar.relay_out, on.sidecar, on.control);
  Threads::join(sidecar.relay_in, on.control, on.sidecar);
  Threads::join(sidecar.copy_orders, on.control, on.sidecar);
  Threads::join(sidecar.copy_events, on.sidecar, on.control);
  if (Archive::Store* staged = node.archive().staged()) join_log(staged->rings, on.control, on);
  for (const auto& [prefix, annex] : node.archive().annexes()) join_log(annex->rings, on.control, on);
  if (term == nullptr) return;
  join_log(node.archive().current()->rings, on.dataplane, on);
  Threads::join(term->rings.to_dataplane, on.control, on.dataplane);
  Threads::join(term->rings.to_control_plane, on.dataplane, on.control);
}

/// Stops all threads when there is something to be done that none of them may run beside.
class Pauser final : public Stage {
 public:
  Pauser(EventLoop& main, std::function<bool()> wanted) : main_(main), wanted_(std::move(wanted)) {}
  bool poll(Instant) override {
    if (wanted_()) main_.stop();
    return false;
  }

 private:
  EventLoop& main_;
  std::function<bool()> wanted_;
};

size_t packets_for(const NodeConfig& config, BlockDevice& disk) {
  const std::optional<Tenure> tenure = read_tenure(disk);
  const size_t members = tenure && tenure->charter ? tenure->charter->cluster.members.size() : 0;
  const size_t joined = members - std::min(members, config.cluster.members.size());
  return Dispatcher::packets_needed(config.cluster, config.self, config.port.mtu, joined + later_members);
}

std::unique_ptr<DatagramPort> open_port(const PortSettings& settings, size_t packets, EventLoop& loop) {
  const auto open_kernel_port = settings.filter.enabled ? open_filtered_udp_port : open_udp_port;
  return (settings.driver == PortDriver::udp ? open_kernel_port : open_dpdk_port)(settings, packets, loop);
}

std::string describe(const DatagramPort& port) {
  return fmt::format("data on {} ({})", port.address().text(), port.kind());
}

Vitals vitals_of(Node& node) {
  return {node.steward().status(), node.steward().details(), node.sidecar_rings().gauges.latency_nanoseconds.get()};
}

/// What a node of either kind runs on. Made before any other thread, so that all inherit its mask of signals.
class Host {
  // First, since the public members refer to them.
  Descriptor stop_signals_ = catch_stop_signals();
  Descriptor reload_signal_ = catch_reload_signal();
  SystemClock clock_;

 public:
  /// What differs between the kinds.
  struct Guest {
    /// For the log.
    std::string ports;
    std::function<Vitals()> vitals;
    /// Puts its stages on the threads, each time that they are about to run.
    std::function<void()> place;
    std::function<bool()> wants_pause = [] { return false; };
    /// These two run while no stage does.
    std::function<void()> rearrange = [] {};
    std::function<void()> take_credentials = [] {};
    std::function<void()> finish;
  };

  explicit Host(const NodeConfig& config)
      : threads(clock_),
        on(placement(config.cores)),
        // The folder's lock comes first: a second start of one node must not touch the first one's port.
        disk(open_folder(config.data_folder, on.log)),
        network(open_tls_network(config.credentials, config.control_listen, on.control)),
        keeper(config, *network),
        config_(config) {}

  /// Until SIGTERM or SIGINT.
  void run(const Guest& guest) {
    bool stopping = false;
    bool reloading = false;
    const Watch stopper(threads.main(), stop_signals_.get(), EPOLLIN, [&](uint32_t) { stopping = true; });
    const Watch reloader(threads.main(), reload_signal_.get(), EPOLLIN, [&](uint32_t) {
      signalfd_siginfo taken{};
      reloading |= read(reload_signal_.get(), &taken, sizeof taken) > 0;
    });
    const auto metrics =
        config_.metrics_address ? serve_metrics(*config_.metrics_address, on.control, guest.vitals) : nullptr;
    Pauser pauser(threads.main(), [&] { return stopping || reloading || guest.wants_pause(); });
    log::info("up: control on {}, {}", config_.control_listen.text(), guest.ports);
    if (!config_.recovered_name.empty()) log::info("the other nodes know this one as {}", config_.recovered_name);
    notify_supervisor("READY=1");
    while (!stopping) {
      threads.reset();
      guest.place();
      on.control.add(keeper);
      if (metrics) on.control.add(*metrics);
      on.control.add(pauser);
      threads.run();
      guest.rearrange();
      reload(std::exchange(reloading, false), guest);
    }
    notify_supervisor("STOPPING=1");
    guest.finish();
    log::info("stopped");
  }

  Threads threads;
  Placement on;
  std::unique_ptr<BlockDevice> disk;
  std::unique_ptr<TlsNetwork> network;
  HostKeeper keeper;
  SystemRandomness randomness;

 private:
  Placement placement(const CoreSettings& cores) {
    Placement made{threads.on(cores.dataplane), threads.on(cores.log), threads.on(cores.sidecar), threads.main()};
    for (const unsigned core : cores.sharing) made.workers.push_back(&threads.on(core));
    return made;
  }

  void reload(bool from_files, const Guest& guest) {
    try {
      if (from_files) keeper.reload();
      guest.take_credentials();
      if (from_files) log::info("credentials reloaded");
    } catch (const Error& error) {
      log::error("cannot reload credentials, so the old ones stay in use: {}", error.what());
    }
  }

  const NodeConfig& config_;
};

void run_standard_node(const NodeConfig& config) {
  const bool trusted = config.cluster.member(config.self).trusted;
  if (trusted) {
    forbid_core_dumps();
    keep_out_of_swap();
  }
  allow_descriptors(limits::dealers + (trusted ? config.sidecar.max_connections : 0));

  Host host(config);
  const auto clients = trusted ? std::make_unique<ClientPorts>(config, host.on.sidecar) : nullptr;
  const auto port = open_port(config.port, packets_for(config, *host.disk), host.on.dataplane);
  const auto ciphers = make_aead_source();
  const auto unix_milliseconds = [] { return std::chrono::system_clock::now().time_since_epoch() / 1ms; };
  Node node(
      config,
      {*port, *host.network, *host.disk, host.randomness, *ciphers, clients.get(), unix_milliseconds, &host.keeper},
      config.storage);
  const auto update_clients = [&] {
    if (!host.keeper.clients_outdated()) return;
    node.sidecar()->set_users(host.keeper.take_users());
    clients->reload_certificate();
  };
  host.run({.ports = describe(*port) + (trusted ? ", Redis protocol on " + config.resp_address->text() : ""),
            .vitals = [&] { return vitals_of(node); },
            .place = [&] { place(node, host.on); },
            .wants_pause = [&] { return host.keeper.clients_outdated() || node.wants_rearranging(); },
            .rearrange = [&] { node.rearrange(); },
            .take_credentials = update_clients,
            .finish = [&] { node.finish(); }});
}

void place(ByzantineNode& node, const Placement& on) {
  on.control.add(node.station());
  if (Ferry* ferry = node.ferry()) {
    on.dataplane.add(*ferry);
    Threads::join(node.ferry_rings().to_ferry, on.control, on.dataplane);
    Threads::join(node.ferry_rings().from_ferry, on.dataplane, on.control);
  }
  on.log.add(node.archive());
  join_log(node.archive().current()->rings, on.control, on);
}

/// In the terms of the alerts that both kinds share. A primary knows only that its peers are connected.
Vitals vitals_of(const byzantine::Station& station, NodeId self) {
  Vitals vitals{station.status(), station.details()};
  vitals.status.applied = vitals.status.committed;
  if (!vitals.details.ready) vitals.status.role = Role::candidate;
  vitals.details.answering = vitals.status.links;
  vitals.details.answering.push_back(self);
  return vitals;
}

void run_byzantine_node(const NodeConfig& config) {
  // A dump would hold its signing key, and travel further than its folder does.
  forbid_core_dumps();
  allow_descriptors(limits::dealers);
  const std::unique_ptr<byzantine::Council> council = load_council(config.credentials, config.cluster);
  const byzantine::Secrets secrets = load_secrets(config, *council);

  Host host(config);
  const auto port =
      config.has_port ? open_port(config.port, Ferry::packets_needed(config.cluster), host.on.dataplane) : nullptr;
  const auto ciphers = make_aead_source();
  ByzantineNode node(config, *council, secrets,
                     {*host.network, *host.disk, host.randomness, &host.keeper, port.get(), ciphers.get()},
                     config.storage);
  host.run({.ports = fmt::format("{}, as one of {} Byzantine nodes", port ? describe(*port) : "no data port",
                                 council->size()),
            .vitals = [&] { return vitals_of(node.station(), config.self); },
            .place = [&] { place(node, host.on); },
            .finish = [&] { node.finish(); }});
}

}  // namespace

void run_on_host(const NodeConfig& config) {
  keep_batch_memory();
  config.cluster.is_byzantine() ? run_byzantine_node(config) : run_standard_node(config);
}

}  // namespace sherd
