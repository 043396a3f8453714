// One TLS session over a stream. No byte is read or written until the peer's certificate has verified and named it.
//
// A close is the transport's alone, with no close_notify: what travels here is framed, so a cut cannot pass for an end.
#pragma once

#include <memory>
#include <optional>
#include <set>

#include "link/stream.hpp"
#include "link/tls/openssl.hpp"

namespace sherd {

class TlsStream final : public ControlStream {
 public:
  enum class Side { client, server };

  /// What may change while a stream is open. A peer that it no longer allows is cut off at the next read.
  struct Trust {
    std::vector<openssl::Certificate> roots;
    std::set<std::string> revoked;
    uint64_t revision = 0;
  };

  struct Rules {
    /// Which of the context's roots is the recovery kit's, if any.
    std::shared_ptr<X509> recovery_root;
    /// After this many, the sending key is replaced. RFC 8446, section 5.5, allows AES-GCM some 24 million.
    uint64_t records_per_key = uint64_t{1} << 20;
    /// May be null.
    std::shared_ptr<const Trust> trust;
    /// The peer shows no certificate, and peer() stays null.
    bool anonymous = false;
  };

  TlsStream(SSL_CTX& context, Rules rules, Side side, std::unique_ptr<Stream> transport);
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
  /// Of the certificate that the peer has proved to hold. Only once peer() is known.
  std::string peer_serial() const;

 private:
  static const BIO_METHOD* transport_method();
  static int read_transport(BIO* bio, char* into, size_t room, size_t* count);
  static int write_transport(BIO* bio, const char* bytes, size_t size, size_t* count);

  bool established();
  bool still_trusted(bool check_root);
  bool update_key();
  /// After an OpenSSL call that got nowhere: fails the stream unless it only has to wait, or the peer has closed.
  /// Returns true for the last.
  bool closed_by_peer(int result);
  std::string describe_tls_error() const;
  void fail(std::string reason);

  Rules rules_;
  std::unique_ptr<Stream> transport_;
  openssl::Session session_;
  std::optional<Identity> peer_;
  std::function<void()> notify_;
  uint64_t records_under_key_ = 0;
  /// OpenSSL reads nothing while a KeyUpdate waits to be written, so two ends that were both backed up would wait for
  /// each other. Instead the message is held here, and goes ahead of the next record.
  Buffer held_update_;
  bool updating_key_ = false;
  bool shaken_ = false;
  uint64_t trust_revision_ = 0;
  /// These spare OpenSSL the calls that can get nowhere until the transport is ready again.
  bool handshake_waits_ = false;
  bool read_waits_ = false;
  bool write_waits_ = false;
  bool ended_ = false;
  std::string failure_;
};

}  // namespace sherd
