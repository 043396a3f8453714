// Changing the files of a credential that is in use. A crash at any point leaves a pair that loads.
#pragma once

#include <filesystem>
#include <set>

#include "link/tls/certificates.hpp"

namespace sherd {

void install_credential(const std::filesystem::path& certificate, const std::filesystem::path& key,
                        const Credential& fresh);

/// Serial numbers in hex, one on each line, as `openssl x509 -serial` or `sherd credentials list` shows them.
/// Throws Error at anything else.
std::set<std::string> parse_serials(std::string_view text);
/// None if there is no such file.
std::set<std::string> load_serials(const std::filesystem::path& file);

}  // namespace sherd
