// `sherd access`: a Byzantine cluster's rules on who may do what, and its memory limit. The nodes order a change like
// any request, so it takes effect at one point for all of them.
#pragma once

#include "cli/admin/administrator.hpp"

namespace sherd::cli {

struct AccessFlags {
  std::string tenant;
  std::string keyspace;
  /// As the dealer's ACCESS SET takes them.
  std::string rights;
  std::optional<size_t> memory_bytes;
};

Outcome set_access(Administrator& admin, const AccessFlags& flags);
Outcome reset_access(Administrator& admin, const AccessFlags& flags);
Outcome list_access(Administrator& admin);
/// Without a size it only shows the limit.
Outcome limit_memory(Administrator& admin, const AccessFlags& flags);

}  // namespace sherd::cli
