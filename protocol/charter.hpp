// All that is public about one epoch, and the rules for going from one to the next.
//
// Each epoch has a log of its own. A leader of the old one deals the whole state afresh into the new one's first slots,
// its seed. It then commits STOP, deals what came meanwhile, and once a new Q2 holds it all, commits ACTIVATE with the
// new charter. That a charter is activated is a fact that never changes, so any node that knows it may tell any other.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/endpoint.hpp"
#include "protocol/cluster.hpp"
#include "protocol/milestone.hpp"

namespace sherd {

/// Names one attempt to seed the next epoch. A serving leader makes one at a time, so once a higher one has begun, no
/// lower one can be activated.
struct SeedId {
  Ballot leader;
  uint32_t number = 0;

  auto operator<=>(const SeedId&) const = default;
  static auto fields(auto& self) { return std::tie(self.leader, self.number); }
};

/// What a charter adds to a member.
struct Posting {
  NodeId node;
  Endpoint control;
  /// After the first epoch, only a certificate that names the member's folder stands for it.
  Epoch joined{1};
  /// The last fence when it joined. Only a later one shuts it out.
  std::string generation;

  bool operator==(const Posting&) const = default;
  static auto fields(auto& self) { return std::tie(self.node, self.control, self.joined, self.generation); }
};

/// A former member that may still hold shares.
struct Departed {
  std::string name;
  FolderId folder{};
  Endpoint control;

  bool operator==(const Departed&) const = default;
  static auto fields(auto& self) { return std::tie(self.name, self.folder, self.control); }
};

/// What an operator chooses for an epoch.
struct Wish {
  Cluster cluster;
  /// In the order of the members.
  std::vector<Endpoint> controls;
  bool accepts_site_loss = false;
  /// Zero if there is no schedule.
  uint32_t reshare_every_seconds = 0;
  /// The node that `sherd recover` made is to leave.
  bool retires_recovered = false;

  static auto fields(auto& self) {
    return std::tie(self.cluster, self.controls, self.accepts_site_loss, self.reshare_every_seconds,
                    self.retires_recovered);
  }
};

struct Charter {
  Cluster cluster;
  /// In the order of the members.
  std::vector<Posting> postings;
  std::vector<Departed> departed;
  bool accepts_site_loss = false;
  uint32_t reshare_every_seconds = 0;
  /// By the clock of the leader that made it. Only the schedule depends on it.
  uint64_t made_at_unix_seconds = 0;
  /// Those committed in earlier epochs.
  std::vector<std::string> fences;
  /// Recovered nodes up to this name have left.
  std::string retired;
  SeedId seed;
  /// The seed's manifest. Zero in the first epoch, which has no seed.
  Slot seed_end;

  Epoch epoch() const { return cluster.epoch; }
  /// Asserts that it is a member, and not the recovery seat.
  const Posting& posting(NodeId node) const;
  /// Null unless a member has that folder.
  const Member* holder_of(const FolderId& folder) const;
  /// The seed is a snapshot in the slots after the first of these, up to the second.
  Milestone seed_base() const;
  Milestone seed_tip() const;
  /// To stay as it is.
  Wish renewal() const;

  bool operator==(const Charter&) const = default;
  static auto fields(auto& self) {
    return std::tie(self.cluster, self.postings, self.departed, self.accepts_site_loss, self.reshare_every_seconds,
                    self.made_at_unix_seconds, self.fences, self.retired, self.seed, self.seed_end);
  }
};

/// Of a cluster as it was laid out.
Charter first_charter(const Cluster& cluster, const std::map<NodeId, Endpoint>& controls);

/// The charter, with the control addresses that `listed` has for the same members.
Charter with_addresses_of(const Charter& listed, Charter charter);

/// Whether a charter from a peer or a disk is one that a leader could have made.
bool well_formed(const Charter& charter);

/// The members that a recovered node has not shut out, given the fences that are committed.
NodeSet unfenced_members(const Charter& charter, const std::vector<std::string>& fences);

/// The charter that grants the wish, but for its seed and its time. Throws Error if the result would be unsafe.
Charter next_charter(const Charter& current, const std::vector<std::string>& fences, const Wish& wish);

/// Why the next epoch could not start on these of its members, or empty if it could. `recovered_leads` is whether the
/// change is made by a recovered node.
std::string find_absence(const Charter& next, NodeSet present, bool recovered_leads);

}  // namespace sherd
