#include "cli/line_rate/flags.hpp"

#include <netinet/in.h>

#include <set>

#include "base/codec.hpp"
#include "base/error.hpp"

namespace sherd::line_rate {
namespace {

/// The size at which the sidecar stops waiting for more.
constexpr size_t usual_batch_bytes = 64 * KiB;
/// What a leader lets be uncommitted.
constexpr size_t usual_bytes_in_flight = 4 * MiB;

/// In the range that is set aside for benchmarks.
Address usual_address(uint8_t host) { return {.host = {198, 18, 0, host}, .port = 7400}; }

Workload workload_from(const Flags& flags) {
  Workload workload{.batches = flags.batches, .stages = !flags.no_stages};
  Shape& shape = workload.shape;
  shape = {flags.nodes.value_or(shape.nodes), flags.threshold.value_or(shape.threshold),
           flags.scheme.value_or(shape.scheme)};
  if (!shape.sound()) {
    throw Error(
        "--threshold {} needs --nodes of at least {}, so that the voters' shares can be checked without the "
        "leader's",
        shape.threshold, shape.threshold + 1);
  }
  workload.value_bytes = flags.value_size.value_or(workload.value_bytes);
  workload.batch_values = flags.batch.value_or(std::max<size_t>(usual_batch_bytes / workload.value_bytes, 1));
  const size_t bytes = workload.batch_bytes();
  if (bytes > most_batch_bytes) {
    throw Error("a batch of {} bytes is over the limit of {} MiB; with this --value-size, --batch can be at most {}",
                bytes, most_batch_bytes / MiB, most_batch_bytes / workload.value_bytes);
  }
  workload.in_flight =
      flags.in_flight.value_or(std::clamp<size_t>(usual_bytes_in_flight / bytes, 2, most_batches_in_flight));
  if (workload.in_flight * bytes > most_bytes_in_flight) {
    throw Error("at most {} MiB may be in flight; with batches of {} bytes, --in-flight can be at most {}",
                most_bytes_in_flight / MiB, bytes, most_bytes_in_flight / bytes);
  }
  if (flags.batches && flags.duration) throw Error("--batches and --duration both say when to stop; give one");
  workload.ramp = flags.ramp.value_or(workload.ramp);
  workload.duration = flags.duration.value_or(workload.duration);
  return workload;
}

void check_devices(const Flags& flags) {
  const bool both = flags.ends == Ends::both;
  const bool own_devices = flags.driver == PortDriver::pci || flags.driver == PortDriver::vdev;
  if (flags.driver == PortDriver::ring && !both) {
    throw Error("a ring joins two ports of one process; for an --end on its own, choose --driver memif, pci or vdev");
  }
  if (flags.driver == PortDriver::ring && !flags.device.empty()) {
    throw Error("a ring needs no --device; say what kind of device it is with --driver");
  }
  if (flags.driver == PortDriver::memif && !both && flags.device.empty()) {
    throw Error("two memif processes meet at a socket; give both the same path with --device");
  }
  if (own_devices && flags.device.empty()) throw Error("this --driver needs a --device");
  if (own_devices && both && (flags.far_device.empty() || flags.far_device == flags.device)) {
    throw Error("the voters need a port of their own; name it with --far-device, or run them elsewhere with --end");
  }
  if (!(own_devices && both) && !flags.far_device.empty()) {
    throw Error("--far-device is for both ends in one process, on --driver pci or vdev; leave it out");
  }
  if (!own_devices && (flags.queues || flags.no_offloads)) {
    throw Error("--queues and --no-offloads are for --driver pci or vdev; leave them out");
  }
}

void check_cores(const Flags& flags) {
  if (flags.ends == Ends::leader && flags.voters_core) throw Error("--voters-core belongs with --end voters");
  std::set<std::optional<unsigned>> taken{flags.leader_core, flags.voters_core};
  for (const unsigned core : flags.sharing_cores) {
    if (!taken.insert(core).second) throw Error("core {} is named twice; give each --sharing-core its own", core);
  }
  if (!flags.sharing_cores.empty() && !flags.leader_core) {
    throw Error("--sharing-core needs --leader-core, since a leader that naps would keep its workers waiting");
  }
}

/// A port would only warn of a missing route, and the run would then wait out its patience.
void check_addresses(const PortSettings& leader, const PortSettings& voters) {
  const uint64_t difference =
      ntohl(load<uint32_t>(leader.address.host.data()) ^ load<uint32_t>(voters.address.host.data()));
  if (difference == 0) {
    throw Error("both ends are at {}; give --leader-address and --voters-address different hosts",
                leader.address.host_text());
  }
  if (difference >> (32 - leader.prefix_length) != 0 && !leader.gateway) {
    throw Error("{} and {} are not in one /{}; correct the addresses or --prefix-length, or give a --gateway",
                leader.address.host_text(), voters.address.host_text(), leader.prefix_length);
  }
}

}  // namespace

Options options_from(const Flags& flags) {
  check_devices(flags);
  check_cores(flags);
  Options options{.ends = flags.ends,
                  .workload = workload_from(flags),
                  .leader_core = flags.leader_core,
                  .voters_core = flags.voters_core,
                  .sharing_cores = flags.sharing_cores,
                  .link_bits_per_second = flags.link_speed,
                  .json = flags.json};
  options.patience = flags.patience.value_or(options.patience);

  PortSettings& port = options.leader_port;
  port.driver = flags.driver;
  port.address = flags.leader_address.value_or(usual_address(1));
  port.mtu = flags.mtu.value_or(port.mtu);
  port.device = flags.driver == PortDriver::ring ? "line-rate" : flags.device;
  port.prefix_length = flags.prefix_length.value_or(port.prefix_length);
  port.gateway = flags.gateway;
  port.vlan = flags.vlan.value_or(port.vlan);
  port.queues = flags.queues.value_or(port.queues);
  port.offloads = !flags.no_offloads;
  port.eal_arguments = flags.eal_arguments;
  // DPDK's heap would be sized for the first device alone. It is touched only as it is used.
  if (flags.driver == PortDriver::vdev && flags.ends == Ends::both && flags.eal_arguments.empty()) {
    port.eal_arguments = {"-m", "2048"};
  }

  PortSettings& far = options.voters_port = port;
  far.address = flags.voters_address.value_or(usual_address(2));
  far.memif_server = true;
  if (!flags.far_device.empty()) far.device = flags.far_device;
  check_addresses(port, far);
  return options;
}

}  // namespace sherd::line_rate
