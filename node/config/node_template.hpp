// The node.toml that a new node starts with, and the files that it expects beside it.
#pragma once

#include <optional>
#include <string>

#include "node/config/cluster_description.hpp"

namespace sherd {

namespace node_files {
inline constexpr const char* configuration = "node.toml";
inline constexpr const char* data_folder = "data";
inline constexpr const char* authority = "ca.crt";
inline constexpr const char* certificate = "node.crt";
inline constexpr const char* key = "node.key";
inline constexpr const char* recovery_root = "recovery-root.crt";
inline constexpr const char* password = "password";
/// A node writes these two itself, beside its certificate.
inline constexpr const char* revoked = "revoked";
inline constexpr const char* users = "users";
}  // namespace node_files

inline constexpr Address default_resp_address{.host = {127, 0, 0, 1}, .port = 7379};

struct NewNode {
  NodeId self;
  /// A Byzantine node may have none, which leaves its port at zero.
  Endpoint data_address;
  /// For a trusted node.
  std::optional<Address> resp_address;
  bool has_password = true;
  /// Where it listens, unless that is its member's address. A recovered node has no other.
  std::optional<Address> control_address;
  std::optional<Address> metrics_address;

  PortDriver driver = PortDriver::udp;
  std::string device;
  std::optional<unsigned> mtu;
  std::optional<unsigned> prefix_length;
  std::optional<Address> gateway;

  bool has_port() const { return data_address.port != 0; }
};

/// It holds relative paths only, so the folder can be moved.
std::string format_node_config(const ClusterDescription& description, const NewNode& node);

}  // namespace sherd
