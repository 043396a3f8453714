#include "cli/config_check.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/init.hpp"
#include "node/config/council_files.hpp"
#include "node/config/recovery_kit.hpp"
#include "node/config/toml_input.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_coalitions_shown = 12;

struct Checked {
  std::string kind;
  Cluster cluster;
  std::vector<std::string> warnings;
  /// Of a Byzantine cluster. From a cluster file, it has no keys.
  std::optional<byzantine::Constitution> constitution;
};

/// Nodes and dealers with different constitutions would take each other's signatures for forgeries.
std::unique_ptr<byzantine::Council> check_constitution(const TlsFiles& credentials, const Cluster& cluster,
                                                       Checked& checked) {
  std::unique_ptr<byzantine::Council> council = load_council(credentials, cluster);
  if (checked.constitution &&
      !std::ranges::equal(encode(*checked.constitution).view(), encode(council->constitution()).view()))
    throw Error("{} differs from the one in the admin folder", constitution_beside(credentials).string());
  checked.constitution = council->constitution();
  return council;
}

void note_if_exposed(const fs::path& secret, Checked& checked) {
  std::error_code ignored;
  if ((fs::status(secret, ignored).permissions() & (fs::perms::group_read | fs::perms::others_read)) ==
          fs::perms::none ||
      ignored)
    return;
  checked.warnings.push_back(fmt::format("others may read {0}. Run: chmod 600 {0}", shell_word(secret.string())));
}

Cluster check_node(const fs::path& file, Checked& checked) {
  NodeConfig node = load_node_config(file, {}, Names::left);
  check_tls_files(node.credentials);
  for (const fs::path& secret : {node.credentials.key, node.users_file, file.parent_path() / node_files::password})
    note_if_exposed(secret, checked);
  if (node.cluster.is_byzantine()) {
    load_secrets(node, *check_constitution(node.credentials, node.cluster, checked));
    note_if_exposed(secrets_beside(node.credentials), checked);
    if (node.tuning.accept_amnesia)
      checked.warnings.push_back(
          fmt::format("{}: byzantine.accept_amnesia is meant for one start only", file.string()));
  }
  if (node.client_security.exposed_by_default)
    checked.warnings.push_back(fmt::format("{}: {}", file.string(), exposure_warning));
  return std::move(node.cluster);
}

Checked check_cluster_folder(const fs::path& folder) {
  const AdminConfig admin = open_cluster(folder);
  check_tls_files(admin.credentials);
  Checked checked{"cluster's folder", admin.description.cluster};
  if (checked.cluster.is_byzantine()) check_constitution(admin.credentials, checked.cluster, checked);
  for (const fs::path& secret :
       {admin.credentials.key, folder / cluster_files::recovery_kit, folder / cluster_files::password})
    note_if_exposed(secret, checked);
  if (may_exist(folder / cluster_files::recovery_kit)) load_recovery_kit(folder / cluster_files::recovery_kit);
  if (may_exist(folder / node_files::configuration)) check_node(folder / node_files::configuration, checked);
  for (const Member& member : checked.cluster.members) {
    if (const fs::path file = node_config_file(folder, member); may_exist(file)) check_node(file, checked);
  }
  return checked;
}

Checked check_cluster_file(const fs::path& file) {
  const Layout layout = layout_from({.from = file});
  Checked checked{"cluster file", layout.description.cluster};
  if (checked.cluster.is_byzantine()) checked.constitution = draft_constitution(layout);
  return checked;
}

Checked check_file(const fs::path& file) {
  const std::vector<config::Table> tables = config::read_toml(file);
  const auto has = [&](std::string_view name) { return std::ranges::count(tables, name, &config::Table::name) != 0; };
  if (has("kit")) {
    Checked checked{"recovery kit", load_recovery_kit(file).description.cluster};
    note_if_exposed(file, checked);
    return checked;
  }
  if (!has("member")) return check_cluster_file(file);
  if (!has("node")) return {"administrator's configuration", load_admin_config(file).description.cluster};
  Checked checked{"node's configuration"};
  checked.cluster = check_node(file, checked);
  return checked;
}

Checked check_path(const fs::path& path) {
  if (std::error_code ignored; !fs::is_directory(path, ignored)) return check_file(path);
  const bool is_bundle = may_exist(path / node_files::configuration) && !may_exist(path / cluster_files::admin_folder);
  return is_bundle ? check_file(path / node_files::configuration) : check_cluster_folder(path);
}

void add_providers(const Cluster& cluster, Outcome& outcome) {
  const std::vector<Provider> providers = providers_of(cluster);
  if (providers.empty()) return;
  std::vector<std::string> labels;
  std::vector<std::string> vital;
  for (const Provider& provider : providers) {
    labels.push_back(provider.label);
    if (!failures_left(cluster, cluster.voters() - provider.nodes)) vital.push_back(provider.label);
  }
  const std::vector<std::vector<std::string>> coalitions = least_reading_coalitions(cluster);
  const size_t withstood = coalitions.empty() ? providers.size() : coalitions.front().size() - 1;

  std::string& text = outcome.text;
  text += vital.empty() ? "\nIt keeps its quorums through the loss of any one provider."
                        : fmt::format("\nIt has no quorum without {}.", fmt::join(vital, ", or without "));
  text += withstood == 1 ? "\nNo provider alone learns anything."
                         : fmt::format("\nAny {} providers may collude, and learn nothing.", withstood);
  if (std::ranges::all_of(providers, [](const Provider& each) { return each.nodes.size() == 1; })) {
    if (!coalitions.empty())
      text += fmt::format(" Any {} of {} together can read the data.", cluster.threshold, fmt::join(labels, ", "));
  } else if (!coalitions.empty()) {
    text += " These together can read the data:";
    for (size_t index = 0; index < std::min(coalitions.size(), most_coalitions_shown); ++index)
      text += fmt::format("\n  {}", fmt::join(coalitions[index], " + "));
    if (coalitions.size() > most_coalitions_shown)
      text += fmt::format("\n  and {} more, which --json lists", coalitions.size() - most_coalitions_shown);
  }
  outcome.facts.insert(outcome.facts.end(),
                       {{"providers", labels},
                        {"providers_needed_for_quorum", vital},
                        {"colluding_providers_withstood", withstood},
                        {"coalitions_that_can_read", std::vector<Fact>(coalitions.begin(), coalitions.end())}});
}

}  // namespace

Outcome check_configuration(const fs::path& path) {
  const Checked checked = check_path(path);
  const Cluster& cluster = checked.cluster;
  Outcome outcome{fmt::format("{} is a valid {}: {}", path.string(), checked.kind, describe_layout(cluster)),
                  {{"kind", checked.kind}, {"cluster", facts_of(cluster)}, {"warnings", checked.warnings}}};
  if (std::ranges::count_if(cluster.members, &Member::may_lead) == 1) {
    outcome.text += fmt::format("\nOnly {} can lead, so nothing is served while it is down.",
                                std::ranges::find_if(cluster.members, &Member::may_lead)->name);
  }
  if (checked.constitution) {
    const std::string checking(spell(config::checkings, checked.constitution->checking));
    const std::string commitments(spell(config::key_schemes, checked.constitution->key_scheme));
    outcome.text += fmt::format("\nShares are checked by {}, and the commitments are {}.", checking, commitments);
    outcome.facts.insert(outcome.facts.end(), {{"checking", checking}, {"commitments", commitments}});
  }
  add_providers(cluster, outcome);
  for (const std::string& warning : checked.warnings) outcome.text += "\nWarning: " + warning;
  return outcome;
}

}  // namespace sherd::cli
