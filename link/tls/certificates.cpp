#include "link/tls/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <array>

#include "base/error.hpp"
#include "link/tls/openssl.hpp"

namespace sherd {
namespace {

using namespace openssl;

/// RFC 5280's way to say that a certificate does not expire.
constexpr const char* no_expiry = "99991231235959Z";
/// A host whose clock is behind, or in the wrong zone, must still accept a fresh certificate.
constexpr long backdating_seconds = 48L * 60 * 60;
constexpr int serial_bits = 127;

Key new_key() {
  Key key(EVP_PKEY_Q_keygen(nullptr, nullptr, "ED25519"));
  require(key != nullptr, "make an Ed25519 key");
  return key;
}

Certificate new_certificate(EVP_PKEY& key) {
  Certificate made(X509_new());
  const Handle<BIGNUM, BN_free> serial(BN_new());
  require(made && serial && X509_set_version(made.get(), X509_VERSION_3) == 1 &&
              BN_rand(serial.get(), serial_bits, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
              BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made.get())) != nullptr &&
              X509_gmtime_adj(X509_getm_notBefore(made.get()), -backdating_seconds) != nullptr &&
              ASN1_TIME_set_string_X509(X509_getm_notAfter(made.get()), no_expiry) == 1 &&
              X509_set_pubkey(made.get(), &key) == 1,
          "make a certificate");
  return made;
}

void add_to_subject(X509& certificate, int field, std::string_view value) {
  require(X509_NAME_add_entry_by_NID(X509_get_subject_name(&certificate), field, MBSTRING_UTF8, bytes_of(value).data(),
                                     static_cast<int>(value.size()), -1, 0) == 1,
          "name a certificate");
}

void add_extension(X509& certificate, X509& issuer, int kind, const char* value) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, &issuer, &certificate, nullptr, nullptr, 0);
  const Handle<X509_EXTENSION, X509_EXTENSION_free> extension(X509V3_EXT_nconf_nid(nullptr, &context, kind, value));
  require(extension && X509_add_ext(&certificate, extension.get(), -1) == 1, "extend a certificate");
}

void sign(X509& certificate, const X509& issuer, EVP_PKEY& issuer_key) {
  require(X509_set_issuer_name(&certificate, X509_get_subject_name(&issuer)) == 1 &&
              X509_sign(&certificate, &issuer_key, nullptr) > 0,
          "sign a certificate");
}

template <typename Write>
std::string to_pem(Write write) {
  const Bio output(BIO_new(BIO_s_secmem()));
  require(output && write(output.get()) == 1, "write PEM");
  char* text = nullptr;
  const long length = BIO_get_mem_data(output.get(), &text);
  return {text, static_cast<size_t>(length)};
}

Credential to_credential(const X509& certificate, const EVP_PKEY& key) {
  return {to_pem([&](BIO* out) { return PEM_write_bio_X509(out, &certificate); }),
          to_pem([&](BIO* out) { return PEM_write_bio_PrivateKey(out, &key, nullptr, nullptr, 0, nullptr, nullptr); })};
}

Bio reading(const std::string& text) { return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))); }

Certificate parse_certificate(const std::string& text) {
  return Certificate(PEM_read_bio_X509(reading(text).get(), nullptr, no_passphrase, nullptr));
}

Key parse_key(const std::string& text) {
  return Key(PEM_read_bio_PrivateKey(reading(text).get(), nullptr, no_passphrase, nullptr));
}

}  // namespace

Credential make_authority(std::string_view name) {
  const Key key = new_key();
  const Certificate root = new_certificate(*key);
  add_to_subject(*root, NID_commonName, name);
  add_extension(*root, *root, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(*root, *root, NID_key_usage, "critical,keyCertSign,cRLSign");
  add_extension(*root, *root, NID_subject_key_identifier, "hash");
  sign(*root, *root, *key);
  return to_credential(*root, *key);
}

Credential issue_certificate(const Credential& authority, const Identity& holder) {
  const Certificate root = parse_certificate(authority.certificate);
  const Key root_key = parse_key(authority.key);
  require(root && root_key && X509_check_private_key(root.get(), root_key.get()) == 1,
          "use the authority's certificate and key");

  const Key key = new_key();
  const Certificate issued = new_certificate(*key);
  add_to_subject(*issued, NID_organizationalUnitName, name_of(holder.authority));
  add_to_subject(*issued, NID_commonName, holder.name);
  add_extension(*issued, *root, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(*issued, *root, NID_key_usage, "critical,digitalSignature");
  add_extension(*issued, *root, NID_ext_key_usage, "serverAuth,clientAuth");
  add_extension(*issued, *root, NID_subject_key_identifier, "hash");
  add_extension(*issued, *root, NID_authority_key_identifier, "keyid");
  sign(*issued, *root, *root_key);
  return to_credential(*issued, *key);
}

bool is_intact_root(const std::string& certificate) {
  const Certificate root = parse_certificate(certificate);
  const bool intact = root && X509_check_ca(root.get()) == 1 && X509_self_signed(root.get(), 1) == 1;
  ERR_clear_error();
  return intact;
}

bool holds_its_key(const Credential& credential) {
  const Certificate certificate = parse_certificate(credential.certificate);
  const Key key = parse_key(credential.key);
  const bool matches = certificate && key && X509_check_private_key(certificate.get(), key.get()) == 1;
  ERR_clear_error();
  return matches;
}

Identity read_holder(const std::filesystem::path& certificate) {
  std::optional<Identity> identity = identity_in(*load_certificate(certificate));
  if (!identity) {
    throw Error("{} names no holder: its subject needs CN=NAME, and OU=trusted, untrusted, administrator or recovered",
                certificate.string());
  }
  return std::move(*identity);
}

std::string_view name_of(Authority authority) {
  constexpr std::array<std::string_view, 4> names{"untrusted", "trusted", "administrator", "recovered"};
  return names.at(static_cast<size_t>(authority));
}

}  // namespace sherd
