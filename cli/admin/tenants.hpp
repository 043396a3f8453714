// `sherd tenant`. A tenant is only the name in a certificate, so no node needs to hear of a new one.
#pragma once

#include "cli/admin/administrator.hpp"

namespace sherd::cli {

struct NewTenant {
  std::string name;
  /// For its bundle.
  std::optional<std::filesystem::path> out;
  std::optional<unsigned> valid_days;
};

/// Writes a bundle with a new key and certificate. Never overwrites.
Outcome add_tenant(Administrator& admin, const NewTenant& tenant);

}  // namespace sherd::cli
