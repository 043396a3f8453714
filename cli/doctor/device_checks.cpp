#include <fmt/core.h>

#include <algorithm>

#include "cli/console.hpp"
#include "cli/doctor/host_checks.hpp"
#include "cli/doctor/interface_stack.hpp"

namespace sherd::cli::doctor {
namespace {

/// The other devices that VFIO cannot tell apart from this one, and that the kernel still drives.
std::vector<const PciDevice*> obstacles_in_group(const Host& host, const PciDevice& nic) {
  std::vector<const PciDevice*> obstacles;
  for (const PciDevice& other : host.devices) {
    const bool harmless =
        other.driver.empty() || other.on_vfio() || other.driver == "pci-stub" || other.driver == "pcieport";
    if (&other != &nic && !nic.iommu_group.empty() && other.iommu_group == nic.iommu_group && !harmless) {
      obstacles.push_back(&other);
    }
  }
  return obstacles;
}

/// Not a disk controller, say, nor a way in to the host.
bool can_be_spared(const Host& host, const PciDevice& device) {
  const bool unseen =
      !device.driver.empty() && !device.on_vfio() && !device.on_uio() && host.network.on_device(device.address).empty();
  return device.is_nic && !unseen && host.network.duties_of_device(device.address).empty();
}

bool group_can_be_spared(const Host& host, const PciDevice& nic) {
  return can_be_spared(host, nic) && std::ranges::all_of(obstacles_in_group(host, nic), [&](const PciDevice* other) {
           return can_be_spared(host, *other);
         });
}

/// What is offered in place of any command that would cut the host off.
std::string choose_another(const Host& host) {
  for (const bool bound : {false, true}) {
    for (const PciDevice& device : host.devices) {
      if ((device.on_vfio() || device.on_uio()) != bound || !group_can_be_spared(host, device)) continue;
      return fmt::format("sherd doctor --device {}  # this NIC is spare{}", shell_word(device.address),
                         bound ? ", unless a DPDK program or a guest has it" : "");
    }
  }
  const std::string start = host.node != nullptr ? host.node->start : "sherd-node --config FILE";
  return start + " --set data.driver=af_xdp --set data.device=INTERFACE  # no NIC is spare, and af_xdp shares one";
}

std::string bind(const Host& host, const PciDevice& device) {
  std::string command = host.facts.has("/usr/bin/dpdk-devbind.py") ? "" : "sudo apt-get install dpdk && ";
  command += "sudo modprobe vfio-pci && ";
  // The script leaves alone a device that has a route.
  for (const Interface* interface : host.network.on_device(device.address)) {
    if (interface->up) command += fmt::format("sudo ip link set {} down && ", shell_word(interface->name));
  }
  return command + "sudo dpdk-devbind.py --bind=vfio-pci " + shell_word(device.address);
}

std::string turn_iommu_on(const Host& host) {
  const Facts& facts = host.facts;
  for (const char* parameter : {"intel_iommu=off", "amd_iommu=off", "iommu=off"}) {
    if (!facts.has_word("/proc/cmdline", parameter)) continue;
    return fmt::format(R"(sudo sed -i 's/\b{}\b//' /etc/default/grub && sudo update-grub  # and reboot)", parameter);
  }
  if (facts.has_word("/proc/cpuinfo/flags", "hypervisor")) {
    return "sudo modprobe vfio && echo 1 | sudo tee /sys/module/vfio/parameters/enable_unsafe_noiommu_mode  # unless "
           "the hypervisor can add an IOMMU";
  }
  if (facts.text("/proc/cpuinfo/vendor_id") == "GenuineIntel" && !facts.has_word("/proc/cmdline", "intel_iommu=on")) {
    return add_kernel_parameters("iommu", "intel_iommu=on iommu=pt");
  }
  return "sudo systemctl reboot --firmware-setup  # turn on VT-d or AMD-Vi";
}

void check_group(const Host& host, const PciDevice& nic, const Check& check) {
  const std::vector<const PciDevice*> obstacles = obstacles_in_group(host, nic);
  if (obstacles.empty()) {
    return check.ok(fmt::format("on, and the kernel drives nothing else in group {}", nic.iommu_group));
  }
  std::vector<std::string> names;
  std::vector<std::string> commands;
  for (const PciDevice* other : obstacles) {
    const std::vector<std::string> duties = host.network.duties_of_device(other->address);
    names.push_back(
        fmt::format("{} ({}{}{})", other->address, other->driver, duties.empty() ? "" : ", with ", join(duties)));
    commands.push_back(bind(host, *other));
  }
  check.fail(fmt::format("VFIO takes a whole group, and group {} also has {}", nic.iommu_group, join(names)),
             group_can_be_spared(host, nic) ? join(commands, " && ") : choose_another(host));
}

bool are_only_addresses(const std::vector<std::string>& duties) {
  return std::ranges::all_of(duties, [](const std::string& duty) { return duty.starts_with(address_duty); });
}

/// The same rule as require_idle_interfaces(), with which a node refuses such a NIC.
void check_shared(const Host& host, const PciDevice& nic, const std::string& detail, const Check& check) {
  std::vector<std::string> names;
  std::vector<std::string> commands;
  for (const Interface* interface : host.network.on_device(nic.address)) {
    for (const Interface* each : stack_on(host.network, *interface)) {
      if (each->addresses.empty() || std::ranges::count(names, each->name) != 0) continue;
      names.push_back(each->name);
      commands.push_back("sudo ip address flush dev " + shell_word(each->name));
    }
  }
  if (names.empty()) return check.ok(detail + ", through which DPDK can take it without rebinding");
  check.fail(fmt::format("DPDK would take all the traffic of {}, and the host has an address on it, on {}; use another "
                         "NIC or the af_xdp driver",
                         nic.address, join(names)),
             are_only_addresses(host.network.duties_of_device(nic.address))
                 ? join(commands, " && ") + "  # only if the host is not reached there, and does not need it"
                 : choose_another(host));
}

void check_slot(const Host& host, const PciDevice& nic, Findings& findings) {
  const uint64_t lanes = host.facts.number(nic.folder + "/current_link_width").value_or(0);
  const uint64_t most = host.facts.number(nic.folder + "/max_link_width").value_or(0);
  // A virtual function has none of its own, and 255 means unknown.
  if (lanes == 0 || lanes >= most || most == 255) return;
  Check(findings, "device")
      .warn(fmt::format("{} runs on {} of its {} PCIe lanes", nic.address, lanes, most),
            "sudo dmidecode --type slot  # move the NIC to a wider one");
}

}  // namespace

void check_management(const Host& host, const std::string& name, const std::vector<std::string>& duties,
                      Findings& findings) {
  const Check check(findings, "management");
  if (duties.empty()) {
    return check.ok(fmt::format("{} carries no address, default route, bridge or SSH session", name));
  }
  check.warn(fmt::format("{} carries {}. Giving it to DPDK can cut this host off{}", name, join(duties),
                         are_only_addresses(duties) ? ". If the host does not need the address, remove it first" : ""),
             choose_another(host));
}

void check_iommu(const Host& host, const PciDevice* nic, Findings& findings) {
  const Check check(findings, "iommu");
  const auto group_file = [&](const PciDevice& device, std::string_view name) {
    return host.facts.text(fmt::format("/sys/kernel/iommu_groups/{}/{}", device.iommu_group, name));
  };
  const auto is_protected = [&](const PciDevice& device) {
    return !device.iommu_group.empty() && group_file(device, "name") != "vfio-noiommu";
  };
  if (nic == nullptr) {
    if (std::ranges::any_of(host.devices, is_protected)) return check.ok("on");
    return check.note("off or absent; only the pci driver needs one",
                      "sherd doctor --device NIC  # if DPDK is to have one");
  }
  if (nic->shared()) return check.skip(nic->driver + " maps DPDK's memory itself");
  if (nic->on_uio() && is_protected(*nic) && group_file(*nic, "type") != "identity") {
    return check.fail(fmt::format("it translates addresses, and {} gives the NIC physical ones", nic->driver),
                      bind(host, *nic));
  }
  if (is_protected(*nic) && !nic->on_uio()) return check_group(host, *nic, check);
  const bool allowed = host.facts.text("/sys/module/vfio/parameters/enable_unsafe_noiommu_mode") == "Y";
  if (!allowed && !nic->on_uio()) {
    return check.fail(fmt::format("off or absent, so vfio-pci cannot take {}", nic->address), turn_iommu_on(host));
  }
  const bool in_guest = host.facts.has_word("/proc/cpuinfo/flags", "hypervisor");
  const std::string add_one =
      in_guest ? "virt-xml GUEST --add-device --iommu model=intel  # on the hypervisor" : turn_iommu_on(host);
  check.warn(fmt::format("not in use, so {} can read and write all of the host's memory", nic->address),
             is_protected(*nic) ? bind(host, *nic) : add_one);
}

void check_binding(const Host& host, const PciDevice& nic, bool vetting, Findings& findings) {
  const Check check(findings, "binding");
  const std::string detail =
      fmt::format("{} is bound to {}", nic.address, nic.driver.empty() ? "no driver" : nic.driver);
  const bool unprotected = host.facts.has("/dev/vfio/noiommu-" + nic.iommu_group);
  const std::string group = fmt::format("/dev/vfio/{}{}", unprotected ? "noiommu-" : "", nic.iommu_group);
  if (nic.shared()) {
    check_shared(host, nic, detail, check);
  } else if (!nic.on_vfio() && !nic.on_uio()) {
    const Verdict verdict = vetting ? Verdict::note : Verdict::failed;
    if (group_can_be_spared(host, nic)) {
      check.add(verdict, detail + ", and DPDK needs vfio-pci", bind(host, nic));
    } else {
      check.add(verdict, detail + ", and the host may depend on it or on its IOMMU group", choose_another(host));
    }
  } else if (nic.on_vfio() && !host.facts.has(group)) {
    check.fail(fmt::format("{}, but there is no {}", detail, group),
               fmt::format("docker run --device /dev/vfio/vfio --device {} IMAGE  # a container must be given both",
                           shell_word(group)));
  } else if (nic.on_vfio() && host.facts.text(group) != "usable") {
    const std::optional<uint64_t> user = host.facts.number("/proc/self/status/Uid");
    check.fail(fmt::format("{}, but this user may not open {}", detail, group),
               fmt::format("sudo chown {} {}  # if the node runs as that user", user ? std::to_string(*user) : "UID",
                           shell_word(group)));
  } else if ((nic.on_uio() || unprotected) && host.facts.number("/proc/self/status/Uid") != 0) {
    check.fail(detail + " without an IOMMU, and only root may learn physical addresses",
               "sudo " + (host.node != nullptr ? host.node->start : "sherd-node --config FILE"));
  } else {
    check.ok(detail);
  }
  check_slot(host, nic, findings);
}

}  // namespace sherd::cli::doctor
