#include "node/host.hpp"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/sysinfo.h>

#include <ctime>

#include "base/error.hpp"
#include "bpf/filtered_port.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/partition/depot.hpp"
#include "dataplane/dpdk/dpdk_port.hpp"
#include "link/aead/gcm.hpp"
#include "link/tls/tls_network.hpp"
#include "link/udp/udp_port.hpp"
#include "node/client_ports.hpp"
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

Vitals vitals_of(Node& node) {
  return {node.steward().status(), node.steward().details(), node.sidecar_rings().gauges.latency_nanoseconds.get()};
}

void reload(HostKeeper& keeper, bool from_files, Node& node, ClientPorts* clients) {
  try {
    if (from_files) keeper.reload();
    if (keeper.clients_outdated()) {
      node.sidecar()->set_users(keeper.take_users());
      clients->reload_certificate();
    }
    if (from_files) log::info("credentials reloaded");
  } catch (const Error& error) {
    log::error("cannot reload credentials, so the old ones stay in use: {}", error.what());
  }
}

}  // namespace

void run_on_host(const NodeConfig& config) {
  const Descriptor stop_signals = catch_stop_signals();
  const Descriptor reload_signal = catch_reload_signal();
  const bool trusted = config.cluster.member(config.self).trusted;
  if (trusted) {
    forbid_core_dumps();
    keep_out_of_swap();
  }
  allow_descriptors(limits::dealers + (trusted ? config.sidecar.max_connections : 0));
  keep_batch_memory();

  const SystemClock clock;
  Threads threads(clock);
  const CoreSettings& cores = config.cores;
  Placement on{threads.on(cores.dataplane), threads.on(cores.log), threads.on(cores.sidecar), threads.main()};
  for (const unsigned core : cores.sharing) on.workers.push_back(&threads.on(core));
  bool stopping = false;
  bool reloading = false;
  const Watch stopper(threads.main(), stop_signals.get(), EPOLLIN, [&](uint32_t) { stopping = true; });
  const Watch reloader(threads.main(), reload_signal.get(), EPOLLIN, [&](uint32_t) {
    signalfd_siginfo taken{};
    reloading |= read(reload_signal.get(), &taken, sizeof taken) > 0;
  });

  // The folder's lock comes first: a second start of one node must not touch the first one's port.
  const auto disk = open_folder(config.data_folder, on.log);
  const auto network = open_tls_network(config.credentials, config.control_listen, on.control);
  HostKeeper keeper(config, *network);
  const auto clients = trusted ? std::make_unique<ClientPorts>(config, on.sidecar) : nullptr;
  const auto open_kernel_port = config.port.filter.enabled ? open_filtered_udp_port : open_udp_port;
  const auto open_port = config.port.driver == PortDriver::udp ? open_kernel_port : open_dpdk_port;
  const auto port = open_port(config.port, packets_for(config, *disk), on.dataplane);
  const auto ciphers = make_aead_source();
  SystemRandomness randomness;
  const auto unix_milliseconds = [] { return std::chrono::system_clock::now().time_since_epoch() / 1ms; };

  Node node(config, {*port, *network, *disk, randomness, *ciphers, clients.get(), unix_milliseconds, &keeper},
            config.storage);
  const auto metrics = config.metrics_address
                           ? serve_metrics(*config.metrics_address, on.control, [&] { return vitals_of(node); })
                           : nullptr;
  Pauser pauser(threads.main(),
                [&] { return stopping || reloading || keeper.clients_outdated() || node.wants_rearranging(); });
  log::info("up: control on {}, data on {} ({}){}", config.control_listen.text(), port->address().text(), port->kind(),
            trusted ? ", Redis protocol on " + config.resp_address->text() : "");
  if (!config.recovered_name.empty()) log::info("the other nodes know this one as {}", config.recovered_name);
  notify_supervisor("READY=1");
  while (!stopping) {
    threads.reset();
    place(node, on);
    on.control.add(keeper);
    if (metrics) on.control.add(*metrics);
    on.control.add(pauser);
    threads.run();
    node.rearrange();
    reload(keeper, std::exchange(reloading, false), node, clients.get());
  }
  notify_supervisor("STOPPING=1");
  node.finish();
  log::info("stopped");
}

}  // namespace sherd
