// TLS 1.3 for Redis clients, which show no certificate.
#pragma once

#include <filesystem>
#include <memory>

#include "link/stream.hpp"

namespace sherd {

class TlsListener : public Listener {
 public:
  /// Reads the files again, for connections to come. Throws Error, and then changes nothing.
  virtual void reload() = 0;
};

/// The certificate's file may go on with its chain. Throws an Error that names a file.
std::unique_ptr<TlsListener> listen_tls(std::unique_ptr<Listener> transport, std::filesystem::path certificate,
                                        std::filesystem::path key);

}  // namespace sherd
