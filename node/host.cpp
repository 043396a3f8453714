#include "node/host.hpp"

#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "base/error.hpp"
#include "bpf/filtered_port.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "dataplane/dpdk/dpdk_port.hpp"
#include "link/aead/gcm.hpp"
#include "link/tls/tcp.hpp"
#include "link/tls/tls_network.hpp"
#include "link/udp/udp_port.hpp"
#include "node/node.hpp"
#include "node/process.hpp"
#include "node/threads.hpp"

namespace sherd {
namespace {

/// A core dump would put plaintext on a disk.
void forbid_core_dumps() {
  const rlimit none{0, 0};
  if (setrlimit(RLIMIT_CORE, &none) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0) {
    throw Error("cannot turn core dumps off: {}", describe_errno(errno));
  }
}

/// So would swap.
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

/// On a shared thread, this order lets a write pass from client to wire to disk in one round.
void place(Node& node, const Placement& on) {
  Node::Rings& rings = node.rings();
  if (Sidecar* sidecar = node.sidecar()) on.sidecar.add(*sidecar);
  on.dataplane.add(node.dataplane());
  on.log.add(node.log());
  on.control.add(node.control_plane());
  for (size_t index = 0; index < on.workers.size(); ++index) {
    on.workers[index]->add(node.workers()[index]);
    Threads::join(rings.workers[index].jobs, on.dataplane, *on.workers[index]);
    Threads::join(rings.workers[index].done, *on.workers[index], on.dataplane);
  }
  Threads::join(rings.planes.to_dataplane, on.control, on.dataplane);
  Threads::join(rings.planes.to_control_plane, on.dataplane, on.control);
  Threads::join(rings.log.writes, on.dataplane, on.log);
  Threads::join(rings.log.durable, on.log, on.dataplane);
  Threads::join(rings.log.damage, on.log, on.dataplane);
  Threads::join(rings.log.condemnations, on.control, on.log);
  Threads::join(rings.log.reads, on.control, on.log);
  Threads::join(rings.log.pages, on.log, on.control);
  Threads::join(rings.sidecar.requests, on.sidecar, on.dataplane);
  Threads::join(rings.sidecar.events, on.dataplane, on.sidecar);
  Threads::join(rings.sidecar.relay_out, on.sidecar, on.control);
  Threads::join(rings.sidecar.relay_in, on.control, on.sidecar);
}

}  // namespace

void run_on_host(const NodeConfig& config) {
  const Descriptor stop_signals = catch_stop_signals();
  const bool trusted = config.cluster.member(config.self).trusted;
  if (trusted) {
    forbid_core_dumps();
    keep_out_of_swap();
    allow_descriptors(config.sidecar.max_connections);
  }
  keep_batch_memory();

  const SystemClock clock;
  Threads threads(clock);
  const CoreSettings& cores = config.cores;
  Placement on{threads.on(cores.dataplane), threads.on(cores.log), threads.on(cores.sidecar), threads.main()};
  for (const unsigned core : cores.sharing) on.workers.push_back(&threads.on(core));
  const Watch stopper(threads.main(), stop_signals.get(), EPOLLIN, [&](uint32_t) { threads.main().stop(); });

  // The folder's lock comes first: a second start of one node must not touch the first one's port.
  const auto disk = open_folder(config.data_folder, on.log);
  const auto network = open_tls_network(config.credentials, config.control_listen, on.control);
  const auto clients = trusted ? listen_tcp(config.resp_address.value(), on.sidecar) : nullptr;
  const auto open_kernel_port = config.port.filter.enabled ? open_filtered_udp_port : open_udp_port;
  const auto open_port = config.port.driver == PortDriver::udp ? open_kernel_port : open_dpdk_port;
  const auto port =
      open_port(config.port, Dispatcher::packets_needed(config.cluster, config.self, config.port.mtu), on.dataplane);
  const auto ciphers = make_aead_source();
  SystemRandomness randomness;

  Node node(config, {*port, *network, *disk, randomness, *ciphers, clients.get()}, config.storage);
  place(node, on);
  log::info("up: control on {}, data on {} ({}){}", config.control_listen.text(), port->address().text(), port->kind(),
            trusted ? ", Redis protocol on " + config.resp_address->text() : "");
  if (!config.recovered_name.empty()) log::info("the other nodes know this one as {}", config.recovered_name);
  threads.run();
  node.finish();
  log::info("stopped");
}

}  // namespace sherd
