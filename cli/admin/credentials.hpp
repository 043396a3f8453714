// `sherd credentials`. A node draws its own key, which never leaves it. Each step may be run again after a crash.
#pragma once

#include "cli/admin/administrator.hpp"
#include "cli/authority.hpp"

namespace sherd::cli {

struct Rotation {
  bool authority = false;
  /// Only have everyone trust the next authority too.
  bool prepare = false;
  bool administrator = false;
  bool all_nodes = false;
  std::vector<std::string> nodes;
  std::vector<std::string> skipped;
  std::optional<unsigned> valid_days;
};

Outcome list_credentials(Administrator& admin);
Outcome rotate_credentials(Administrator& admin, const Rotation& rotation);
Outcome revoke_certificates(Administrator& admin, const std::vector<std::string>& serials);
/// For a member that cannot be reached with the credentials that it has.
Outcome issue_to_member(Administrator& admin, const std::string& name, const std::filesystem::path& out, Terms terms);
Outcome issue_to_administrator(Administrator& admin, const std::string& name, const std::filesystem::path& out);
Outcome refresh_kit(Administrator& admin, const std::filesystem::path& file);

/// Without `days`, it lasts as long as the one before.
void renew_certificate(const Administrator& admin, const Issuer& issuer, const Charter& charter, const NodeReport& node,
                       std::optional<unsigned> days);
/// Tells every node that is up, and returns the names of the others.
std::vector<std::string> spread_revocation(Administrator& admin, const std::set<std::string>& serials);

}  // namespace sherd::cli
