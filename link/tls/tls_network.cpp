#include "link/tls/tls_network.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "link/tls/certificates.hpp"
#include "link/tls/openssl.hpp"
#include "link/tls/tcp.hpp"
#include "link/tls/tls_stream.hpp"

namespace sherd {
namespace {

using namespace openssl;

/// What a stranger can make us hold before it has proved anything.
constexpr long certificate_chain_bytes = 16 * KiB;

Context new_context() {
  Context made(SSL_CTX_new(TLS_method()));
  SSL_CTX* context = made.get();
  require(context != nullptr && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
              SSL_CTX_set_ciphersuites(context, "TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256") == 1 &&
              SSL_CTX_set_num_tickets(context, 0) == 1,
          "set up TLS 1.3");
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context,
                   SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_NO_AUTO_CHAIN);
  // Otherwise each record costs one system call for its header and one for its body.
  SSL_CTX_set_read_ahead(context, 1);
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  SSL_CTX_set_verify_depth(context, 0);
  SSL_CTX_set_max_cert_list(context, certificate_chain_bytes);
  return made;
}

/// Peers would refuse it anyway, but only here can the error name the files.
void check_own_certificate(X509_STORE& roots, X509& certificate, const Identity& self, const X509* recovery_root,
                           const TlsFiles& files) {
  const Handle<X509_STORE_CTX, X509_STORE_CTX_free> check(X509_STORE_CTX_new());
  require(check && X509_STORE_CTX_init(check.get(), &roots, &certificate, nullptr) == 1, "check a certificate");
  if (X509_verify_cert(check.get()) == 1) {
    const std::string reason = overreach(self, *X509_STORE_CTX_get0_chain(check.get()), recovery_root);
    if (reason.empty()) return;
    throw Error("{} is signed by the wrong root: {}", files.certificate.string(), reason);
  }
  ERR_clear_error();
  const int verdict = X509_STORE_CTX_get_error(check.get());
  const bool dates = verdict == X509_V_ERR_CERT_HAS_EXPIRED || verdict == X509_V_ERR_CERT_NOT_YET_VALID;
  const bool from_kit = self.authority == Authority::recovered_node;
  throw Error("{} is not valid under the authority in {} ({}). {}", files.certificate.string(),
              (from_kit ? files.recovery_root.value_or(files.authority) : files.authority).string(),
              X509_verify_cert_error_string(verdict),
              dates ? "Check this machine's clock" : "Both must come from the same cluster");
}

Certificate load_root(const std::filesystem::path& file, std::string_view usual_name) {
  Certificate root = load_certificate(file);
  if (X509_check_ca(root.get()) != 1) {
    throw Error("{} is not the certificate of an authority. Use the cluster's {}", file.string(), usual_name);
  }
  return root;
}

Context load_context(const TlsFiles& files, X509* recovery_root) {
  const Certificate authority = load_root(files.authority, "ca.crt");
  if (recovery_root != nullptr && X509_cmp(recovery_root, authority.get()) == 0) {
    throw Error("{} is given as both the authority and the recovery root. Use ca.crt and recovery-root.crt",
                files.authority.string());
  }
  const Certificate certificate = load_certificate(files.certificate);
  const Identity self = read_holder(files.certificate);
  const Key key = load_key(files.key);
  if (X509_check_private_key(certificate.get(), key.get()) != 1) {
    ERR_clear_error();
    throw Error("{} is not the key of {}'s certificate {}", files.key.string(), self.name, files.certificate.string());
  }

  Context context = new_context();
  X509_STORE* roots = SSL_CTX_get_cert_store(context.get());
  require(X509_STORE_add_cert(roots, authority.get()) == 1, "trust " + files.authority.string());
  require(recovery_root == nullptr || X509_STORE_add_cert(roots, recovery_root) == 1, "trust the recovery root");
  check_own_certificate(*roots, *certificate, self, recovery_root, files);
  require(SSL_CTX_use_certificate(context.get(), certificate.get()) == 1, "use " + files.certificate.string());
  require(SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1, "use " + files.key.string());
  return context;
}

class TlsNetwork final : public ControlNetwork {
 public:
  TlsNetwork(const TlsFiles& files, const std::optional<Address>& listen, EventLoop& loop)
      : rules_{files.recovery_root ? load_root(*files.recovery_root, "recovery-root.crt") : nullptr},
        context_(load_context(files, rules_.recovery_root.get())),
        listener_(listen ? listen_tcp(*listen, loop) : nullptr),
        loop_(loop) {}

  std::unique_ptr<ControlStream> connect(const Address& to) override {
    return std::make_unique<TlsStream>(*context_, rules_, TlsStream::Side::client, connect_tcp(to, loop_));
  }

  std::unique_ptr<ControlStream> accept() override {
    std::unique_ptr<Stream> transport = listener_ ? listener_->accept() : nullptr;
    if (!transport) return nullptr;
    return std::make_unique<TlsStream>(*context_, rules_, TlsStream::Side::server, std::move(transport));
  }

 private:
  TlsStream::Rules rules_;
  Context context_;
  std::unique_ptr<Listener> listener_;
  EventLoop& loop_;
};

}  // namespace

std::unique_ptr<ControlNetwork> open_tls_network(const TlsFiles& files, const std::optional<Address>& listen,
                                                 EventLoop& loop) {
  return std::make_unique<TlsNetwork>(files, listen, loop);
}

}  // namespace sherd
