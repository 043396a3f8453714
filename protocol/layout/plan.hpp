// A layout in the terms of `sherd init`'s flags, and the search for a safe one close to one that was refused.
#pragma once

#include <set>
#include <string>

#include "protocol/cluster.hpp"
#include "protocol/layout/safety.hpp"

namespace sherd {

struct LayoutPlan {
  uint8_t trusted = 2;
  uint8_t untrusted = 4;
  uint8_t threshold = 2;
  QuorumRule quorums;
  /// Names of trusted nodes. Others are ignored.
  std::set<std::string> store_only;
  SiteLoss site_loss = SiteLoss::must_survive;

  bool operator==(const LayoutPlan&) const = default;
};

/// Voters t1.. and then u1.., with ids and coordinates from 1, and each untrusted one at a provider of its own.
/// The ids of the cluster and of its folders are left zero. It is not checked.
Cluster cluster_from(const LayoutPlan& plan);
/// Nodes b1.., 3f + 1 of them, in the same manner.
Cluster byzantine_cluster(uint8_t faults);
/// The plan with the same numbers of voters, threshold and quorums.
LayoutPlan plan_of(const Cluster& cluster, SiteLoss site_loss);

/// A plan without a fault that differs least from `wanted`. It would rather add nodes than lower the threshold, and
/// never gives up secrecy or the survival of site loss unless `wanted` already has.
LayoutPlan nearest_safe_plan(const LayoutPlan& wanted);
/// Such as "--trusted 2 --untrusted 4 --threshold 2".
std::string flags_for(const LayoutPlan& plan);

}  // namespace sherd
