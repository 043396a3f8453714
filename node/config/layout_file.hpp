// The cluster file: a layout on real hosts, as an operator writes it for `sherd init --from`.
#pragma once

#include "node/config/node_template.hpp"

namespace sherd {

/// The ids of the cluster and of its folders are left zero.
struct Layout {
  ClusterDescription description;
  /// In the order of the members.
  std::vector<NewNode> nodes;
  /// For a Byzantine cluster. Nothing stands for the default.
  std::optional<byzantine::Checking> checking;
  std::optional<byzantine::KeyScheme> key_scheme;
};

/// Looks no name up. Throws an Error that names the line and the key, also if the layout is unsafe.
Layout load_layout_file(const std::filesystem::path& file);

}  // namespace sherd
