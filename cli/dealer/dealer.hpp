// `sherd dealer`: a Redis port on loopback, in front of the partitioned keyspace and the CRDTs.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/clock.hpp"
#include "client/dealer/crdt/cipher.hpp"

namespace sherd::cli {

struct DealerOptions {
  std::filesystem::path folder = "sherd-dev";
  std::optional<uint16_t> port;
  std::string tenant;
  std::string replica;
  std::optional<unsigned> paillier_bits;
  bool veil = false;
  std::optional<Duration> deadline;
  bool json = false;
  /// For the nodes to be reached at first.
  std::optional<Duration> timeout;
};

/// Until SIGTERM or SIGINT.
void run_dealer(const DealerOptions& options, dealer::MakeCiphers (*ciphers)(dealer::Worker&) = dealer::tenant_ciphers);

}  // namespace sherd::cli
