#include "dataplane/dpdk/numa.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

#include "base/limits.hpp"

namespace sherd {
namespace {

namespace fs = std::filesystem;

std::string node_folder(int numa_node) { return fmt::format("devices/system/node/node{}", numa_node); }

/// `list` is such as "0-7,16,18-23".
bool lists_core(const std::string& list, unsigned core) {
  std::istringstream text(list);
  for (unsigned first = 0; text >> first; text.ignore()) {
    unsigned last = first;
    if (text.peek() == '-') text.ignore() >> last;
    if (first <= core && core <= last) return true;
  }
  return false;
}

}  // namespace

std::string hugepage_command(size_t bytes, int numa_node, const fs::path& sysfs) {
  constexpr size_t page_bytes = 2 * MiB;
  const std::string file =
      fmt::format("{}/hugepages/hugepages-2048kB/nr_hugepages", numa_node < 0 ? "kernel/mm" : node_folder(numa_node));
  size_t reserved = 0;
  std::ifstream(sysfs / file) >> reserved;
  return fmt::format("echo {} > /sys/{}", reserved + (bytes + page_bytes - 1) / page_bytes, file);
}

std::string distant_core_warning(const std::string& name, int numa_node, unsigned core, const fs::path& sysfs) {
  std::string near_cores;
  if (numa_node >= 0) std::ifstream(sysfs / node_folder(numa_node) / "cpulist") >> near_cores;
  if (near_cores.empty() || lists_core(near_cores, core)) return "";
  return fmt::format(
      "{} is on NUMA node {} and the dataplane's core {} is not, so every packet crosses between nodes; set "
      "cores.dataplane to one of {}",
      name, numa_node, core, near_cores);
}

}  // namespace sherd
