// OpenSSL's handles, errors and files, for this folder alone.
#pragma once

#include <openssl/ssl.h>

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "link/stream.hpp"

namespace sherd::openssl {

template <auto release>
struct Release {
  void operator()(auto* handle) const { release(handle); }
};
template <typename T, auto release>
using Handle = std::unique_ptr<T, Release<release>>;

using Bio = Handle<BIO, BIO_free>;
using Certificate = Handle<X509, X509_free>;
using Key = Handle<EVP_PKEY, EVP_PKEY_free>;
using Context = Handle<SSL_CTX, SSL_CTX_free>;
using Session = Handle<SSL, SSL_free>;

/// For the PEM readers, which would otherwise ask at the terminal.
int no_passphrase(char*, int, int, void*);

/// The first error in this thread's queue, which is left empty.
std::string take_error();
/// For calls that fail only when memory or the library's installation does.
void require(bool succeeded, std::string_view task);

/// Empty for null.
ByteView view_of(const ASN1_STRING* text);
std::string serial_of(const X509& certificate);
std::vector<Certificate> read_certificates(BIO& input);
/// The first that fits the certificate, or null. A file has two keys while one replaces the other.
Key read_key_of(BIO& input, const X509& certificate);

/// TLS 1.3, with no resumption.
Context new_context();

/// These throw an Error that names the file.
Certificate load_certificate(const std::filesystem::path& file);
std::vector<Certificate> load_certificates(const std::filesystem::path& file);
/// Any certificates after the first are sent along with it.
void use_credential(SSL_CTX& context, const std::filesystem::path& certificate, const std::filesystem::path& key);

/// Nothing unless the subject has exactly one printable name and one known role.
std::optional<Identity> identity_in(const X509& certificate);

/// Why the root of a verified chain may not give the holder its role; empty if it may. Members come only from the
/// authority, so that a kit cannot pose as a voter. Recovered nodes come only from the kit, so that the authority of a
/// lost site cannot undo a fence. Either may name an administrator.
std::string overreach(const Identity& holder, const STACK_OF(X509) & chain, const X509* recovery_root);

}  // namespace sherd::openssl
