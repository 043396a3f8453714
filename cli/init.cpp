#include "cli/init.hpp"

#include "base/error.hpp"
#include "base/randomness.hpp"
#include "cli/authority.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/new_files.hpp"
#include "client/dealer/council_file.hpp"
#include "controlplane/byzantine/founding.hpp"
#include "node/config/recovery_kit.hpp"
#include "protocol/quorums.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

Address port_of(const Member& member, Band band, const InitFlags& flags) {
  const int port = flags.base_port.value_or(default_base_port) + static_cast<int>(band) + member.id.value - 1;
  SHERD_ASSERT(port <= UINT16_MAX);
  return {.host = {127, 0, 0, 1}, .port = static_cast<uint16_t>(port)};
}

Layout loopback_layout(const InitFlags& flags) {
  Layout layout{.checking = flags.checking, .key_scheme = flags.key_scheme};
  if (flags.byzantine) {
    layout.description.cluster = byzantine_cluster(flags.faults.value_or(1));
  } else {
    const LayoutPlan plan = safe_plan_from(flags);
    layout.description = {cluster_from(plan), plan.site_loss};
  }
  Cluster& cluster = layout.description.cluster;
  cluster.scheme = flags.scheme.value_or(cluster.scheme);
  for (const Member& member : cluster.members) {
    layout.description.control_addresses[member.id] = port_of(member, Band::control, flags);
    NewNode& node = layout.nodes.emplace_back(NewNode{member.id, port_of(member, Band::data, flags)});
    node.metrics_address = port_of(member, Band::metrics, flags);
    if (member.trusted) node.resp_address = port_of(member, Band::resp, flags);
  }
  return layout;
}

void add_recovery_kit(StagedFolder& staged, const RecoveryKit& kit) {
  const std::string text = format_recovery_kit(kit);
  const fs::path file = staged.add_file(cluster_files::recovery_kit, text, FileAccess::secret);
  // The day it is needed is too late to learn that it does not load.
  SHERD_ASSERT(format_recovery_kit(load_recovery_kit(file)) == text);
}

}  // namespace

byzantine::Constitution draft_constitution(const Layout& layout) {
  const Cluster& cluster = layout.description.cluster;
  byzantine::Constitution draft{.cluster = cluster.id};
  draft.checking = layout.checking.value_or(draft.checking);
  draft.key_scheme = layout.key_scheme.value_or(draft.key_scheme);
  for (const Member& member : cluster.members) draft.seats.push_back({member.name});
  return draft;
}

Layout layout_from(const InitFlags& flags) {
  Layout layout = flags.from ? load_layout_file(*flags.from) : loopback_layout(flags);
  if (flags.from && flags.byzantine && !layout.description.cluster.is_byzantine())
    throw Error(R"(--byzantine contradicts {}, whose [cluster] lacks quorums = "byzantine")", flags.from->string());
  for (NewNode& node : layout.nodes) {
    require_free_name(layout.description.cluster.member(node.self).name);
    node.has_password = !flags.no_password;
    if (node.has_password || !node.resp_address || node.resp_address->is_loopback()) continue;
    throw Error("--no-password is for loopback only, and {} serves clients on {}",
                layout.description.cluster.member(node.self).name, node.resp_address->text());
  }
  return layout;
}

void lay_out_cluster(const fs::path& folder, Layout& layout, const InitFlags& flags, const FillFolders& fill) {
  const ClusterDescription& description = layout.description;
  Cluster& cluster = layout.description.cluster;
  SystemRandomness randomness;
  randomness.fill(cluster.id);
  for (Member& member : cluster.members) randomness.fill(member.folder);
  const Credential authority = make_authority("Sherd cluster " + to_hex(cluster.id));
  const Credential recovery_root = make_authority("Sherd recovery " + to_hex(cluster.id));
  const auto founding =
      cluster.is_byzantine() ? std::optional(found_council(draft_constitution(layout), randomness)) : std::nullopt;
  const Roots roots = founding ? Roots{authority.certificate, {}, dealer::format_constitution(founding->constitution)}
                               : Roots{authority.certificate, recovery_root.certificate};
  const std::string password = new_password_file();

  StagedFolder staged(folder);
  std::vector<fs::path> data_folders;
  for (const NewNode& node : layout.nodes) {
    const Member& member = cluster.member(node.self);
    const fs::path home = member.name;
    staged.add_folder(home);
    const Credential own = issue_certificate(authority, identity_of(member, cluster.epoch),
                                             {client_hosts(description, node), flags.valid_days});
    data_folders.push_back(add_node(staged, home, description, node, roots, own));
    if (member.trusted && node.has_password) staged.add_file(home / node_files::password, password, FileAccess::secret);
    if (founding) {
      staged.add_file(home / dealer::council_files::secrets,
                      dealer::format_secrets(founding->secrets.at(member.x - 1U)), FileAccess::secret);
    }
  }
  add_admin(staged, description, std::nullopt, roots,
            issue_certificate(authority, {Authority::administrator, "admin"}));
  AuthorityFolder::add_first(staged, authority);
  if (!founding) add_recovery_kit(staged, {description, authority.certificate, recovery_root});
  if (!flags.no_password) staged.add_file(cluster_files::password, password, FileAccess::secret);
  if (fill) fill(cluster, data_folders);
  staged.commit();
}

Cluster lay_out_cluster(const fs::path& folder, const InitFlags& flags) {
  Layout layout = layout_from(flags);
  lay_out_cluster(folder, layout, flags);
  return layout.description.cluster;
}

std::string describe_layout(const Cluster& cluster) {
  const Quorums quorums(cluster);
  const size_t trusted = cluster.trusted().size();
  const size_t failures = failures_survived(cluster);
  if (cluster.is_byzantine()) {
    return fmt::format("{} Byzantine nodes, threshold {}, quorums of {}.\nAny {} of them may fail or lie.",
                       cluster.members.size(), cluster.threshold, quorums.q2_size(), failures);
  }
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

Facts facts_of(const Cluster& cluster) {
  const Quorums quorums(cluster);
  std::vector<std::string> names(cluster.members.size());
  std::ranges::transform(cluster.members, names.begin(), &Member::name);
  return {{"members", names},
          {"threshold", cluster.threshold},
          {"quorums", std::string(spell(config::quorum_kinds, cluster.quorums.kind))},
          {"q1", quorums.q1_size()},
          {"q2", quorums.q2_size()},
          {"failures_survived", failures_survived(cluster)},
          {"survives_site_loss", survives_site_loss(cluster)}};
}

Outcome describe_new_cluster(const fs::path& folder, const Layout& layout, const InitFlags& flags) {
  const Cluster& cluster = layout.description.cluster;
  const auto word = [](const fs::path& path) { return shell_word(path.string()); };
  const std::string login =
      flags.no_password ? "" : fmt::format("REDISCLI_AUTH=$(cat {}) ", word(folder / cluster_files::password));
  std::string steps;
  if (flags.from) {
    steps = fmt::format(R"(  Move each bundle to its host, and keep no copy:  {}
  There, start it:  sherd-node --config NAME/{}
  Then, from here:  sherd status --cluster {})",
                        word(folder / "NAME"), node_files::configuration, word(folder));
  } else if (cluster.is_byzantine()) {
    steps = fmt::format(R"(  Start every node, and a dealer:  sherd dev --dir {0}
  or one at a time:                sherd-node --config {1}
                                   sherd dealer --cluster {0} --port {2}
  Then connect:                    {3}redis-cli -p {2})",
                        word(folder), word(node_config_file(folder, cluster.members.front())),
                        flags.base_port.value_or(default_base_port), login);
  } else {
    steps = fmt::format(
        R"(  Start every node:  sherd dev --dir {}
  or one at a time:  sherd-node --config {}
  Then connect:      {}redis-cli -p {})",
        word(folder), word(node_config_file(folder, cluster.members.front())), login,
        layout.nodes.front().resp_address.value().port);
  }
  if (cluster.is_byzantine()) {
    return {
        fmt::format("Laid out {}: {}\n\n{}\n\n{} and {} each give access to all the data. Keep them away from the "
                    "nodes.\nNobody can make a node's {} again, so its host should keep a spare copy.",
                    folder.string(), describe_layout(cluster), steps, (folder / cluster_files::admin_folder).string(),
                    (folder / cluster_files::authority_folder).string(), dealer::council_files::secrets),
        {{"folder", folder.string()}, {"recovery_kit", Fact()}, {"cluster", facts_of(cluster)}}};
  }
  const std::string kit = (folder / cluster_files::recovery_kit).string();
  return {
      fmt::format(
          "Laid out {}: {}\n\n{}\n\n{} gives access to all the data. Keep it secret, and away from the trusted nodes.",
          folder.string(), describe_layout(cluster), steps, kit),
      {{"folder", folder.string()}, {"recovery_kit", kit}, {"cluster", facts_of(cluster)}}};
}

Outcome run_init(const fs::path& folder, const InitFlags& flags) {
  Layout layout = layout_from(flags);
  lay_out_cluster(folder, layout, flags);
  return describe_new_cluster(folder, layout, flags);
}

}  // namespace sherd::cli
