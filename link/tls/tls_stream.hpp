// One TLS session over a stream. No byte is read or written until the peer's certificate has verified and named it.
//
// A close is the transport's alone, with no close_notify: what travels here is framed, so a cut cannot pass for an end.
#pragma once

#include <memory>
#include <optional>

#include "link/stream.hpp"
#include "link/tls/openssl.hpp"

namespace sherd {

class TlsStream final : public ControlStream {
 public:
  enum class Side { client, server };

  TlsStream(SSL_CTX& context, Side side, std::unique_ptr<Stream> transport);
  TlsStream(const TlsStream&) = delete;
  TlsStream& operator=(const TlsStream&) = delete;

  size_t read(MutableBytes into) override;
  size_t write(ByteView bytes) override;
  bool ended() const override { return ended_; }
  const std::string& failure() const override { return failure_; }
  Address peer_address() const override { return transport_->peer_address(); }
  void on_ready(std::function<void()> notify) override { notify_ = std::move(notify); }
  const Identity* peer() const override { return peer_ ? &*peer_ : nullptr; }
  void export_keys(std::string_view label, ByteView context, MutableBytes out) override;

 private:
  bool established();
  /// After an OpenSSL call that got nowhere: fails the stream unless it only has to wait, or the peer has closed.
  /// Returns true for the last.
  bool closed_by_peer(int result);
  std::string describe_tls_error() const;
  void fail(std::string reason);

  std::unique_ptr<Stream> transport_;
  openssl::Session session_;
  std::optional<Identity> peer_;
  std::function<void()> notify_;
  /// These spare OpenSSL the calls that can get nowhere until the transport is ready again.
  bool handshake_waits_ = false;
  bool read_waits_ = false;
  bool write_waits_ = false;
  bool ended_ = false;
  std::string failure_;
};

}  // namespace sherd
