// The checks that need only a host's facts. They make no system call, so they judge a capture as they do a live host.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/doctor/facts.hpp"
#include "cli/doctor/finding.hpp"
#include "cli/doctor/network.hpp"
#include "link/port_settings.hpp"

namespace sherd::cli::doctor {

/// What a node asks of its host.
struct Needs {
  bool trusted = false;
  PortSettings port;
  Address control_listen;
  /// Where its peers reach it, which differs behind NAT or with a listener on every interface.
  Address control_address;
  /// The key in [cores] that names each core.
  std::map<unsigned, std::string> cores;
  /// The buffers that it asks of its port.
  size_t packets = 0;
  /// The command that starts it.
  std::string start;
  bool byzantine = false;
  bool has_port = true;

  /// That command, with one more setting.
  std::string start_with(const std::string& setting) const;
};

struct Host {
  /// Without `needs`, the host is judged in general.
  Host(const Facts& known, const Needs* needs);

  bool uses(PortDriver driver) const { return node != nullptr && node->port.driver == driver; }
  /// Then it holds hugepages and an XDP program itself, which is no fault.
  bool node_is_running() const { return node != nullptr && facts.has("node/running"); }
  bool has_capability(unsigned capability) const;

  const Facts& facts;
  const Needs* node;
  Network network;
  std::vector<PciDevice> devices;
};

/// `candidate` is a NIC to vet for DPDK, as a PCI address or an interface's name, or is empty.
Findings check_host(const Host& host, const std::string& candidate);

// Its parts. Where one takes `nic`, that is the device which DPDK is to drive, or null.

void check_processor(const Host& host, const PciDevice* nic, Findings& findings);
void check_cores(const Host& host, const PciDevice* nic, Findings& findings);

void check_hugepages(const Host& host, const PciDevice* nic, Findings& findings);
void check_locked_memory(const Host& host, const PciDevice* nic, Findings& findings);

/// A NIC that is only being vetted need not be bound yet.
void check_binding(const Host& host, const PciDevice& nic, bool vetting, Findings& findings);
void check_iommu(const Host& host, const PciDevice* nic, Findings& findings);
/// `name` is the NIC's, and `duties` are what it carries.
void check_management(const Host& host, const std::string& name, const std::vector<std::string>& duties,
                      Findings& findings);

/// The node's addresses, and the interface of a port that the kernel keeps.
void check_interfaces(const Host& host, Findings& findings);
/// Whether XDP could be used, on `interface` if it is not null.
void describe_xdp(const Host& host, const Interface* interface, Findings& findings);

/// The command that adds to the kernel's command line, through a file of its own that is named after `topic`.
std::string add_kernel_parameters(std::string_view topic, std::string_view parameters);

}  // namespace sherd::cli::doctor
