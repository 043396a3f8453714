#include "node/client_ports.hpp"

#include "base/log.hpp"
#include "link/tls/tcp.hpp"

namespace sherd {

ClientPorts::ClientPorts(const NodeConfig& config, EventLoop& loop)
    : port_(listen_tcp(config.resp_address.value(), loop)) {
  const ClientSecurity& security = config.client_security;
  if (security.tls) {
    std::unique_ptr<TlsListener> secured = listen_tls(std::move(port_), security.certificate, security.key);
    tls_ = secured.get();
    port_ = std::move(secured);
  }
  if (security.exposed_by_default) log::warning("{}", exposure_warning);
  if (config.resp_socket) socket_ = listen_unix(*config.resp_socket, loop);
}

std::unique_ptr<Stream> ClientPorts::accept() {
  std::unique_ptr<Stream> stream = socket_ ? socket_->accept() : nullptr;
  return stream ? std::move(stream) : port_->accept();
}

void ClientPorts::reload_certificate() {
  if (tls_ != nullptr) tls_->reload();
}

}  // namespace sherd
