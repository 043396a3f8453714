// What can be believed of a Byzantine cluster's reports. Any f of them may say anything, so what is said here of the
// cluster, or against a node, rests on more than f. What a node says of itself is only its word.
#pragma once

#include "cli/status.hpp"

namespace sherd::cli {

/// The view that has begun on that node, by its own account.
std::optional<uint64_t> view_begun_on(const NodeReport& node);
/// The one that has begun on 2f + 1 nodes.
std::optional<uint64_t> agreed_view(const ClusterReport& report);
/// That view's primary, if it answers or f + 1 nodes are connected to it. Otherwise null.
const NodeReport* serving_primary(const ClusterReport& report);
/// How many other nodes say that they are connected to it.
size_t links_to(NodeId node, const ClusterReport& report);

/// Behind a slot that f + 1 nodes have executed. Nothing if it is down, or too few are up.
std::optional<uint64_t> slots_behind(const NodeReport& node, const ClusterReport& report);
/// Those that are up, have space, and are not caught.
NodeSet sound_nodes(const ClusterReport& report);

struct Suspect {
  struct Charge {
    Offence offence = Offence::equivocation;
    /// The client whose dealer complains. Empty if the nodes saw it themselves.
    std::string witness;
    NodeSet by;
  };

  NodeId node;
  NodeSet accusers;
  /// They are more than f, so one of them is correct.
  bool caught = false;
  /// Those that most nodes bring come first.
  std::vector<Charge> charges;
};

/// In member order.
std::vector<Suspect> suspects_in(const ClusterReport& report);
std::string_view name_of(Offence offence);
std::vector<std::string> names_of(NodeSet nodes, const ClusterReport& report);

}  // namespace sherd::cli
