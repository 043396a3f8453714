// A node's configuration file, read and checked.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "controlplane/log/log_store.hpp"
#include "link/port_settings.hpp"
#include "link/tls/tls_network.hpp"
#include "protocol/cluster.hpp"
#include "protocol/tuning.hpp"
#include "sidecar/settings.hpp"

namespace sherd {

/// A stage that is given a core has a thread pinned there, and busy-polls. The others share one thread that sleeps.
struct CoreSettings {
  std::optional<unsigned> dataplane;
  std::optional<unsigned> log;
  std::optional<unsigned> sidecar;
  /// With none, the dataplane deals inline.
  std::vector<unsigned> sharing;
};

struct NodeConfig {
  NodeId self;
  /// In the recovery seat, the name in this node's certificate. Otherwise empty.
  std::string recovered_name;
  Cluster cluster;
  /// Where each member listens for control connections. Data addresses are exchanged over those.
  std::map<NodeId, Address> control_addresses;
  /// This node's entry above, unless the file says to listen elsewhere. A recovered node has only this.
  Address control_listen;
  std::filesystem::path data_folder;
  TlsFiles credentials;
  PortSettings port;
  /// On every trusted node, and on no other.
  std::optional<Address> resp_address;
  SidecarSettings sidecar;
  LogSettings storage;
  Tuning tuning;
  CoreSettings cores;
  log::Level log_level = log::Level::info;
};

/// Each override is "table.key=value" and replaces what the file says. Relative paths are relative to the file.
/// Throws an Error that names the file, the line and the key.
NodeConfig load_node_config(const std::filesystem::path& file, const std::vector<std::string>& overrides);

}  // namespace sherd
