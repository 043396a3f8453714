#include "client/tls.hpp"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <cerrno>

#include "base/descriptor.hpp"
#include "client/problem.hpp"

namespace sherd::client {
namespace {

/// The queue is the thread's, and the application may use OpenSSL too, so nothing of ours is left in it.
std::string take_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "the session was closed";
}

void require(bool succeeded) {
  if (!succeeded) throw Error("cannot set up TLS: {}", take_error());
}

void trust(SSL_CTX& context, const std::string& file) {
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!input) throw Problem(SHERD_INVALID, "cannot read {}: {}", file, describe_errno(errno));
  const std::unique_ptr<BIO, decltype(&BIO_free)> source(BIO_new_fd(input.get(), BIO_NOCLOSE), BIO_free);
  require(source != nullptr);
  bool any = false;
  const auto no_passphrase = [](char*, int, int, void*) { return -1; };
  while (X509* certificate = PEM_read_bio_X509(source.get(), nullptr, no_passphrase, nullptr)) {
    any |= X509_STORE_add_cert(SSL_CTX_get_cert_store(&context), certificate) == 1;
    X509_free(certificate);
  }
  ERR_clear_error();
  if (!any) throw Problem(SHERD_INVALID, "{} does not hold a certificate in PEM form", file);
}

}  // namespace

TlsContext load_tls_context(const std::string& authority_file, OldestTls oldest) {
  TlsContext context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  const int version = oldest == OldestTls::version_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION;
  require(context && SSL_CTX_set_min_proto_version(context.get(), version) == 1);
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (authority_file.empty()) {
    require(SSL_CTX_set_default_verify_paths(context.get()) == 1);
  } else {
    trust(*context, authority_file);
  }
  return context;
}

TlsSession::TlsSession(const TlsContext& context, const Endpoint& server) : session_(SSL_new(context.get()), SSL_free) {
  SSL* session = session_.get();
  require(session != nullptr);
  SSL_set_bio(session, BIO_new(BIO_s_mem()), BIO_new(BIO_s_mem()));
  require(SSL_get_rbio(session) != nullptr && SSL_get_wbio(session) != nullptr);
  // An untrusted node's certificate is from the same authority. It names no host, and its subject must not pass for
  // one.
  SSL_set_hostflags(session, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT | X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const char* host = server.host.c_str();
  if (server.numeric()) {
    require(X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host) == 1);
  } else {
    require(SSL_set1_host(session, host) == 1 && SSL_set_tlsext_host_name(session, host) == 1);
  }
  SSL_set_connect_state(session);
}

void TlsSession::on_records(std::string_view bytes) {
  size_t count = 0;
  require(BIO_write_ex(SSL_get_rbio(session_.get()), bytes.data(), bytes.size(), &count) == 1);
}

void TlsSession::take_records(std::string& output) {
  BIO* records = SSL_get_wbio(session_.get());
  size_t count = BIO_ctrl_pending(records);
  if (count == 0) return;
  output.resize(output.size() + count);
  require(BIO_read_ex(records, output.data() + output.size() - count, count, &count) == 1);
}

bool TlsSession::shake_hands() {
  if (SSL_is_init_finished(session_.get()) == 1) return true;
  ERR_clear_error();
  const int result = SSL_do_handshake(session_.get());
  if (const long verdict = SSL_get_verify_result(session_.get()); verdict != X509_V_OK) {
    ERR_clear_error();
    throw Problem(SHERD_DENIED, "its certificate does not verify: {}", X509_verify_cert_error_string(verdict));
  }
  require_alive(result);
  return result == 1;
}

void TlsSession::write(std::string_view plaintext) {
  ERR_clear_error();
  size_t count = 0;
  if (SSL_write_ex(session_.get(), plaintext.data(), plaintext.size(), &count) != 1) {
    throw Error("TLS failed: {}", take_error());
  }
}

size_t TlsSession::read(std::span<char> space) {
  ERR_clear_error();
  size_t count = 0;
  require_alive(SSL_read_ex(session_.get(), space.data(), space.size(), &count));
  return count;
}

void TlsSession::require_alive(int result) {
  if (result != 1 && SSL_get_error(session_.get(), result) != SSL_ERROR_WANT_READ) {
    throw Error("TLS failed: {}", take_error());
  }
}

}  // namespace sherd::client
