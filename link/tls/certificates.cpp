#include "link/tls/certificates.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <ctime>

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
constexpr int64_t seconds_a_day = 86'400;
constexpr int64_t days_of_notice = 30;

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

std::string pem_of(const X509& certificate) {
  return to_pem([&](BIO* out) { return PEM_write_bio_X509(out, &certificate); });
}

std::string private_pem_of(const EVP_PKEY& key) {
  return to_pem([&](BIO* out) { return PEM_write_bio_PrivateKey(out, &key, nullptr, nullptr, 0, nullptr, nullptr); });
}

Bio reading(const std::string& text) { return Bio(BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))); }

Certificate parse_certificate(const std::string& text) {
  return Certificate(PEM_read_bio_X509(reading(text).get(), nullptr, no_passphrase, nullptr));
}

/// Null unless the text has a key that fits the certificate.
Key parse_key(const std::string& text, const X509* certificate) {
  return certificate != nullptr ? read_key_of(*reading(text), *certificate) : nullptr;
}

struct Signer {
  explicit Signer(const Credential& credential)
      : certificate(parse_certificate(credential.certificate)), key(parse_key(credential.key, certificate.get())) {
    if (!key) throw Error("the authority's certificate and key do not go together");
  }
  Certificate certificate;
  Key key;
};

void make_authority_of(X509& certificate, X509& issuer) {
  add_extension(certificate, issuer, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(certificate, issuer, NID_key_usage, "critical,keyCertSign,cRLSign");
  add_extension(certificate, issuer, NID_subject_key_identifier, "hash");
}

std::string alternative_names(const std::vector<std::string>& hosts) {
  std::string names;
  for (const std::string& host : hosts) {
    const bool numeric = Address::parse(host + ":0") || Address::parse("[" + host + "]:0");
    names += fmt::format("{}{}:{}", names.empty() ? "" : ",", numeric ? "IP" : "DNS", host);
  }
  return names;
}

std::optional<unsigned> days_of(const X509& certificate) {
  if (text_of(view_of(X509_get0_notAfter(&certificate))) == no_expiry) return std::nullopt;
  int days = 0;
  int seconds = 0;
  ASN1_TIME_diff(&days, &seconds, X509_get0_notBefore(&certificate), X509_get0_notAfter(&certificate));
  return static_cast<unsigned>(std::max<int64_t>(1, days - backdating_seconds / seconds_a_day));
}

std::vector<std::string> hosts_of(const X509& certificate) {
  const Handle<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)));
  std::vector<std::string> hosts;
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    int kind = 0;
    const auto* value =
        static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names.get(), index), &kind));
    if (kind == GEN_DNS) hosts.emplace_back(text_of(view_of(value)));
    if (kind != GEN_IPADD || view_of(value).size() > Address{}.host.size()) continue;
    Address address{.ipv6 = view_of(value).size() > 4};
    std::ranges::copy(view_of(value), address.host.begin());
    hosts.push_back(address.host_text());
  }
  return hosts;
}

}  // namespace

Credential make_authority(std::string_view name) {
  const Key key = new_key();
  const Certificate root = new_certificate(*key);
  add_to_subject(*root, NID_commonName, name);
  make_authority_of(*root, *root);
  sign(*root, *root, *key);
  return {pem_of(*root), private_pem_of(*key)};
}

KeyPair make_key_pair() {
  const Key key = new_key();
  return {private_pem_of(*key), to_pem([&](BIO* out) { return PEM_write_bio_PUBKEY(out, key.get()); })};
}

Credential issue_certificate(const Credential& authority, const Identity& holder, const Terms& terms) {
  const KeyPair pair = make_key_pair();
  return {certify(authority, holder, pair.public_half, terms), pair.private_half};
}

std::string certify(const Credential& authority, const Identity& holder, const std::string& public_key,
                    const Terms& terms) {
  const auto [root, root_key] = Signer(authority);
  const Key key(PEM_read_bio_PUBKEY(reading(public_key).get(), nullptr, no_passphrase, nullptr));
  require(key != nullptr, "read a public key");
  const Certificate issued = new_certificate(*key);
  if (terms.days)
    require(X509_gmtime_adj(X509_getm_notAfter(issued.get()), *terms.days * seconds_a_day) != nullptr,
            "date a certificate");
  add_to_subject(*issued, NID_organizationalUnitName, name_of(holder.authority));
  add_to_subject(*issued, NID_commonName, holder.name);
  if (holder.folder)
    add_to_subject(*issued, NID_serialNumber, fmt::format("{}-{}", holder.joined.value, to_hex(*holder.folder)));
  add_extension(*issued, *root, NID_basic_constraints, "critical,CA:FALSE");
  add_extension(*issued, *root, NID_key_usage, "critical,digitalSignature");
  add_extension(*issued, *root, NID_ext_key_usage, "serverAuth,clientAuth");
  add_extension(*issued, *root, NID_subject_key_identifier, "hash");
  add_extension(*issued, *root, NID_authority_key_identifier, "keyid");
  if (!terms.hosts.empty()) add_extension(*issued, *root, NID_subject_alt_name, alternative_names(terms.hosts).c_str());
  sign(*issued, *root, *root_key);
  return pem_of(*issued);
}

std::string endorse(const Credential& signer, const std::string& authority) {
  const auto [root, root_key] = Signer(signer);
  const Certificate successor = parse_certificate(authority);
  require(successor != nullptr, "read an authority's certificate");
  const Certificate endorsement = new_certificate(*X509_get0_pubkey(successor.get()));
  require(X509_set_subject_name(endorsement.get(), X509_get_subject_name(successor.get())) == 1, "name a certificate");
  make_authority_of(*endorsement, *root);
  add_extension(*endorsement, *root, NID_authority_key_identifier, "keyid");
  sign(*endorsement, *root, *root_key);
  return pem_of(*endorsement);
}

std::vector<CertificateFacts> describe_certificates(const std::string& text) {
  std::vector<CertificateFacts> found;
  for (const Certificate& each : read_certificates(*reading(text))) {
    tm end{};
    ASN1_TIME_to_tm(X509_get0_notAfter(each.get()), &end);
    found.push_back({pem_of(*each), identity_in(*each), hosts_of(*each), serial_of(*each),
                     to_hex(view_of(X509_get0_subject_key_id(each.get()))),
                     to_hex(view_of(X509_get0_authority_key_id(each.get()))),
                     static_cast<uint64_t>(std::max<time_t>(timegm(&end), 0)), days_of(*each)});
  }
  return found;
}

std::string join_certificates(const std::string& first, const std::string& second) {
  std::string joined;
  for (const CertificateFacts& each : describe_certificates(fmt::format("{}\n{}", first, second))) {
    if (joined.find(each.pem) == std::string::npos) joined += each.pem;
  }
  return joined;
}

std::optional<int64_t> days_to_expiry_if_near(uint64_t expires_unix_seconds) {
  const int64_t seconds =
      static_cast<int64_t>(std::min<uint64_t>(expires_unix_seconds, INT64_MAX)) - std::time(nullptr);
  const int64_t days = seconds <= 0 ? -1 + seconds / seconds_a_day : (seconds - 1) / seconds_a_day;
  return days < days_of_notice ? std::optional(days) : std::nullopt;
}

bool is_intact_root(const std::string& certificate) {
  const Certificate root = parse_certificate(certificate);
  const bool intact = root && X509_check_ca(root.get()) == 1 && X509_self_signed(root.get(), 1) == 1;
  ERR_clear_error();
  return intact;
}

bool holds_its_key(const Credential& credential) {
  return parse_key(credential.key, parse_certificate(credential.certificate).get()) != nullptr;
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
  constexpr std::array<std::string_view, 5> names{"untrusted", "trusted", "administrator", "recovered", "tenant"};
  return names.at(static_cast<size_t>(authority));
}

}  // namespace sherd
