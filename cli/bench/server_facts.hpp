// What a server's INFO says about it, and whether a benchmark could harm its data.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace sherd::cli::bench {

struct ServerFacts {
  /// "sherd" or "redis". Like the other texts, empty if INFO does not say.
  std::string product;
  std::string version;
  std::string eviction_policy;
  size_t used_bytes = 0;
  /// Zero is no cap.
  size_t cap_bytes = 0;
  bool sharded = false;
  bool replica = false;
};

ServerFacts read_server_facts(std::string_view info);

/// Why keys that take up `footprint_bytes` must not be written there, and what to do; or nothing.
std::optional<std::string> objection_to(const ServerFacts& server, size_t footprint_bytes);

}  // namespace sherd::cli::bench
