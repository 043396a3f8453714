// The `device` of a vdev port, such as "net_tap0,iface=d0", and what DPDK's virtual drivers leave unsaid or get wrong
// about themselves.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dataplane/dpdk/nic_plan.hpp"

namespace sherd {

class VdevSpec {
 public:
  /// Adds the arguments that follow from the other settings. Throws Error if the device cannot serve as a port.
  explicit VdevSpec(const PortSettings& settings);

  /// "net_tap0"
  const std::string& name() const { return name_; }
  /// "iface=d0"
  std::string arguments() const;
  /// The kernel's interface under a driver that reports neither its MTU nor its link.
  std::optional<std::string> hidden_interface() const;

  NicDescription corrected(NicDescription nic) const;

 private:
  /// `driver` is "tap" or the like.
  bool is(std::string_view driver) const;
  std::optional<std::string> value_of(std::string_view key) const;
  /// Throws Error unless it is a number from `least` to 65535.
  uint16_t number_of(std::string_view key, uint16_t least) const;
  void check_tap_arguments() const;
  void complete_af_packet_arguments(const PortSettings& settings);

  std::string name_;
  std::vector<std::string> arguments_;
};

}  // namespace sherd
