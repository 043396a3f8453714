// The one file that a blank host needs to take a cluster over after its trusted site is lost. Its root is not the
// cluster's authority, so that the kit outlives a change of that authority.
#pragma once

#include <filesystem>
#include <string>

#include "link/tls/certificates.hpp"
#include "node/config/cluster_description.hpp"

namespace sherd {

struct RecoveryKit {
  ClusterDescription description;
  /// The certificate of the cluster's authority, in PEM.
  std::string authority;
  Credential root;
};

/// Throws an Error if the file is cut short, damaged, or of a format that this version does not know.
RecoveryKit load_recovery_kit(const std::filesystem::path& file);
std::string format_recovery_kit(const RecoveryKit& kit);

}  // namespace sherd
