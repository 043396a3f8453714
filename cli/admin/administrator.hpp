// One command's dealings with a running cluster: its view of the members, its requests, and the time that it has left.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "cli/authority.hpp"
#include "cli/new_files.hpp"
#include "cli/outcome.hpp"
#include "cli/status.hpp"
#include "cli/switchboard.hpp"

namespace sherd::cli {

struct AdminOptions {
  std::filesystem::path folder = "sherd-dev";
  bool json = false;
  /// Nothing is changed, in the cluster or in the folder.
  bool dry_run = false;
  Duration timeout = 10min;
};

class Administrator {
 public:
  explicit Administrator(AdminOptions options);

  const AdminOptions& options() const { return options_; }
  const AdminConfig& config() const { return config_; }
  bool is_byzantine() const { return config_.description.cluster.is_byzantine(); }
  Roots roots() const;
  /// Throws an Error unless the folder has the authority that the cluster trusts, and no rotation is under way.
  Issuer issuer() const;
  /// During a rotation, the next one.
  Issuer issuer_in_any_case() const;

  /// Asks every member. The folder's files follow any later epoch that they tell of.
  ClusterReport survey();
  /// The same, once a leader serves in the latest epoch. Throws NoLeader after a few seconds.
  ClusterReport await_leader();
  /// Writes the members and the authority into a kit. False if it had them already.
  bool refresh_kit(const std::filesystem::path& file) const;

  /// Throws an Error if the node does not answer.
  Reply ask(const NodeReport& node, ControlMessage request) const;
  /// The reply's text. Throws an Error if the node refuses, too.
  std::string perform(const NodeReport& node, Chore chore) const;
  /// The nodes that a change of credentials or users must reach: of those that `concerned` picks, all but the fenced
  /// and the skipped, with the leader last. Throws an Error if one is down.
  static std::vector<NodeReport> everyone_but(const std::vector<std::string>& skipped, const ClusterReport& report,
                                              bool (*concerned)(const Member&));

  /// Shows a line of progress, unless it is the same as the last.
  void tell(const std::string& line);
  /// Waits a moment. Throws TimedOut, with those words, if there is no time left.
  void pause(const std::string& waiting_for);
  Duration time_left() const { return std::max<Duration>(end_ - clock_.now(), 0s); }

 private:
  bool trusts(const Issuer& issuer) const;

  AdminOptions options_;
  AdminConfig config_;
  SystemClock clock_;
  Instant end_;
  std::string told_;
};

/// Throws an Error that lists the members if none has that name.
const NodeReport& member_named(const ClusterReport& report, const std::string& name);

}  // namespace sherd::cli
