// A NIC that DPDK drives directly, from the moment that it has been found. A PCI device and a virtual one differ only
// in the finding, so virtual devices run the code that a real NIC will.
#pragma once

#include <functional>

#include "dataplane/dpdk/device.hpp"
#include "dataplane/dpdk/ethdev.hpp"
#include "dataplane/dpdk/nic_plan.hpp"

namespace sherd {

struct FoundNic {
  explicit FoundNic(std::unique_ptr<Ethdev> found);

  std::unique_ptr<Ethdev> ethdev;
  /// What its driver says, for whoever found it to correct.
  NicDescription description;
  /// Whether the link is up, if the driver cannot tell.
  std::function<bool()> carrier;
};

/// Throws Error.
std::unique_ptr<Device> open_nic_device(FoundNic nic, const PortSettings& settings, size_t count);

/// How much of DPDK's heap such a device needs for its pool. Throws Error.
size_t nic_pool_bytes(const NicDescription& nic, const PortSettings& settings, size_t count);

}  // namespace sherd
