#include "link/tls/tls_stream.hpp"

#include <openssl/err.h>

#include <algorithm>

#include "base/error.hpp"

namespace sherd {
namespace {

TlsStream& owner_of(BIO* bio) { return *static_cast<TlsStream*>(BIO_get_data(bio)); }

long control_transport(BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1 : 0; }

}  // namespace

// To OpenSSL the transport only ever has to wait. TlsStream asks it directly whether it has ended or failed.
int TlsStream::read_transport(BIO* bio, char* into, size_t room, size_t* count) {
  BIO_clear_retry_flags(bio);
  *count = owner_of(bio).transport_->read({reinterpret_cast<uint8_t*>(into), room});
  if (*count == 0) BIO_set_retry_read(bio);
  return *count != 0 ? 1 : 0;
}

int TlsStream::write_transport(BIO* bio, const char* bytes, size_t size, size_t* count) {
  BIO_clear_retry_flags(bio);
  TlsStream& stream = owner_of(bio);
  Buffer& held = stream.held_update_;
  if (stream.updating_key_) {
    held.append(bytes_of({bytes, size}));
    *count = size;
    return 1;
  }
  if (!held.empty()) held.erase_front(stream.transport_->write(held.view()));
  *count = held.empty() ? stream.transport_->write(bytes_of({bytes, size})) : 0;
  if (*count == 0) BIO_set_retry_write(bio);
  return *count != 0 ? 1 : 0;
}

const BIO_METHOD* TlsStream::transport_method() {
  // Never freed, since a library's thread may still use it while the process exits.
  static const BIO_METHOD* const method = [] {
    openssl::Handle<BIO_METHOD, BIO_meth_free> made(BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "stream"));
    SHERD_ASSERT(made != nullptr);
    BIO_meth_set_read_ex(made.get(), read_transport);
    BIO_meth_set_write_ex(made.get(), write_transport);
    BIO_meth_set_ctrl(made.get(), control_transport);
    return made.release();
  }();
  return method;
}

TlsStream::TlsStream(SSL_CTX& context, Rules rules, Side side, std::unique_ptr<Stream> transport)
    : rules_(std::move(rules)), transport_(std::move(transport)), session_(SSL_new(&context)) {
  if (rules_.trust) trust_revision_ = rules_.trust->revision;
  openssl::Bio bio(BIO_new(transport_method()));
  if (!session_ || !bio) {
    fail("cannot start TLS: " + openssl::take_error());
    return;
  }
  BIO_set_data(bio.get(), this);
  BIO_set_init(bio.get(), 1);
  BIO* const given = bio.release();
  SSL_set_bio(session_.get(), given, given);
  (side == Side::client ? SSL_set_connect_state : SSL_set_accept_state)(session_.get());
  transport_->on_ready([this] {
    handshake_waits_ = read_waits_ = write_waits_ = false;
    if (notify_) notify_();
  });
  if (!transport_->failure().empty()) fail(transport_->failure());
}

size_t TlsStream::read(MutableBytes into) {
  if (peer_ && rules_.trust && rules_.trust->revision != trust_revision_ && !still_trusted(true)) return 0;
  if (ended_ || read_waits_ || !established()) return 0;
  ERR_clear_error();
  size_t total = 0;
  // OpenSSL hands over one record at a time, but a short read has to mean that nothing more is here.
  while (total < into.size()) {
    size_t count = 0;
    if (const int result = SSL_read_ex(session_.get(), into.data() + total, into.size() - total, &count); result != 1) {
      if (closed_by_peer(result)) ended_ = true;
      read_waits_ = true;
      break;
    }
    total += count;
  }
  return total;
}

size_t TlsStream::write(ByteView bytes) {
  if (write_waits_ || !established()) return 0;
  ERR_clear_error();
  size_t total = 0;
  while (total < bytes.size()) {
    if (records_under_key_ >= rules_.records_per_key && !update_key()) break;
    size_t count = 0;
    if (const int result = SSL_write_ex(session_.get(), bytes.data() + total, bytes.size() - total, &count);
        result != 1) {
      if (closed_by_peer(result)) fail("it closed the connection");
      write_waits_ = true;
      break;
    }
    total += count;
    // With partial writes, each call that succeeds is one record, and leaves nothing half written.
    ++records_under_key_;
  }
  return total;
}

bool TlsStream::update_key() {
  records_under_key_ = 0;
  updating_key_ = true;
  if (SSL_key_update(session_.get(), SSL_KEY_UPDATE_NOT_REQUESTED) != 1 || SSL_do_handshake(session_.get()) != 1) {
    fail("cannot replace the TLS key: " + openssl::take_error());
  }
  updating_key_ = false;
  return failure_.empty();
}

void TlsStream::export_keys(std::string_view label, ByteView context, MutableBytes out) {
  SHERD_ASSERT(peer_.has_value());
  const int result = SSL_export_keying_material(session_.get(), out.data(), out.size(), label.data(), label.size(),
                                                context.data(), context.size(), 1);
  SHERD_ASSERT(result == 1);
}

std::string TlsStream::peer_serial() const {
  SHERD_ASSERT(peer_.has_value());
  return openssl::serial_of(*SSL_get0_peer_certificate(session_.get()));
}

bool TlsStream::established() {
  if (!failure_.empty() || handshake_waits_) return false;
  if (shaken_) return true;
  ERR_clear_error();
  if (const int result = SSL_do_handshake(session_.get()); result != 1) {
    if (closed_by_peer(result)) fail("it closed the connection during the TLS handshake");
    handshake_waits_ = true;
    return false;
  }
  if (rules_.anonymous) return shaken_ = true;
  const X509* certificate = SSL_get0_peer_certificate(session_.get());
  SHERD_ASSERT(certificate != nullptr && SSL_get_verify_result(session_.get()) == X509_V_OK);
  std::optional<Identity> holder = openssl::identity_in(*certificate);
  const STACK_OF(X509)& chain = *SSL_get0_verified_chain(session_.get());
  if (!holder) {
    fail("its certificate names no holder and role");
  } else if (const std::string reason = openssl::overreach(*holder, chain, rules_.recovery_root.get());
             !reason.empty()) {
    fail("its certificate is signed by the wrong root: " + reason);
  } else if (!rules_.trust || still_trusted(rules_.trust->revision != trust_revision_)) {
    peer_ = std::move(holder);
  }
  return shaken_ = peer_.has_value();
}

/// The root needs no check while the trust is the one under which the handshake began.
bool TlsStream::still_trusted(bool check_root) {
  const Trust& trust = *rules_.trust;
  trust_revision_ = trust.revision;
  const STACK_OF(X509)* chain = SSL_get0_verified_chain(session_.get());
  const EVP_PKEY* root = X509_get0_pubkey(sk_X509_value(chain, sk_X509_num(chain) - 1));
  const auto is_root = [&](const openssl::Certificate& each) {
    return EVP_PKEY_eq(X509_get0_pubkey(each.get()), root) == 1;
  };
  if (trust.revoked.contains(openssl::serial_of(*sk_X509_value(chain, 0)))) {
    fail("its certificate is revoked");
  } else if (check_root && std::ranges::none_of(trust.roots, is_root)) {
    fail("its certificate is from an authority that is trusted no more");
  }
  return failure_.empty();
}

bool TlsStream::closed_by_peer(int result) {
  const int cause = SSL_get_error(session_.get(), result);
  if (cause == SSL_ERROR_SSL || cause == SSL_ERROR_SYSCALL) {
    fail(describe_tls_error());
  } else if (!transport_->failure().empty()) {
    fail(transport_->failure());
  }
  return failure_.empty() && (cause == SSL_ERROR_ZERO_RETURN || (cause == SSL_ERROR_WANT_READ && transport_->ended()));
}

std::string TlsStream::describe_tls_error() const {
  const int code = ERR_GET_REASON(ERR_peek_error());
  const std::string reason = openssl::take_error();
  const long verdict = SSL_get_verify_result(session_.get());
  if (verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID) {
    return fmt::format("its {}: check this machine's clock", X509_verify_cert_error_string(verdict));
  }
  if (verdict != X509_V_OK) {
    return fmt::format("its certificate is not from this cluster's authority ({})",
                       X509_verify_cert_error_string(verdict));
  }
  if (code == SSL_R_TLSV1_ALERT_UNKNOWN_CA) return "it refused our certificate, so it belongs to another cluster";
  if (code == SSL_R_WRONG_VERSION_NUMBER) return "it does not speak TLS";
  return "TLS failed: " + reason;
}

void TlsStream::fail(std::string reason) {
  failure_ = std::move(reason);
  ended_ = true;
}

}  // namespace sherd
