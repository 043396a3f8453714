// What several commands write: a node's folder, an administrator's, and a password.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/staged_folder.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/node_template.hpp"

namespace sherd::cli {

/// The files that everyone in a cluster trusts: two certificates in PEM, or in a Byzantine cluster one and its
/// constitution.
struct Roots {
  std::string authority;
  std::string recovery;
  std::string constitution;
};

/// Whom the certificate of a member that joins in that epoch names.
Identity identity_of(const Member& member, Epoch joined);
/// The names under which Redis clients may reach the node.
std::vector<std::string> client_hosts(const ClusterDescription& description, const NewNode& node);

/// All but the password. `home` exists, and may be empty for the top folder. After the first epoch, the data folder is
/// one that waits to hear from the cluster. Returns where that is until the commit.
std::filesystem::path add_node(StagedFolder& staged, const std::filesystem::path& home,
                               const ClusterDescription& description, const NewNode& node, const Roots& roots,
                               const Credential& own);
/// In the folder of a node that never has stored anything, or has lost it all.
void format_data_folder(const std::filesystem::path& data, const Cluster& cluster, NodeId self);
/// The four files of a node's credentials.
void add_credentials(StagedFolder& staged, const std::filesystem::path& home, const Roots& roots,
                     const Credential& own);

/// `recovered` is the control address of the recovered node, if there is one.
void add_admin(StagedFolder& staged, const ClusterDescription& description, const std::optional<Address>& recovered,
               const Roots& roots, const Credential& own);

std::string new_password_file();

}  // namespace sherd::cli
