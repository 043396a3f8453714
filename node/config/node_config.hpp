// A node's configuration file, read and checked.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/log.hpp"
#include "link/port_settings.hpp"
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

struct CredentialFiles {
  std::filesystem::path authority;
  std::filesystem::path certificate;
  std::filesystem::path key;
  /// The certificate of the recovery kit's root.
  std::optional<std::filesystem::path> recovery_root;
};

struct NodeConfig {
  NodeId self;
  /// In the recovery seat, the name in this node's certificate. Otherwise empty.
  std::string recovered_name;
  Cluster cluster;
  /// Where each member listens for control connections. Data addresses are exchanged over those.
  std::map<NodeId, Address> control_addresses;
  /// This node's entry above, unless the file says to listen elsewhere.
  Address control_listen;
  std::filesystem::path data_folder;
  CredentialFiles credentials;
  PortSettings port;
  /// On every trusted node, and on no other.
  std::optional<Address> resp_address;
  SidecarSettings sidecar;
  Tuning tuning;
  CoreSettings cores;
  log::Level log_level = log::Level::info;
};

/// Each override is "table.key=value" and replaces what the file says. Relative paths are relative to the file.
/// Throws an Error that names the file, the line and the key.
NodeConfig load_node_config(const std::filesystem::path& file, const std::vector<std::string>& overrides);

}  // namespace sherd
