// The control network over TCP and TLS 1.3. Both ends prove a certificate signed directly by the cluster's own
// authority; the system's roots count for nothing. No session is resumed, so each connection exports fresh keys.
//
// Addresses are not identities: whoever connects must check that peer() is the one it meant to reach.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "base/event_loop.hpp"
#include "link/stream.hpp"

namespace sherd {

/// In PEM.
struct TlsFiles {
  std::filesystem::path authority;
  std::filesystem::path certificate;
  std::filesystem::path key;
};

/// Throws an Error that names the file if one is unreadable or does not go with the others, or the address if it is
/// busy. The network and its streams belong to the loop's thread.
std::unique_ptr<ControlNetwork> open_tls_network(const TlsFiles& files, const std::optional<Address>& listen,
                                                 EventLoop& loop);

}  // namespace sherd
