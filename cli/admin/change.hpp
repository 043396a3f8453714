// Takes a running cluster to its next epoch, and waits until that serves, the partitioned log has followed, and the
// old shares are erased.
//
// The leader does the work, so the command may end at any point and be run again.
#pragma once

#include "cli/admin/administrator.hpp"
#include "cli/init_flags.hpp"
#include "protocol/charter.hpp"

namespace sherd::cli {

struct Rules {
  /// Those for t, the quorums, the scheme and site loss. What they leave out stays.
  InitFlags flags;
  bool majority = false;
  /// Voters may be dropped although the partitioned log has yet to follow an earlier change.
  bool accept_partitioned_loss = false;
};

class Change {
 public:
  /// It starts as a wish to stay the same.
  explicit Change(Administrator& admin);

  const ClusterReport& report() const { return report_; }
  Wish& wish() { return wish_; }
  /// Call once the members are as they are to be. Throws an Error if the result is unsafe, or too few nodes are up.
  Charter settle(const Rules& rules);
  /// With --dry-run it only says what would come of it.
  Outcome make();

 private:
  void require_no_stranding() const;
  void await_partitioned_log();
  /// True once the wish is granted.
  bool follow();
  void submit(const NodeReport& leader);
  void show(const ChangeProgress& progress);
  /// The names of those that have not confirmed it.
  std::vector<std::string> await_erasure();
  std::string advice_on_kit() const;

  Administrator& admin_;
  ClusterReport report_;
  Charter base_;
  Wish wish_;
  /// Of the leader that has taken the wish, or zero.
  Ballot submitted_to_;
  int failures_ = 0;
};

Outcome set_quorums(Administrator& admin, const Rules& rules);
/// `every` replaces the schedule, and zero ends it.
Outcome reshare(Administrator& admin, std::optional<Duration> every);

}  // namespace sherd::cli
