#include "cli/init.hpp"

#include "base/error.hpp"
#include "base/randomness.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/new_files.hpp"
#include "node/config/recovery_kit.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;
using Access = StagedFolder::Access;

Address port_of(const Member& member, Band band, const InitFlags& flags) {
  const int port = flags.base_port.value_or(default_base_port) + static_cast<int>(band) + member.id.value - 1;
  SHERD_ASSERT(port <= UINT16_MAX);
  return {.host = {127, 0, 0, 1}, .port = static_cast<uint16_t>(port)};
}

ClusterDescription new_description(const InitFlags& flags) {
  const LayoutPlan plan = safe_plan_from(flags);
  ClusterDescription description{cluster_from(plan), plan.site_loss};
  Cluster& cluster = description.cluster;
  SystemRandomness randomness;
  randomness.fill(cluster.id);
  cluster.scheme = flags.scheme.value_or(cluster.scheme);
  for (Member& member : cluster.members) {
    randomness.fill(member.folder);
    description.control_addresses[member.id] = port_of(member, Band::control, flags);
  }
  return description;
}

class ClusterWriter {
 public:
  ClusterWriter(const fs::path& folder, const InitFlags& flags)
      : flags_(flags),
        description_(new_description(flags)),
        authority_(make_authority("Sherd cluster " + to_hex(description_.cluster.id))),
        recovery_root_(make_authority("Sherd recovery " + to_hex(description_.cluster.id))),
        staged_(folder) {
    if (!flags.no_password) password_ = new_password_file();
  }

  Cluster write() {
    for (const Member& member : description_.cluster.members) write_node(member);
    add_admin(staged_, description_, std::nullopt, roots(), authority_);
    write_authority();
    write_recovery_kit();
    if (password_) staged_.add_file(cluster_files::password, *password_, Access::secret);
    staged_.commit();
    return description_.cluster;
  }

 private:
  void write_node(const Member& member) {
    const fs::path home = member.name;
    staged_.add_folder(home);
    NewNode node{member.id, port_of(member, Band::data, flags_), std::nullopt, password_.has_value()};
    if (member.trusted) node.resp_address = port_of(member, Band::resp, flags_);
    add_node(staged_, home, description_, node, roots(),
             issue_certificate(authority_, {authority_of(member), member.name}));
    if (member.trusted && password_) staged_.add_file(home / node_files::password, *password_, Access::secret);
  }

  Roots roots() const { return {authority_.certificate, recovery_root_.certificate}; }

  void write_authority() {
    const fs::path home = cluster_files::authority_folder;
    staged_.add_folder(home);
    staged_.add_file(home / node_files::authority, authority_.certificate, Access::ordinary);
    staged_.add_file(home / cluster_files::authority_key, authority_.key, Access::secret);
  }

  void write_recovery_kit() {
    const std::string kit = format_recovery_kit({description_, authority_.certificate, recovery_root_});
    const fs::path file = staged_.add_file(cluster_files::recovery_kit, kit, Access::secret);
    // The day it is needed is too late to learn that it does not load.
    SHERD_ASSERT(format_recovery_kit(load_recovery_kit(file)) == kit);
  }

  const InitFlags& flags_;
  ClusterDescription description_;
  Credential authority_;
  Credential recovery_root_;
  std::optional<std::string> password_;
  StagedFolder staged_;
};

}  // namespace

Cluster lay_out_cluster(const fs::path& folder, const InitFlags& flags) { return ClusterWriter(folder, flags).write(); }

std::string describe_layout(const Cluster& cluster) {
  const Quorums quorums(cluster);
  const size_t trusted = cluster.trusted().size();
  const size_t failures = failures_survived(cluster);
  std::string text =
      fmt::format("{} trusted and {}, threshold {}, {}quorums of {} and {}.\n", trusted,
                  count_of(cluster.members.size() - trusted, "untrusted node"), cluster.threshold,
                  cluster.quorums.kind == QuorumKind::grid ? "grid " : "", quorums.q1_size(), quorums.q2_size());
  text += failures == 0 ? "One failure can cost it its quorum."
                        : fmt::format("It keeps its quorums through any {}.", count_of(failures, "failure"));
  if (cluster.threshold == 1) return text + " With threshold 1, every node stores plaintext.";
  return text + (survives_site_loss(cluster) ? " Its data survives the loss of all trusted nodes."
                                             : " Losing all trusted nodes can lose acknowledged writes.");
}

void run_init(const fs::path& folder, const InitFlags& flags) {
  const Cluster cluster = lay_out_cluster(folder, flags);
  const Member& first = cluster.members.front();
  const auto word = [](const fs::path& path) { return shell_word(path.string()); };
  const std::string login =
      flags.no_password ? "" : fmt::format("REDISCLI_AUTH=$(cat {}) ", word(folder / cluster_files::password));
  say(fmt::format(R"(Laid out {}: {}

  Start every node:  sherd dev --dir {}
  or one at a time:  sherd-node --config {}
  Then connect:      {}redis-cli -p {}

{} gives access to all the data. Keep it secret, and away from the trusted nodes.)",
                  folder.string(), describe_layout(cluster), word(folder), word(node_config_file(folder, first)), login,
                  port_of(first, Band::resp, flags).port, (folder / cluster_files::recovery_kit).string()));
}

}  // namespace sherd::cli
