// Whether a cluster's layout keeps Sherd's promises, and how many failures it rides out.
#pragma once

#include <optional>
#include <string>

#include "protocol/cluster.hpp"

namespace sherd {

/// Whether the user has agreed that losing the trusted nodes may lose acknowledged writes.
enum class SiteLoss : bool { must_survive, accepted };

struct LayoutFault {
  enum class Kind {
    // Of one member.
    name,
    id,
    coordinate,
    trust,
    store_only,
    provider,
    // Of the whole.
    size,
    no_leader,
    threshold,
    plaintext,
    grid_shape,
    quorum_size,
    intersection,
    site_loss,
  };

  Kind kind;
  std::string reason;
  /// The index of the member at fault, for the first kinds.
  std::optional<size_t> member;
};

/// The first rule that the cluster breaks. It takes any Cluster at all; one that passes is safe to give to Quorums.
std::optional<LayoutFault> find_layout_fault(const Cluster& cluster, SiteLoss site_loss);

/// The most voters that may fail, whichever they are, and still leave a Q1 and a Q2. The cluster has no fault.
size_t failures_survived(const Cluster& cluster);
/// The same among the untrusted voters, once they are all that is left.
size_t failures_survived_after_site_loss(const Cluster& cluster);
/// The same among these. Nothing if they are too few already.
std::optional<size_t> failures_left(const Cluster& cluster, NodeSet alive);
struct Provider {
  std::string label;
  NodeSet nodes;
};

/// Of the untrusted members. Labels that differ only in case are one.
std::vector<Provider> providers_of(const Cluster& cluster);
/// The sets of providers that hold t shares and need each of their members for it, smallest first.
std::vector<std::vector<std::string>> least_reading_coalitions(const Cluster& cluster);

/// Whether the untrusted voters alone hold a Q1 and a Q2.
bool survives_site_loss(const Cluster& cluster);

}  // namespace sherd
