// Makes a cluster's certificate authority, and the certificates that it issues.
//
// Keys are Ed25519. A certificate's common name is the holder's name, and its organisational unit the holder's role:
// "trusted", "untrusted", "administrator" or "recovered". None expires, so that a stored recovery kit or a node that
// was switched off for years is never locked out by a date.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "link/stream.hpp"

namespace sherd {

/// Both in PEM.
struct Credential {
  std::string certificate;
  std::string key;
};

/// A self-signed root that may sign holders, and no further authorities. `name` has at most 64 bytes.
Credential make_authority(std::string_view name);
Credential issue_certificate(const Credential& authority, const Identity& holder);

/// Whether this is an authority's certificate, exactly as it signed itself.
bool is_intact_root(const std::string& certificate);
bool holds_its_key(const Credential& credential);

/// Whom a certificate file names, whoever signed it. Throws an Error that names the file.
Identity read_holder(const std::filesystem::path& certificate);

/// The role as certificates spell it.
std::string_view name_of(Authority authority);

}  // namespace sherd
