#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor/host_checks.hpp"

namespace sherd::cli::doctor {
namespace {

std::string of_core(unsigned core, std::string_view file) {
  return fmt::format("/sys/devices/system/cpu/cpu{}/{}", core, file);
}

Cores without(Cores cores, const Cores& others) {
  std::erase_if(cores, [&](unsigned core) { return others.contains(core); });
  return cores;
}

/// Such as "core 2" or "cores 2-3".
std::string name_cores(const Cores& cores) {
  return fmt::format("core{} {}", cores.size() == 1 ? "" : "s", format_cores(cores));
}

class CoreCheck {
 public:
  CoreCheck(const Host& host, const PciDevice* nic, Findings& findings)
      : host_(host),
        facts_(host.facts),
        check_(findings, "cores"),
        findings_(findings),
        online_(facts_.cores("/sys/devices/system/cpu/online")),
        allowed_(facts_.cores("process/allowed_cores")),
        isolated_(facts_.cores("/sys/devices/system/cpu/isolated")) {
    isolated_.merge(facts_.cores("/sys/fs/cgroup/cpuset.cpus.isolated"));
    if (nic != nullptr && nic->numa_node) {
      near_nic_ = facts_.cores(fmt::format("/sys/devices/system/node/node{}/cpulist", *nic->numa_node));
    }
    if (host.node == nullptr) return;
    for (const auto& [core, stage] : host.node->cores) pinned_.insert(core);
  }

  void run() const {
    if (host_.node == nullptr) {
      return check_.note(fmt::format("{} online, {} isolated", format_cores(online_),
                                     isolated_.empty() ? "none" : format_cores(isolated_)));
    }
    const size_t before = findings_.size();
    dataplane_has_a_core();
    if (!all_exist()) return;
    if (!pinned_.empty() && without(allowed_, pinned_).empty()) {
      return check_.warn("every core busy-polls, which leaves none for the control plane and the kernel",
                         host_.node->start_with(fmt::format("cores.{}=", host_.node->cores.begin()->second)));
    }
    are_near_the_nic();
    share_no_physical_core();
    are_isolated();
    run_at_full_speed();
    if (findings_.size() != before) return;
    if (pinned_.empty()) return check_.skip("no stage is given a core, so none needs isolating");
    check_.ok(name_cores(pinned_) + ": isolated, with no timer tick and no busy sibling thread");
  }

 private:
  Cores siblings(unsigned core) const { return facts_.cores(of_core(core, "topology/thread_siblings_list")); }

  /// The setting that puts the stage on `from` on the best spare core, or takes its core away if there is none.
  std::string move(const std::string& stage, std::optional<unsigned> from) const {
    Cores spare = without(allowed_, pinned_);
    for (const unsigned core : pinned_) spare = core == from ? spare : without(spare, siblings(core));
    // The kernel does its own work on the first.
    spare = without(without(spare, {0}), siblings(0));
    const auto merit = [&](unsigned core) { return std::pair{near_nic_.contains(core), isolated_.contains(core)}; };
    std::vector<std::string> cores;
    for (const auto& [core, owner] : host_.node->cores) {
      if (owner == stage && core != from) cores.push_back(std::to_string(core));
    }
    if (!spare.empty()) cores.push_back(std::to_string(*std::ranges::max_element(spare, {}, merit)));
    return host_.node->start_with(fmt::format("cores.{}={}", stage, join(cores, ",")));
  }

  void dataplane_has_a_core() const {
    const auto is_dataplane = [](const auto& entry) { return entry.second == "dataplane"; };
    if (!host_.uses(PortDriver::pci) || std::ranges::any_of(host_.node->cores, is_dataplane)) return;
    check_.warn("a pci port cannot wake a sleeping thread, and the dataplane has no core to poll on",
                move("dataplane", std::nullopt));
  }

  bool all_exist() const {
    const Cores missing = without(pinned_, allowed_);
    for (const unsigned core : missing) {
      const std::string& stage = host_.node->cores.at(core);
      check_.fail(fmt::format("cores.{} names core {}, and {} {}", stage, core,
                              online_.contains(core) ? "this process's cpuset has only" : "the host has only",
                              name_cores(online_.contains(core) ? allowed_ : online_)),
                  move(stage, core));
    }
    return missing.empty();
  }

  void are_near_the_nic() const {
    for (const auto& [core, stage] : host_.node->cores) {
      const bool touches_packets = stage == "dataplane" || stage == "sharing";
      if (!touches_packets || near_nic_.empty() || near_nic_.contains(core)) continue;
      check_.warn(
          fmt::format("cores.{} names core {}, and the NIC's NUMA node has {}", stage, core, name_cores(near_nic_)),
          move(stage, core));
    }
  }

  void share_no_physical_core() const {
    for (const auto& [core, stage] : host_.node->cores) {
      for (const unsigned sibling : siblings(core)) {
        if (sibling >= core || !pinned_.contains(sibling)) continue;
        check_.warn(fmt::format("cores {} and {} are threads of one physical core, and both busy-poll", sibling, core),
                    move(stage, core));
      }
    }
  }

  void are_isolated() const {
    // Work on a sibling thread takes from the same physical core.
    Cores wanted = pinned_;
    for (const unsigned core : pinned_) wanted.merge(siblings(core));
    if (without(online_, wanted).empty()) wanted = pinned_;
    const Cores crowded = without(wanted, isolated_);
    const Cores ticking = without(pinned_, facts_.cores("/sys/devices/system/cpu/nohz_full"));
    if (crowded.empty() && ticking.empty()) return;
    const std::string detail = crowded.empty()
                                   ? "the timer still interrupts " + name_cores(ticking)
                                   : fmt::format("other work may be scheduled on {}{}", name_cores(crowded),
                                                 without(crowded, pinned_).empty() ? "" : ", counting sibling threads");
    // The new parameters replace the old, so they keep what is isolated already.
    wanted.merge(Cores(isolated_));
    check_.warn(detail, add_kernel_parameters(
                            "cores", fmt::format("isolcpus=managed_irq,domain,{0} nohz_full={0} irqaffinity={1}",
                                                 format_cores(wanted), format_cores(without(online_, wanted)))));
  }

  void run_at_full_speed() const {
    Cores slowed = pinned_;
    std::erase_if(slowed, [&](unsigned core) {
      const std::string governor = facts_.text(of_core(core, "cpufreq/scaling_governor"));
      return governor.empty() || governor == "performance";
    });
    if (slowed.empty()) return;
    std::vector<std::string> files;
    for (const unsigned core : slowed) files.push_back(of_core(core, "cpufreq/scaling_governor"));
    check_.warn("the frequency governor may slow " + name_cores(slowed),
                "echo performance | sudo tee " + join(files, " "));
  }

  const Host& host_;
  const Facts& facts_;
  Check check_;
  const Findings& findings_;
  Cores online_;
  Cores allowed_;
  Cores isolated_;
  Cores near_nic_;
  Cores pinned_;
};

}  // namespace

void check_processor(const Host& host, const PciDevice* nic, Findings& findings) {
  const Check check(findings, "cpu");
  if (!host.facts.has("/proc/cpuinfo/flags")) return check.skip("/proc/cpuinfo lists no x86 features");
  const auto those = [&](std::string_view flags, bool present) {
    std::vector<std::string> chosen = split(flags);
    std::erase_if(chosen,
                  [&](const auto& flag) { return host.facts.has_word("/proc/cpuinfo/flags", flag) != present; });
    return join(chosen);
  };
  const std::string model = host.facts.text("/proc/cpuinfo/model_name");
  const std::string fix = host.facts.has_word("/proc/cpuinfo/flags", "hypervisor")
                              ? "virt-xml GUEST --edit --cpu host-passthrough  # on the hypervisor; QEMU's is -cpu host"
                              : "sudo systemctl reboot --firmware-setup  # turn them on, if the processor has them";
  const bool dpdk = nic != nullptr || (host.node != nullptr && !host.uses(PortDriver::udp));
  if (const std::string missing = those("ssse3 sse4_1 sse4_2", false); dpdk && !missing.empty()) {
    return check.fail(fmt::format("{} lacks {}, without which DPDK does not start", model, missing), fix);
  }
  if (const std::string missing = those("aes pclmulqdq avx2", false); !missing.empty()) {
    return check.warn(fmt::format("{} lacks {}, so dealing or sealing falls back to slow code", model, missing), fix);
  }
  check.ok(fmt::format("{} has {}", model, those("aes pclmulqdq avx2 avx512bw vaes gfni", true)));
}

void check_cores(const Host& host, const PciDevice* nic, Findings& findings) { CoreCheck(host, nic, findings).run(); }

}  // namespace sherd::cli::doctor
