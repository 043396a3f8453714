#include "link/tls/openssl.hpp"

#include <openssl/err.h>
#include <openssl/pem.h>

#include <algorithm>
#include <cerrno>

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
  const ASN1_STRING* value = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index));
  return text_of({ASN1_STRING_get0_data(value), static_cast<size_t>(ASN1_STRING_length(value))});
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

Key load_key(const std::filesystem::path& file) {
  Key key(PEM_read_bio_PrivateKey(open_file(file).get(), nullptr, no_passphrase, nullptr));
  if (!key) {
    ERR_clear_error();
    throw Error("{} does not hold a private key in PEM form without a passphrase", file.string());
  }
  return key;
}

std::optional<Identity> identity_in(const X509& certificate) {
  const X509_NAME* subject = X509_get_subject_name(&certificate);
  const std::string_view name = only_field(subject, NID_commonName);
  const bool printable = std::ranges::all_of(name, [](char letter) { return letter > ' ' && letter <= '~'; });
  if (name.empty() || name.size() > limits::name_bytes || !printable) return std::nullopt;
  const std::string_view role = only_field(subject, NID_organizationalUnitName);
  for (const Authority authority :
       {Authority::untrusted_node, Authority::trusted_node, Authority::administrator, Authority::recovered_node}) {
    if (role == name_of(authority)) return Identity{authority, std::string(name)};
  }
  return std::nullopt;
}

std::string overreach(const Identity& holder, const STACK_OF(X509) & chain, const X509* recovery_root) {
  const X509* root = sk_X509_value(&chain, sk_X509_num(&chain) - 1);
  const bool from_kit = recovery_root != nullptr && X509_cmp(root, recovery_root) == 0;
  if (holder.authority == Authority::administrator || from_kit == (holder.authority == Authority::recovered_node)) {
    return {};
  }
  return fmt::format("the {} cannot make {} a{} {} node", from_kit ? "recovery kit" : "cluster's authority",
                     holder.name, holder.authority == Authority::untrusted_node ? "n" : "", name_of(holder.authority));
}

}  // namespace sherd::openssl
