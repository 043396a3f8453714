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

struct ClientSecurity {
  bool tls = false;
  std::filesystem::path certificate;
  std::filesystem::path key;
  /// It is off loopback without TLS, because the file is from before there was a choice.
  bool exposed_by_default = false;
};

inline constexpr std::string_view exposure_warning =
    R"(the Redis port is off loopback and has no TLS. Set resp.tls = "on", or "waived" if that is meant)";

struct NodeConfig {
  NodeId self;
  /// In the recovery seat, the name in this node's certificate. Otherwise empty.
  std::string recovered_name;
  /// As of the epoch for which the file was written. The data folder may be in a later one.
  Cluster cluster;
  /// Where each member listens for control connections. Data addresses are exchanged over those.
  std::map<NodeId, Endpoint> control_addresses;
  /// This node's entry above, unless the file says to listen elsewhere. A recovered node has only this.
  Address control_listen;
  std::filesystem::path data_folder;
  TlsFiles credentials;
  std::filesystem::path revoked_file;
  /// Only a Byzantine node may do without.
  bool has_port = true;
  PortSettings port;
  /// On every trusted node, and on no other.
  std::optional<Address> resp_address;
  std::optional<std::filesystem::path> resp_socket;
  ClientSecurity client_security;
  std::filesystem::path users_file;
  SidecarSettings sidecar;
  std::optional<Address> metrics_address;
  LogSettings storage;
  Tuning tuning;
  CoreSettings cores;
  log::Level log_level = log::Level::info;
  log::Format log_format = log::Format::text;
};

/// Whether this node's own host names are looked up. If not, a made-up address stands for each.
enum class Names : bool { left, resolved };

/// Each override is "table.key=value" and replaces what the file says. Relative paths are relative to the file.
/// Throws an Error that names the file, the line and the key.
NodeConfig load_node_config(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                            Names names = Names::resolved);

}  // namespace sherd
