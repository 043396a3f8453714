// The [cluster] and [[member]] tables, which a node's configuration, the CLI's and the recovery kit all hold.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/address.hpp"
#include "link/stream.hpp"
#include "node/config/document.hpp"
#include "protocol/charter.hpp"
#include "protocol/layout/safety.hpp"

namespace sherd {

struct ClusterDescription {
  Cluster cluster;
  SiteLoss site_loss = SiteLoss::must_survive;
  std::map<NodeId, Endpoint> control_addresses;

  bool operator==(const ClusterDescription&) const = default;
};

/// With the addresses that `known` has for the same members.
ClusterDescription describe(const Charter& charter, const ClusterDescription& known);

/// The role in the certificate of a member, or of the node in the recovery seat.
Authority authority_of(const Member& member);
/// Whether a certificate's holder may act as that member. Any recovered node may take the recovery seat.
bool certifies(const Identity& holder, const Member& member);

/// A file's own tables, and these two.
std::vector<config::TableSchema> with_cluster_tables(std::vector<config::TableSchema> own);
/// Refuses an unsafe layout.
ClusterDescription read_cluster_description(const config::Document& document);
/// Given the members and the threshold, reads the rest of the rules and the control addresses, and refuses the same.
void complete_description(ClusterDescription& description, const config::Section& rules,
                          const std::vector<config::Section>& members);
std::string format_cluster_description(const ClusterDescription& description);

}  // namespace sherd
