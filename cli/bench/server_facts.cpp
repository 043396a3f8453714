#include "cli/bench/server_facts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/bench/figures.hpp"
#include "cli/console.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::cli::bench {
namespace {

constexpr size_t longest_field = 64;

std::string field(std::string_view info, std::string_view name) {
  while (!info.empty()) {
    const std::string_view line = info.substr(0, info.find_first_of("\r\n"));
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':')) {
      return printable(line.substr(name.size() + 1), longest_field);
    }
    info.remove_prefix(std::min(info.size(), line.size() + 1));
  }
  return "";
}

size_t size_field(std::string_view info, std::string_view name) {
  return std::max<int64_t>(resp::parse_integer(field(info, name)).value_or(0), 0);
}

}  // namespace

ServerFacts read_server_facts(std::string_view info) {
  ServerFacts facts{.eviction_policy = field(info, "maxmemory_policy"),
                    .used_bytes = size_field(info, "used_memory"),
                    .cap_bytes = size_field(info, "maxmemory"),
                    .sharded = field(info, "cluster_enabled") == "1",
                    .replica = field(info, "role") == "slave"};
  // Sherd gives a Redis version as well.
  for (const std::string product : {"sherd", "redis"}) {
    facts.version = field(info, product + "_version");
    if (facts.version.empty()) continue;
    facts.product = product;
    break;
  }
  return facts;
}

std::optional<std::string> objection_to(const ServerFacts& server, size_t footprint_bytes) {
  if (server.sharded) return "it is part of a Redis Cluster, whose redirections are not followed. Use a single server";
  if (server.replica) return "it is a replica. Give its primary's address";
  if (server.cap_bytes == 0) return std::nullopt;
  // Redis counts its clients' buffers against the cap, so no number of keys is small enough to be safe.
  if (!server.eviction_policy.empty() && server.eviction_policy != "noeviction") {
    return fmt::format("under load it could evict your keys, as its maxmemory-policy is {}. Set that to noeviction",
                       server.eviction_policy);
  }
  const size_t room = server.cap_bytes - std::min(server.cap_bytes, server.used_bytes);
  if (footprint_bytes <= room / 2) return std::nullopt;
  return fmt::format(
      "the keys would take {}, over half of the {} left under its memory cap, and your own writes could be refused. "
      "Lower --keys or --sizes",
      show_bytes(static_cast<double>(footprint_bytes)), show_bytes(static_cast<double>(room)));
}

}  // namespace sherd::cli::bench
