// The control network over TCP and TLS 1.3. Both ends prove a certificate signed directly by the cluster's own
// authority, or by its recovery root; the system's roots count for nothing. A peer is a recovered node only under the
// recovery root, and a member only under the authority. No session is resumed, so each connection exports fresh keys.
//
// Addresses are not identities: whoever connects must check that peer() is the one it meant to reach.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <set>

#include "base/event_loop.hpp"
#include "link/stream.hpp"

namespace sherd {

/// In PEM.
struct TlsFiles {
  /// It holds two while one replaces the other.
  std::filesystem::path authority;
  std::filesystem::path certificate;
  std::filesystem::path key;
  /// The certificate of the recovery kit's root. Without it, nothing that the kit signs is accepted.
  std::optional<std::filesystem::path> recovery_root;
};

class TlsNetwork : public ControlNetwork {
 public:
  /// Reads the files again, and cuts off the peers that they, or these serial numbers, no longer allow. Throws Error,
  /// and then changes nothing.
  virtual void reload(const std::set<std::string>& revoked) = 0;
};

/// Throws what open_tls_network would, for the files.
void check_tls_files(const TlsFiles& files);

/// Throws an Error that names the file if one is unreadable or does not go with the others, or the address if it is
/// busy. The network and its streams belong to the loop's thread.
std::unique_ptr<TlsNetwork> open_tls_network(const TlsFiles& files, const std::optional<Address>& listen,
                                             EventLoop& loop);

}  // namespace sherd
