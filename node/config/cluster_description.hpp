// The [cluster] and [[member]] tables, which a node's configuration, the CLI's and the recovery kit all hold.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/address.hpp"
#include "link/stream.hpp"
#include "node/config/document.hpp"
#include "protocol/cluster.hpp"
#include "protocol/layout/safety.hpp"

namespace sherd {

struct ClusterDescription {
  Cluster cluster;
  SiteLoss site_loss = SiteLoss::must_survive;
  std::map<NodeId, Address> control_addresses;

  bool operator==(const ClusterDescription&) const = default;
};

/// The role in the certificate of a member, or of the node in the recovery seat.
Authority authority_of(const Member& member);
/// Whether a certificate's holder may act as that member. Any recovered node may take the recovery seat.
bool certifies(const Identity& holder, const Member& member);

/// A file's own tables, and these two.
std::vector<config::TableSchema> with_cluster_tables(std::vector<config::TableSchema> own);
/// Refuses an unsafe layout.
ClusterDescription read_cluster_description(const config::Document& document);
std::string format_cluster_description(const ClusterDescription& description);

}  // namespace sherd
