// The network that `sherd dev` runs af_xdp nodes on: a namespace for each node, joined by veth pairs to one bridge.
// The namespaces have no names and only this object's descriptors hold them, so the host's network is never touched
// and nothing is left behind, even after kill -9.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "link/port_settings.hpp"

namespace sherd {

class DevNetwork {
 public:
  /// Why af_xdp cannot be used here, or nothing. It finds out by trying, on a network that it then discards.
  static std::optional<std::string> unavailable();

  /// Throws Error.
  explicit DevNetwork(size_t nodes);

  /// Valid in this user's other processes too, while this object lives. Kernel UDP also works with these settings.
  PortSettings port(size_t index) const;

 private:
  Descriptor bridge_namespace_;
  std::vector<Descriptor> node_namespaces_;
};

}  // namespace sherd
