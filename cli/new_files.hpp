// What `sherd init` and `sherd recover` both write: a node's folder, an administrator's, and a password.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "cli/staged_folder.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/node_template.hpp"

namespace sherd::cli {

/// The two certificates that everyone in a cluster trusts, in PEM.
struct Roots {
  std::string_view authority;
  std::string_view recovery;
};

/// All but the password, with a formatted data folder. `home` exists, and may be empty for the top folder.
void add_node(StagedFolder& staged, const std::filesystem::path& home, const ClusterDescription& description,
              const NewNode& node, Roots roots, const Credential& own);

/// `recovered` is the control address of the recovered node, if there is one.
void add_admin(StagedFolder& staged, const ClusterDescription& description, const std::optional<Address>& recovered,
               Roots roots, const Credential& issuer);

std::string new_password_file();

}  // namespace sherd::cli
