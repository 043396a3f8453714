// The log's public state: what any node, trusted or not, works out from the headers of a committed prefix.
//
// A snapshot is a stretch of the log itself. From some slot on, the leader copies the whole live state into ordinary
// changes, among its clients' own, and then commits a manifest that names where it began. Replaying from there on an
// empty state gives the full state by the time the manifest is reached, so everything earlier can go. Each part of a
// snapshot is a dealing like any other: chosen by a Q2, repaired, scrubbed and salvaged by the same code.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "protocol/identifiers.hpp"

namespace sherd {

struct Milestone {
  Slot slot;
  EntryId tip;
  /// The recovered nodes that have taken over, oldest first. Each shuts out every trusted identity before it.
  std::vector<std::string> fences;

  bool operator==(const Milestone&) const = default;
  static auto fields(auto& self) { return std::tie(self.slot, self.tip, self.fences); }
};

/// The public body of a manifest entry.
struct Manifest {
  Epoch epoch;
  /// Just before the snapshot's first change.
  Milestone base;

  static auto fields(auto& self) { return std::tie(self.epoch, self.base); }
};

/// A recovered node's name starts with the time at which the kit was used, and a node that was laid out with the
/// cluster has an empty one. So a fence also shuts out an earlier use of the kit that never got to commit its own.
bool is_fenced(const std::vector<std::string>& fences, const std::string& recovered_name);
/// A recovered node whose fence is still to come.
bool is_newcomer(const std::vector<std::string>& fences, const std::string& recovered_name);

}  // namespace sherd
