#include "link/tls/tls_network.hpp"

#include <openssl/err.h>
#include <openssl/x509v3.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "link/tls/certificates.hpp"
#include "link/tls/openssl.hpp"
#include "link/tls/resolver.hpp"
#include "link/tls/tcp.hpp"
#include "link/tls/tls_stream.hpp"

namespace sherd {
namespace {

using namespace openssl;

/// What a stranger can make us hold before it has proved anything.
constexpr long certificate_chain_bytes = 16 * KiB;

/// For the holder of a recovery kit, which may be older than the cluster's authority. A member sends the endorsements
/// that lead to its own, oldest first, and each that a root has signed becomes one.
int verify_by_endorsements(X509_STORE_CTX* check, void*) {
  X509_STORE* store = X509_STORE_CTX_get0_store(check);
  const STACK_OF(X509)* sent = X509_STORE_CTX_get0_untrusted(check);
  for (int index = 0; index < sk_X509_num(sent); ++index) {
    X509* endorsement = sk_X509_value(sent, index);
    X509* signer = nullptr;
    if (X509_check_ca(endorsement) != 1 || X509_STORE_CTX_get1_issuer(&signer, check, endorsement) != 1) continue;
    const Certificate owned(signer);
    if (X509_verify(endorsement, X509_get0_pubkey(signer)) == 1) X509_STORE_add_cert(store, endorsement);
  }
  ERR_clear_error();
  X509_STORE_CTX_set_flags(check, X509_V_FLAG_PARTIAL_CHAIN);
  return X509_verify_cert(check);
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

std::vector<Certificate> load_roots(const std::filesystem::path& file, std::string_view usual_name) {
  std::vector<Certificate> roots = load_certificates(file);
  if (!std::ranges::all_of(roots, [](const Certificate& root) { return X509_check_ca(root.get()) == 1; })) {
    throw Error("{} is not the certificate of an authority. Use the cluster's {}", file.string(), usual_name);
  }
  return roots;
}

struct Loaded {
  explicit Loaded(const TlsFiles& files) {
    if (files.recovery_root) recovery_root = std::move(load_roots(*files.recovery_root, "recovery-root.crt").front());
    roots = load_roots(files.authority, "ca.crt");
    if (recovery_root) add_recovery_root(files);
    const Certificate certificate = load_certificate(files.certificate);
    const Identity self = read_holder(files.certificate);
    use_credential(*context, files.certificate, files.key);

    SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
    SSL_CTX_set_verify_depth(context.get(), 0);
    SSL_CTX_set_max_cert_list(context.get(), certificate_chain_bytes);
    X509_STORE* store = SSL_CTX_get_cert_store(context.get());
    for (const Certificate& root : roots)
      require(X509_STORE_add_cert(store, root.get()) == 1, "trust " + files.authority.string());
    check_own_certificate(*store, *certificate, self, recovery_root.get(), files);
    if (recovery_root && X509_check_issued(recovery_root.get(), certificate.get()) == X509_V_OK) {
      SSL_CTX_set_cert_verify_callback(context.get(), verify_by_endorsements, nullptr);
    }
  }

  void add_recovery_root(const TlsFiles& files) {
    if (std::ranges::any_of(roots,
                            [&](const Certificate& root) { return X509_cmp(root.get(), recovery_root.get()) == 0; })) {
      throw Error("{} is given as both the authority and the recovery root. Use ca.crt and recovery-root.crt",
                  files.authority.string());
    }
    roots.emplace_back(X509_dup(recovery_root.get()));
  }

  std::shared_ptr<X509> recovery_root;
  std::vector<Certificate> roots;
  Context context = new_context();
};

class Network final : public TlsNetwork {
 public:
  Network(TlsFiles files, const std::optional<Address>& listen, EventLoop& loop)
      : files_(std::move(files)), loop_(loop) {
    load({});
    if (listen) listener_ = listen_tcp(*listen, loop);
  }

  void reload(const std::set<std::string>& revoked) override { load(revoked); }

  std::unique_ptr<ControlStream> connect(const Endpoint& to) override {
    return std::make_unique<TlsStream>(*context_, rules_, TlsStream::Side::client, dial_tcp(to, loop_));
  }

  std::unique_ptr<ControlStream> accept() override {
    std::unique_ptr<Stream> transport = listener_ ? listener_->accept() : nullptr;
    if (!transport) return nullptr;
    return std::make_unique<TlsStream>(*context_, rules_, TlsStream::Side::server, std::move(transport));
  }

 private:
  void load(const std::set<std::string>& revoked) {
    Loaded loaded(files_);
    *trust_ = {std::move(loaded.roots), revoked, trust_->revision + 1};
    rules_ = {.recovery_root = std::move(loaded.recovery_root), .trust = trust_};
    context_ = std::move(loaded.context);
  }

  TlsFiles files_;
  EventLoop& loop_;
  std::shared_ptr<TlsStream::Trust> trust_ = std::make_shared<TlsStream::Trust>();
  TlsStream::Rules rules_;
  Context context_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

void check_tls_files(const TlsFiles& files) { const Loaded loaded(files); }

std::unique_ptr<TlsNetwork> open_tls_network(const TlsFiles& files, const std::optional<Address>& listen,
                                             EventLoop& loop) {
  return std::make_unique<Network>(files, listen, loop);
}

}  // namespace sherd
