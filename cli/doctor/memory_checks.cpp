#include <fmt/core.h>
#include <linux/capability.h>

#include <algorithm>

#include "base/limits.hpp"
#include "cli/console.hpp"
#include "cli/doctor/host_checks.hpp"

namespace sherd::cli::doctor {
namespace {

constexpr size_t small_page_bytes = 2 * MiB;
constexpr const char* raise_limit = "sudo prlimit --pid $$ --memlock=unlimited  # in a unit, LimitMEMLOCK=infinity";

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

/// An estimate from above: `sherd` cannot ask DPDK, which it does not load.
size_t hugepage_bytes_needed(const Needs* node) {
  constexpr size_t without_a_node = 512 * MiB;
  constexpr size_t own_tables = 64 * MiB;
  constexpr size_t buffers_per_queue = 4 * 2048;
  constexpr size_t framing_bytes = 128;
  constexpr size_t mbuf_overhead_bytes = 512;
  if (node == nullptr) return without_a_node;
  const size_t buffer = round_up(node->port.mtu + framing_bytes, KiB) + mbuf_overhead_bytes;
  return round_up((node->packets + node->port.queues * buffers_per_queue) * buffer + own_tables, 32 * MiB);
}

/// The hugepages of one NUMA node.
struct Pool {
  std::string name;
  std::string folder;
  size_t total_bytes = 0;
  size_t free_bytes = 0;
};

std::vector<Pool> pools_of(const Facts& facts) {
  std::vector<Pool> pools;
  for (const std::string& node : facts.children("/sys/devices/system/node")) {
    pools.push_back({"NUMA " + node, fmt::format("/sys/devices/system/node/{}/hugepages", node)});
  }
  if (pools.empty()) pools.push_back({"the host", "/sys/kernel/mm/hugepages"});
  for (Pool& pool : pools) {
    for (const std::string& size : facts.children(pool.folder)) {
      const size_t page = leading_number(size.substr(size.find('-') + 1)).value_or(0) * KiB;
      pool.total_bytes += page * facts.number(fmt::format("{}/{}/nr_hugepages", pool.folder, size)).value_or(0);
      pool.free_bytes += page * facts.number(fmt::format("{}/{}/free_hugepages", pool.folder, size)).value_or(0);
    }
  }
  return pools;
}

std::string describe(const Pool& pool) {
  if (pool.total_bytes == 0) return pool.name + " has none";
  return fmt::format("{} has {} of {} MiB free", pool.name, pool.free_bytes / MiB, pool.total_bytes / MiB);
}

}  // namespace

void check_hugepages(const Host& host, const PciDevice* nic, Findings& findings) {
  const Check check(findings, "hugepages");
  const std::vector<Pool> pools = pools_of(host.facts);
  if (nic == nullptr) {
    std::vector<std::string> each(pools.size());
    std::ranges::transform(pools, each.begin(), describe);
    return check.note(join(each) + "; only the pci driver needs them");
  }
  if (host.uses(PortDriver::pci) && std::ranges::count(host.node->port.eal_arguments, "--no-huge") != 0) {
    return check.skip("data.eal_arguments has --no-huge");
  }
  // Where the firmware names no node for the NIC, any will do.
  auto pool = std::ranges::find(pools, fmt::format("NUMA node{}", nic->numa_node.value_or(0)), &Pool::name);
  if (!nic->numa_node || pool == pools.end()) pool = std::ranges::max_element(pools, {}, &Pool::free_bytes);

  const size_t needed = hugepage_bytes_needed(host.node);
  const std::string detail =
      fmt::format("{}, and a port on {} needs about {} MiB there", describe(*pool), nic->address, needed / MiB);
  if (pool->free_bytes >= needed) return check.ok(detail);
  if (host.node_is_running() && host.uses(PortDriver::pci) && pool->total_bytes >= needed) {
    return check.ok(detail + "; the running node has its own already");
  }
  const std::string file = pool->folder + "/hugepages-2048kB/nr_hugepages";
  if (!host.facts.has(file)) {
    return check.fail("the kernel has no hugepages of 2 MiB", "sudo apt-get install linux-image-amd64  # and reboot");
  }
  const size_t pages =
      host.facts.number(file).value_or(0) + round_up(needed - pool->free_bytes, small_page_bytes) / small_page_bytes;
  check.fail(detail, fmt::format("echo {} | sudo tee {}", pages, shell_word(file)));
}

void check_locked_memory(const Host& host, const PciDevice* nic, Findings& findings) {
  const Check check(findings, "locked memory");
  const std::string limits = "/proc/self/limits/Max_locked_memory";
  if (host.facts.text(limits).starts_with("unlimited")) return check.ok("no limit");
  const size_t limit = host.facts.number(limits).value_or(0);
  const std::string detail = fmt::format("the limit is {} KiB", limit / KiB);
  const bool exempt = host.has_capability(CAP_IPC_LOCK);

  if (!exempt && host.uses(PortDriver::af_xdp)) return check.fail(detail + ", and af_xdp needs it lifted", raise_limit);
  // UIO pins nothing. VFIO and RDMA charge whatever the NIC can reach to this limit.
  if (const size_t needed = hugepage_bytes_needed(host.node);
      !exempt && nic != nullptr && !nic->on_uio() && limit < needed) {
    return check.fail(fmt::format("{}, and the NIC's buffers take about {} MiB", detail, needed / MiB), raise_limit);
  }
  const bool swaps = host.facts.number("/proc/meminfo/SwapTotal").value_or(0) != 0;
  const bool locks_all = exempt && host.facts.number("/proc/self/status/Uid") == 0;
  if (swaps && !locks_all && (host.node == nullptr || host.node->trusted)) {
    return check.add(host.node != nullptr ? Verdict::warning : Verdict::note,
                     detail + ", so a trusted node's plaintext may reach the swap", raise_limit);
  }
  if (exempt) return check.ok(detail + ", from which CAP_IPC_LOCK exempts");
  if (host.node != nullptr || nic != nullptr) return check.ok(detail + ", which is enough");
  check.note(detail + ", which is enough for udp but not for af_xdp or pci", raise_limit);
}

}  // namespace sherd::cli::doctor
