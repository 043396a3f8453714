#include "cli/doctor/host_checks.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "cli/console.hpp"
#include "dataplane/dpdk/pci_checks.hpp"
#include "node/config/spellings.hpp"

namespace sherd::cli::doctor {
namespace {

constexpr const char* see_nics = "sherd doctor  # lists the NICs";

std::string as_pci_address(const std::string& text) {
  try {
    return pci_address(text);
  } catch (const Error&) {
    return {};
  }
}

const PciDevice* find_device(const Host& host, const std::string& address) {
  const auto found = std::ranges::find(host.devices, address, &PciDevice::address);
  return found == host.devices.end() ? nullptr : &*found;
}

/// Null, with a failure that says why, unless `text` is the address of a network device.
const PciDevice* find_nic(const Host& host, const std::string& text, const Check& check) {
  const std::string address = as_pci_address(text);
  const PciDevice* device = find_device(host, address);
  if (address.empty()) {
    check.fail(fmt::format("\"{}\" is neither an interface nor a PCI address such as 0000:3b:00.0", text), see_nics);
  } else if (device == nullptr) {
    check.fail("there is no PCI device " + address, see_nics);
  } else if (!device->is_nic) {
    check.fail(fmt::format("PCI device {} is not a NIC, and must not be given to DPDK", address), see_nics);
  }
  return device != nullptr && device->is_nic ? device : nullptr;
}

const PciDevice* find_nic_of_node(const Host& host, Findings& findings) {
  if (!host.uses(PortDriver::pci)) return nullptr;
  const Check check(findings, "device");
  const Interface* named = host.network.find(host.node->port.device);
  if (named == nullptr) return find_nic(host, host.node->port.device, check);
  const PciDevice* device = find_device(host, named->bus);
  check.fail(fmt::format("{} is an interface, and the pci driver takes a PCI address", named->name),
             device != nullptr ? host.node->start_with("data.device=" + device->address) : see_nics);
  return device;
}

void check_nic(const Host& host, const PciDevice& nic, bool vetting, Findings& findings) {
  std::vector<std::string> names;
  for (const Interface* interface : host.network.on_device(nic.address)) names.push_back(interface->name);
  if (names.empty() && !nic.driver.empty() && !nic.on_vfio() && !nic.on_uio()) {
    Check(findings, "management")
        .warn(fmt::format("{} has no interface in this network namespace, so what it carries is unknown", nic.address),
              "sudo ip -all netns exec sherd doctor --device " + shell_word(nic.address));
  } else {
    check_management(host, names.empty() ? nic.address : fmt::format("{} ({})", nic.address, join(names)),
                     host.network.duties_of_device(nic.address), findings);
  }
  check_iommu(host, &nic, findings);
  check_binding(host, nic, vetting, findings);
  check_hugepages(host, &nic, findings);
}

/// The PCI device that `candidate` names, if any.
const PciDevice* find_candidate(const Host& host, const std::string& candidate, Findings& findings) {
  const Check check(findings, "device");
  const Interface* interface = host.network.find(candidate);
  if (interface == nullptr) return find_nic(host, candidate, check);
  if (const PciDevice* device = find_device(host, interface->bus)) return device;
  check.note(fmt::format("{} is not a PCI device, so the pci driver cannot use it", candidate));
  check_management(host, candidate, host.network.duties(*interface), findings);
  describe_xdp(host, interface, findings);
  return nullptr;
}

void check_build(const Host& host, const PciDevice* nic, Findings& findings) {
  const bool dpdk = nic != nullptr || (host.node != nullptr && !host.uses(PortDriver::udp));
  const bool bpf = host.uses(PortDriver::af_xdp) || (host.node != nullptr && host.node->port.filter.enabled);
  for (const auto& [needed, feature] : {std::pair{dpdk, "dpdk"}, std::pair{bpf, "bpf"}}) {
    if (!needed || host.facts.has_word("process/build", feature)) continue;
    Check(findings, "build")
        .fail(fmt::format("this build was made without {}", feature),
              fmt::format("meson configure build -D{}=enabled && ninja -C build", feature));
  }
}

void check_io_uring(const Host& host, Findings& findings) {
  const Check check(findings, "io_uring");
  const std::string outcome = host.facts.text("process/io_uring");
  if (outcome == "ok") return check.ok("the kernel allows it");
  const std::string detail = fmt::format("not available ({}), so the log would use threads, which are slower", outcome);
  if (host.facts.number("/proc/sys/kernel/io_uring_disabled").value_or(0) != 0) {
    return check.warn(detail, "sudo sysctl kernel.io_uring_disabled=0");
  }
  if (outcome == describe_errno(EPERM) || outcome == describe_errno(EACCES)) {
    return check.warn(detail,
                      "sudo systemctl edit UNIT  # allow io_uring_* there, or in the container's seccomp profile");
  }
  if (outcome == describe_errno(ENOMEM)) return check.warn(detail, "sudo prlimit --pid $$ --memlock=unlimited");
  check.warn(detail, "sudo apt-get install linux-image-amd64  # and reboot; a container must also allow io_uring_*");
}

std::vector<Address> control_addresses(const Needs* node) {
  return node == nullptr ? std::vector<Address>{} : std::vector{node->control_listen, node->control_address};
}

}  // namespace

std::string Needs::start_with(const std::string& setting) const { return start + " --set " + shell_word(setting); }

Host::Host(const Facts& known, const Needs* needs)
    : facts(known), node(needs), network(known, "net", control_addresses(needs)), devices(pci_devices(known)) {}

bool Host::has_capability(unsigned capability) const {
  return (facts.number("/proc/self/status/CapEff", 16).value_or(0) >> capability & 1) != 0;
}

std::string add_kernel_parameters(std::string_view topic, std::string_view parameters) {
  return fmt::format(
      R"(echo 'GRUB_CMDLINE_LINUX="$GRUB_CMDLINE_LINUX {}"' | sudo tee /etc/default/grub.d/sherd-{}.cfg && )"
      "sudo update-grub  # and reboot",
      parameters, topic);
}

Findings check_host(const Host& host, const std::string& candidate) {
  Findings findings;
  const PciDevice* own = find_nic_of_node(host, findings);
  const PciDevice* vetted = candidate.empty() ? nullptr : find_candidate(host, candidate, findings);
  const PciDevice* nic = own != nullptr ? own : vetted;

  if (own != nullptr && own != vetted) check_nic(host, *own, false, findings);
  if (vetted != nullptr) {
    check_nic(host, *vetted, true, findings);
    for (const Interface* interface : host.network.on_device(vetted->address)) describe_xdp(host, interface, findings);
  }
  if (host.node != nullptr) {
    if (nic == nullptr && !host.uses(PortDriver::pci) && host.node->has_port) {
      Check(findings, "device")
          .skip(fmt::format("the {} driver needs no IOMMU, binding or hugepages",
                            spell(config::drivers, host.node->port.driver)));
    }
    check_interfaces(host, findings);
  } else if (candidate.empty()) {
    check_iommu(host, nullptr, findings);
    check_hugepages(host, nullptr, findings);
    describe_xdp(host, nullptr, findings);
  }
  check_build(host, nic, findings);
  check_locked_memory(host, nic, findings);
  check_processor(host, nic, findings);
  check_cores(host, nic, findings);
  check_io_uring(host, findings);
  return findings;
}

}  // namespace sherd::cli::doctor
