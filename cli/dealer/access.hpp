// What a dealer needs to reach a cluster, from whichever kind of folder it is given.
#pragma once

#include <set>

#include "client/dealer/bundle.hpp"

namespace sherd::cli {

struct DealerAccess {
  dealer::Bundle bundle;
  /// The serial numbers of certificates that are to be believed no more.
  std::set<std::string> revoked;

  std::unique_ptr<TlsNetwork> open_network(EventLoop& loop) const;
};

/// `folder` is a cluster's, its admin folder, or a tenant's bundle. `tenant` may be empty. Throws Error.
DealerAccess find_dealer_access(const std::filesystem::path& folder, const std::string& tenant);

}  // namespace sherd::cli
