// Where Redis clients reach a trusted node: its TCP port, with or without TLS, and perhaps a Unix socket.
#pragma once

#include "base/event_loop.hpp"
#include "link/tls/tls_listener.hpp"
#include "node/config/node_config.hpp"

namespace sherd {

class ClientPorts final : public Listener {
 public:
  /// Throws an Error that names the address or the file.
  ClientPorts(const NodeConfig& config, EventLoop& loop);

  std::unique_ptr<Stream> accept() override;
  /// Only while the sidecar is not being polled.
  void reload_certificate();

 private:
  std::unique_ptr<Listener> port_;
  /// The port, if it has TLS.
  TlsListener* tls_ = nullptr;
  std::unique_ptr<Listener> socket_;
};

}  // namespace sherd
