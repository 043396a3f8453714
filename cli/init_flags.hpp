// The flags that describe a cluster, as `sherd init` and `sherd dev` take them. A flag not given is empty.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "node/config/node_config.hpp"
#include "node/config/spellings.hpp"
#include "protocol/layout/plan.hpp"

namespace sherd::cli {

inline constexpr uint16_t default_base_port = 7379;
inline constexpr uint16_t ports_per_cluster = 100;
inline constexpr uint16_t highest_base_port = UINT16_MAX - ports_per_cluster + 1;

/// Each kind of port has a band above the base, in which a member's place is its id less one.
enum class Band : uint16_t {
  resp = 0,
  metrics = limits::voters,
  control = limits::members,
  data = 2 * limits::members
};
static_assert(3 * limits::members <= ports_per_cluster);

struct InitFlags {
  /// A cluster file, in place of the flags that describe a layout on loopback.
  std::optional<std::filesystem::path> from;
  /// Of the nodes' certificates.
  std::optional<unsigned> valid_days;
  std::optional<uint8_t> trusted;
  std::optional<uint8_t> untrusted;
  std::optional<uint8_t> threshold;
  /// Given one, the other is the smallest that is safe.
  std::optional<uint8_t> q1;
  std::optional<uint8_t> q2;
  std::optional<uint8_t> grid_columns;
  std::optional<SchemePolicy> scheme;
  std::optional<uint16_t> base_port;
  std::vector<std::string> store_only;
  bool accept_site_loss = false;
  bool no_password = false;
  bool byzantine = false;
  std::optional<uint8_t> faults;
  std::optional<byzantine::Checking> checking;
  std::optional<byzantine::KeyScheme> key_scheme;
};

/// Given one size, the other is the smallest that is safe. Majority, given none.
QuorumRule quorum_rule_from(const InitFlags& flags, size_t voters, unsigned threshold);

/// Throws an Error with the reason and the nearest safe layout if the flags ask for an unsafe one.
LayoutPlan safe_plan_from(const InitFlags& flags);

/// The one that a node's ports are in the bands of. Throws an Error if there is none.
uint16_t base_port_of(const NodeConfig& node);

/// Throws an Error that lists the flags which say otherwise than the cluster in `folder`, whose first trusted node
/// is `first`. Of a Byzantine cluster, that is its first node.
void require_agreement(const InitFlags& flags, const std::filesystem::path& folder, const Cluster& cluster,
                       const NodeConfig& first);

}  // namespace sherd::cli
