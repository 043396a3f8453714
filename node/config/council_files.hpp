// A Byzantine cluster's keys, read from the files beside a certificate and checked against the configuration.
#pragma once

#include "node/config/node_config.hpp"
#include "protocol/byzantine/council.hpp"

namespace sherd {

std::filesystem::path constitution_beside(const TlsFiles& credentials);
std::filesystem::path secrets_beside(const TlsFiles& credentials);

/// Both throw an Error that names the file.
std::unique_ptr<byzantine::Council> load_council(const TlsFiles& credentials, const Cluster& cluster);
byzantine::Secrets load_secrets(const NodeConfig& node, const byzantine::Council& council);

}  // namespace sherd
