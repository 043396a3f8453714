#include "cli/admin/administrator.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "client/dealer/council_file.hpp"
#include "node/config/council_files.hpp"
#include "node/config/quantities.hpp"
#include "node/config/recovery_kit.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr Duration survey_patience = 2s;
constexpr Duration request_patience = 10s;
/// Long enough for an election.
constexpr Duration leader_patience = 5s;
constexpr Duration moment = 100ms;
constexpr size_t longest_problem = 1000;

}  // namespace

Administrator::Administrator(AdminOptions options)
    : options_(std::move(options)), config_(open_cluster(options_.folder)), end_(clock_.now() + options_.timeout) {}

Roots Administrator::roots() const {
  const TlsFiles& files = config_.credentials;
  if (is_byzantine()) {
    return {read_text_file(files.authority),
            {},
            dealer::format_constitution(load_council(files, config_.description.cluster)->constitution())};
  }
  // The first release left this key out of cluster.toml, and the file out of the admin folder.
  fs::path recovery = files.recovery_root.value_or("");
  for (const Member& member : config_.description.cluster.members) {
    if (recovery.empty() || !may_exist(recovery)) recovery = options_.folder / member.name / node_files::recovery_root;
  }
  if (may_exist(recovery)) return {read_text_file(files.authority), read_text_file(recovery)};
  throw Error(
      "this needs {0}. Copy it from any node to {1}, and add recovery_root = \"{0}\" under [credentials] in {2}",
      node_files::recovery_root, files.authority.parent_path().string(), admin_files::configuration);
}

bool Administrator::trusts(const Issuer& issuer) const {
  return std::ranges::count(describe_certificates(read_text_file(config_.credentials.authority)), issuer.fingerprint(),
                            &CertificateFacts::key) != 0;
}

Issuer Administrator::issuer() const {
  Issuer current = AuthorityFolder(options_.folder).current();
  if (trusts(current)) return current;
  throw Error("{} is not the authority that {} names. Is it a copy from before a rotation?",
              (options_.folder / cluster_files::authority_folder).string(), config_.credentials.authority.string());
}

Issuer Administrator::issuer_in_any_case() const {
  std::optional<Issuer> next = AuthorityFolder(options_.folder).next();
  return next && trusts(*next) ? std::move(*next) : issuer();
}

ClusterReport Administrator::survey() {
  ClusterReport report = ask_cluster(config_, std::clamp(time_left(), moment, survey_patience));
  AdminConfig later = brought_up_to_date(config_, report);
  if (later.description == config_.description) return report;
  config_ = std::move(later);
  if (options_.dry_run) return report;
  try {
    if (const fs::path kit = options_.folder / cluster_files::recovery_kit; may_exist(kit)) refresh_kit(kit);
    save_admin_config(admin_config_file(options_.folder), config_);
  } catch (const Error& error) {
    complain(fmt::format("warning: the folder still lists earlier members: {}", error.what()));
  }
  return report;
}

ClusterReport Administrator::await_leader() {
  for (const Instant limit = std::min(end_, clock_.now() + leader_patience);; std::this_thread::sleep_for(moment)) {
    ClusterReport report = survey();
    if (const NodeReport* leader = report.leader()) {
      if (!is_byzantine() && leader->charter() == nullptr)
        throw Error("{} runs an older Sherd. Upgrade every node first", leader->member.name);
      return report;
    }
    if (clock_.now() < limit) continue;
    throw NoLeader("no leader is serving, and {} of {} up. See `sherd status --cluster {}`", report.nodes_up(),
                   count_of(report.nodes.size(), "node"), shell_word(options_.folder.string()));
  }
}

bool Administrator::refresh_kit(const fs::path& file) const {
  RecoveryKit kit = load_recovery_kit(file);
  const std::string before = format_recovery_kit(kit);
  if (kit.description.cluster.id != config_.description.cluster.id)
    throw Error("{} is another cluster's kit", file.string());
  if (kit.description.cluster.epoch < config_.description.cluster.epoch) kit.description = config_.description;
  // While there are two, the first is the one from which the second is endorsed.
  kit.authority = describe_certificates(read_text_file(config_.credentials.authority)).at(0).pem;
  const std::string after = format_recovery_kit(kit);
  if (after != before && !options_.dry_run) replace_file(file, after, FileAccess::secret);
  return after != before;
}

Reply Administrator::ask(const NodeReport& node, ControlMessage request) const {
  Switchboard board(config_);
  Call& call = board.dial({node.member, node.address});
  call.allow_large_messages();
  call.send(std::move(request));
  const Duration patience = std::clamp(time_left(), moment, request_patience);
  if (!board.wait(patience, [&] { return call.received() || !call.problem().empty(); })) {
    throw TimedOut("{} did not answer within {}", node.member.name, format_duration(patience));
  }
  const std::optional<ControlMessage>& answer = call.received();
  const Reply* reply = answer ? std::get_if<Reply>(&*answer) : nullptr;
  if (reply == nullptr)
    throw Error("{} did not answer: {}", node.member.name, answer ? "it sent something else" : call.problem());
  return {printable(reply->problem, longest_problem), reply->text};
}

std::string Administrator::perform(const NodeReport& node, Chore chore) const {
  Reply reply = ask(node, std::move(chore));
  if (!reply.problem.empty()) throw Error("{} refuses: {}", node.member.name, reply.problem);
  return std::move(reply.text);
}

std::vector<NodeReport> Administrator::everyone_but(const std::vector<std::string>& skipped,
                                                    const ClusterReport& report, bool (*concerned)(const Member&)) {
  for (const std::string& name : skipped) member_named(report, name);
  std::vector<NodeReport> nodes;
  for (const NodeReport& node : report.nodes) {
    const std::string& name = node.member.name;
    if (!concerned(node.member) || report.is_fenced(node.member) || std::ranges::count(skipped, name) != 0) continue;
    if (!node.status) throw Error("{0} is down: {1}. Start it, or leave it out with --skip {0}", name, node.problem);
    if (!node.details) throw Error("{} runs an older Sherd. Upgrade every node first", name);
    nodes.push_back(node);
  }
  std::ranges::stable_partition(nodes, [](const NodeReport& node) { return node.status.value().role != Role::leader; });
  return nodes;
}

void Administrator::tell(const std::string& line) {
  if (std::exchange(told_, line) != line) show_progress(line);
}

void Administrator::pause(const std::string& waiting_for) {
  if (time_left() == 0s) throw TimedOut("not done within {}: {}", format_duration(options_.timeout), waiting_for);
  std::this_thread::sleep_for(std::min(moment, time_left()));
}

const NodeReport& member_named(const ClusterReport& report, const std::string& name) {
  if (const NodeReport* node = report.find(name)) return *node;
  std::vector<std::string_view> names;
  names.reserve(report.nodes.size());
  for (const NodeReport& node : report.nodes) names.emplace_back(node.member.name);
  throw Error("there is no member \"{}\". They are {}", name, fmt::join(names, ", "));
}

}  // namespace sherd::cli
