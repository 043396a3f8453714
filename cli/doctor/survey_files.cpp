#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>

#include "cli/doctor/survey.hpp"

namespace sherd::cli::doctor {
namespace {

namespace fs = std::filesystem;

/// The rest of the kernel's command line is nobody's business, and a capture may be passed around.
constexpr std::array<std::string_view, 3> kernel_parameters{"intel_iommu", "amd_iommu", "iommu"};

class Tree {
 public:
  Tree(Facts& facts, const fs::path& root) : facts_(facts), root_(root) {}

  fs::path at(const std::string& name) const { return root_ / name.substr(1); }

  std::vector<std::string> lines(const std::string& name) const {
    std::vector<std::string> lines;
    std::ifstream file(at(name));
    for (std::string line; std::getline(file, line);) lines.push_back(line);
    return lines;
  }

  /// The full names of a folder's entries that are `stem` and then a digit, or of all if there is no stem.
  std::vector<std::string> entries(const std::string& name, const std::string& stem = "") const {
    std::vector<std::string> names;
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(at(name), ignored)) {
      const std::string own = entry.path().filename();
      if (stem.empty() || (own.starts_with(stem) && leading_number(own.substr(stem.size())))) {
        names.push_back(fs::path(name) / own);
      }
    }
    return names;
  }

  void file(const std::string& name) const {
    for (const std::string& line : lines(name)) facts_.add(name, line);
  }

  void link(const std::string& name) const {
    std::error_code missing;
    const fs::path target = fs::read_symlink(at(name), missing);
    if (!missing) facts_.add(name, target.filename().string());
  }

  /// Of a file with one labelled field a line, the first line with each label, as NAME/LABEL.
  void fields(const std::string& name, std::initializer_list<std::string_view> labels) const {
    const std::vector<std::string> all = lines(name);
    for (const std::string_view label : labels) {
      const auto line = std::ranges::find_if(all, [&](const std::string& each) { return each.starts_with(label); });
      if (line == all.end()) continue;
      facts_.add(name + "/" + join(split(label), "_"), join(split(line->substr(label.size()), " \t:"), " "));
    }
  }

 private:
  Facts& facts_;
  const fs::path& root_;
};

void survey_processors(const Tree& tree) {
  tree.fields("/proc/cpuinfo", {"vendor_id", "model name", "flags"});
  for (const char* list : {"online", "isolated", "nohz_full"})
    tree.file(std::string("/sys/devices/system/cpu/") + list);
  tree.file("/sys/fs/cgroup/cpuset.cpus.isolated");
  for (const std::string& core : tree.entries("/sys/devices/system/cpu", "cpu")) {
    tree.file(core + "/topology/thread_siblings_list");
    tree.file(core + "/cpufreq/scaling_governor");
  }
}

void survey_memory(const Tree& tree) {
  tree.fields("/proc/meminfo", {"SwapTotal"});
  std::vector<std::string> homes = tree.entries("/sys/devices/system/node", "node");
  for (const std::string& node : homes) tree.file(node + "/cpulist");
  // A kernel built without NUMA has only the totals.
  if (homes.empty()) homes.emplace_back("/sys/kernel/mm");
  for (const std::string& home : homes) {
    for (const std::string& size : tree.entries(home + "/hugepages")) {
      tree.file(size + "/nr_hugepages");
      tree.file(size + "/free_hugepages");
    }
  }
}

void survey_devices(const Tree& tree, Facts& facts) {
  for (const std::string& device : tree.entries("/sys/bus/pci/devices")) {
    tree.file(device + "/class");
    tree.link(device + "/driver");
    tree.link(device + "/iommu_group");
    if (!facts.text(device + "/class").starts_with("0x02")) continue;
    for (const char* name : {"vendor", "device", "numa_node", "current_link_width", "max_link_width"}) {
      tree.file(device + "/" + name);
    }
    const std::string group = "/sys/kernel/iommu_groups/" + facts.text(device + "/iommu_group");
    for (const char* name : {"/type", "/name"}) {
      if (!facts.has(group + name)) tree.file(group + name);
    }
  }
  tree.file("/sys/module/vfio/parameters/enable_unsafe_noiommu_mode");
  for (const std::string& group : tree.entries("/dev/vfio")) {
    facts.add(group, faccessat(AT_FDCWD, tree.at(group).c_str(), R_OK | W_OK, AT_EACCESS) == 0 ? "usable" : "denied");
  }
  if (access(tree.at("/usr/bin/dpdk-devbind.py").c_str(), X_OK) == 0) facts.add("/usr/bin/dpdk-devbind.py", "usable");
}

}  // namespace

void survey_files(Facts& facts, const fs::path& root) {
  const Tree tree(facts, root);
  survey_processors(tree);
  survey_memory(tree);
  survey_devices(tree, facts);
  for (const char* name : {"kernel/osrelease", "kernel/io_uring_disabled", "net/core/rmem_max", "net/core/wmem_max"}) {
    tree.file(std::string("/proc/sys/") + name);
  }
  tree.fields("/proc/self/status", {"Uid", "CapEff"});
  tree.fields("/proc/self/limits", {"Max locked memory"});
  std::vector<std::string> parameters = split(join(tree.lines("/proc/cmdline"), " "));
  std::erase_if(parameters, [](const std::string& parameter) {
    return std::ranges::count(kernel_parameters, parameter.substr(0, parameter.find('='))) == 0;
  });
  facts.add("/proc/cmdline", join(parameters, " "));
}

}  // namespace sherd::cli::doctor
