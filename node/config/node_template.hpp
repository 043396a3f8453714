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
}  // namespace node_files

struct NewNode {
  NodeId self;
  Address data_address;
  /// For a trusted node.
  std::optional<Address> resp_address;
  bool has_password = true;
  /// For a recovered node, which no [[member]] describes.
  std::optional<Address> control_address;
};

/// It holds relative paths only, so the folder can be moved.
std::string format_node_config(const ClusterDescription& description, const NewNode& node);

}  // namespace sherd
