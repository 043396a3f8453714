#include "link/tls/openssl.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <cerrno>
#include <charconv>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "link/tls/certificates.hpp"

namespace sherd::openssl {
namespace {

Bio open_file(const std::filesystem::path& file) {
  Bio input(BIO_new_file(file.c_str(), "re"));
  if (!input) {
    const int code = errno;
    ERR_clear_error();
    throw Error("cannot read {}: {}", file.string(), describe_errno(code));
  }
  return input;
}

/// Empty unless there is exactly one such field.
std::string_view only_field(const X509_NAME* subject, int field) {
  const int index = X509_NAME_get_index_by_NID(subject, field, -1);
  if (index < 0 || X509_NAME_get_index_by_NID(subject, field, index) >= 0) return {};
  return text_of(view_of(X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index))));
}

/// A site's own certificates may use that field for something else.
Identity bound_by(std::string_view field, Identity identity) {
  const size_t dash = field.find('-');
  FolderId folder{};
  if (dash == std::string_view::npos || !from_hex(field.substr(dash + 1), folder)) return identity;
  identity.folder = folder;
  std::from_chars(field.begin(), field.begin() + dash, identity.joined.value);
  return identity;
}

}  // namespace

int no_passphrase(char*, int, int, void*) { return -1; }

std::string take_error() {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "no reason given";
}

void require(bool succeeded, std::string_view task) {
  if (!succeeded) throw Error("OpenSSL cannot {}: {}", task, take_error());
}

Certificate load_certificate(const std::filesystem::path& file) {
  Certificate certificate(PEM_read_bio_X509(open_file(file).get(), nullptr, no_passphrase, nullptr));
  if (!certificate) throw Error("{} does not hold a certificate in PEM form ({})", file.string(), take_error());
  return certificate;
}

ByteView view_of(const ASN1_STRING* text) {
  if (text == nullptr) return {};
  return {ASN1_STRING_get0_data(text), static_cast<size_t>(ASN1_STRING_length(text))};
}

std::string serial_of(const X509& certificate) { return to_hex(view_of(X509_get0_serialNumber(&certificate))); }

std::vector<Certificate> read_certificates(BIO& input) {
  std::vector<Certificate> found;
  while (Certificate next{PEM_read_bio_X509(&input, nullptr, no_passphrase, nullptr)}) found.push_back(std::move(next));
  ERR_clear_error();
  return found;
}

std::vector<Certificate> load_certificates(const std::filesystem::path& file) {
  std::vector<Certificate> found = read_certificates(*open_file(file));
  if (found.empty()) found.push_back(load_certificate(file));
  return found;
}

Key read_key_of(BIO& input, const X509& certificate) {
  Key key;
  do {
    key.reset(PEM_read_bio_PrivateKey(&input, nullptr, no_passphrase, nullptr));
  } while (key && X509_check_private_key(&certificate, key.get()) != 1);
  ERR_clear_error();
  return key;
}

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
  return made;
}

void use_credential(SSL_CTX& context, const std::filesystem::path& certificate, const std::filesystem::path& key) {
  const std::vector<Certificate> chain = load_certificates(certificate);
  const Key own = read_key_of(*open_file(key), *chain.front());
  if (!own) {
    const Key any(PEM_read_bio_PrivateKey(open_file(key).get(), nullptr, no_passphrase, nullptr));
    ERR_clear_error();
    if (!any) throw Error("{} does not hold a private key in PEM form without a passphrase", key.string());
    const std::optional<Identity> holder = identity_in(*chain.front());
    throw Error("{} is not the key of {} certificate {}", key.string(), holder ? holder->name + "'s" : "the",
                certificate.string());
  }
  require(SSL_CTX_use_certificate(&context, chain.front().get()) == 1, "use " + certificate.string());
  require(SSL_CTX_use_PrivateKey(&context, own.get()) == 1, "use " + key.string());
  for (const Certificate& link : std::span(chain).subspan(1)) {
    require(SSL_CTX_add1_chain_cert(&context, link.get()) == 1, "use " + certificate.string());
  }
}

std::optional<Identity> identity_in(const X509& certificate) {
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  const std::string_view name = only_field(subject, NID_commonName);
  const bool printable = std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
  if (name.empty() || name.size() > limits::name_bytes || !printable) return std::nullopt;
  const std::string_view role = only_field(subject, NID_organizationalUnitName);
  for (const Authority authority : {Authority::untrusted_node, Authority::trusted_node, Authority::administrator,
                                    Authority::recovered_node, Authority::tenant}) {
    if (role == name_of(authority))
      return bound_by(only_field(subject, NID_serialNumber), {authority, std::string(name)});
  }
  return std::nullopt;
}

std::string overreach(const Identity& holder, const STACK_OF(X509) & chain, const X509* recovery_root) {
  const X509* root = sk_X509_value(&chain, sk_X509_num(&chain) - 1);
  const bool from_kit = recovery_root != nullptr && X509_cmp(root, recovery_root) == 0;
  if (!holder.is_node() || from_kit == (holder.authority == Authority::recovered_node)) {
    return {};
  }
  return fmt::format("the {} cannot make {} a{} {} node", from_kit ? "recovery kit" : "cluster's authority",
                     holder.name, holder.authority == Authority::untrusted_node ? "n" : "", name_of(holder.authority));
}

}  // namespace sherd::openssl
