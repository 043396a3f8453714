// Where a cluster's nodes serve clients, and what a client needs to get in, from the cluster's folder.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/endpoint.hpp"

namespace sherd::cli {

struct ClusterReport;

struct RespPort {
  /// The node's name.
  std::string name;
  sherd::Endpoint address;
  std::optional<std::string> password;
  bool tls = false;
  /// What verifies the node. Empty without TLS, or if its certificate is not the cluster's.
  std::filesystem::path authority;
};

/// Those of the trusted nodes that are not fenced, or of the one that is named. Never empty, and the leader comes
/// first. No node need be up. `advice` is a sentence for the Error that says why there are none.
std::vector<RespPort> find_resp_ports(const std::filesystem::path& folder, const ClusterReport& report,
                                      const std::string& node, std::string_view advice);

/// The values of libsherd's options.
struct ClusterAccess {
  std::string addresses;
  std::optional<std::string> password;
  /// An absolute path, or empty.
  std::filesystem::path tls_authority;
};

/// `folder` is one that `sherd init` or `sherd recover` wrote, or a trusted node's own. The nodes are asked who leads,
/// for up to a second; if none answers, the folder alone decides. `command` is named if the cluster is of the wrong
/// kind.
ClusterAccess find_cluster_access(const std::filesystem::path& folder, std::string_view command);

}  // namespace sherd::cli
