// Makes a cluster's certificate authority, and the certificates that it issues.
//
// Keys are Ed25519. A certificate's common name is the holder's name, and its organisational unit the holder's role:
// "trusted", "untrusted", "administrator", "recovered" or "tenant". A member's also has its first epoch and its
// folder's id, as the subject's serialNumber. None expires unless asked to, so that a node that was off for years is
// not locked out by a date.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "link/stream.hpp"

namespace sherd {

/// Both in PEM.
struct Credential {
  std::string certificate;
  std::string key;
};

struct Terms {
  /// The names and addresses under which Redis clients may reach the holder.
  std::vector<std::string> hosts;
  std::optional<unsigned> days;
};

/// A self-signed root that may sign holders, and no further authorities. `name` has at most 64 bytes.
Credential make_authority(std::string_view name);
Credential issue_certificate(const Credential& authority, const Identity& holder, const Terms& terms = {});

/// Both in PEM.
struct KeyPair {
  std::string private_half;
  std::string public_half;
};
KeyPair make_key_pair();
/// For a key whose private half stays with its holder.
std::string certify(const Credential& authority, const Identity& holder, const std::string& public_key,
                    const Terms& terms);
/// Says that a new authority succeeds the signer. A recovery kit that knows only the signer then still finds the
/// members.
std::string endorse(const Credential& signer, const std::string& authority);

struct CertificateFacts {
  std::string pem;
  std::optional<Identity> holder;
  std::vector<std::string> hosts;
  /// In hex: its serial number, and the identifiers of its own key and of the one that signed it.
  std::string serial;
  std::string key;
  std::string issuer;
  uint64_t expires_unix_seconds = 0;
  /// For which it was issued. Nothing if it never expires.
  std::optional<unsigned> days;
};
/// Each certificate in the text, whatever else it holds.
std::vector<CertificateFacts> describe_certificates(const std::string& text);
/// Those of both texts, each once.
std::string join_certificates(const std::string& first, const std::string& second);
/// Whole days from now, which may be negative. Nothing if there are 30 or more.
std::optional<int64_t> days_to_expiry_if_near(uint64_t expires_unix_seconds);

/// Whether this is an authority's certificate, exactly as it signed itself.
bool is_intact_root(const std::string& certificate);
bool holds_its_key(const Credential& credential);

/// Whom a certificate file names, whoever signed it. Throws an Error that names the file.
Identity read_holder(const std::filesystem::path& certificate);

/// The role as certificates spell it.
std::string_view name_of(Authority authority);

}  // namespace sherd
