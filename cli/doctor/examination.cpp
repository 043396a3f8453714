#include "cli/doctor/examination.hpp"

#include "base/error.hpp"
#include "cli/console.hpp"
#include "cli/doctor/cluster_checks.hpp"
#include "cli/doctor/disk_check.hpp"
#include "cli/doctor/survey.hpp"
#include "dataplane/dispatcher.hpp"
#include "dataplane/ferry.hpp"
#include "link/udp/network_namespace.hpp"
#include "node/config/council_files.hpp"
#include "node/config/spellings.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli::doctor {
namespace {

Needs needs_of(const NodeConfig& node, const Question& question) {
  const auto listed = node.control_addresses.find(node.self);
  const bool byzantine = node.cluster.is_byzantine();
  Needs needs{.trusted = node.cluster.member(node.self).trusted,
              .port = node.port,
              .control_listen = node.control_listen,
              .control_address = listed != node.control_addresses.end()
                                     ? listed->second.numeric().value_or(node.control_listen)
                                     : node.control_listen,
              .packets = !node.has_port ? 0
                         : byzantine    ? Ferry::packets_needed(node.cluster)
                                        : Dispatcher::packets_needed(node.cluster, node.self, node.port.mtu),
              .start = "sherd-node --config " + shell_word(question.config.string()),
              .byzantine = byzantine,
              .has_port = node.has_port};
  for (const std::string& setting : question.overrides) needs.start = needs.start_with(setting);
  if (node.cores.dataplane) needs.cores[*node.cores.dataplane] = "dataplane";
  if (node.cores.log) needs.cores[*node.cores.log] = "log";
  if (node.cores.sidecar) needs.cores[*node.cores.sidecar] = "sidecar";
  for (const unsigned core : node.cores.sharing) needs.cores[core] = "sharing";
  return needs;
}

Facts survey(const std::optional<NodeConfig>& node) {
  Facts facts;
  survey_files(facts, "/");
  survey_process(facts);
  survey_network(facts, "net");
  if (!node) return facts;
  if (is_in_use(node->data_folder)) facts.add("node/running", "yes");
  if (node->port.network_namespace.empty()) return facts;
  try {
    const NamespaceVisit visit(node->port.network_namespace);
    survey_network(facts, "node/net");
  } catch (const Error& error) {
    facts.add("node/namespace_error", error.what());
  }
  return facts;
}

std::optional<NodeConfig> check_configuration(const Question& question, Findings& findings) {
  if (question.config.empty()) return std::nullopt;
  try {
    return load_node_config(question.config, question.overrides);
  } catch (const Error& error) {
    Check(findings, "config").fail(error.what(), "editor " + shell_word(question.config.string()));
    return std::nullopt;
  }
}

void check_disk(const Question& question, const std::optional<NodeConfig>& node, Findings& findings) {
  if (!question.folder.empty()) {
    std::error_code ignored;
    const bool own = node && std::filesystem::equivalent(question.folder, node->data_folder, ignored);
    const std::filesystem::path& folder = own ? node->data_folder : question.folder;
    return check_syncs(folder, own ? FolderKind::data : FolderKind::other, measure_syncs(folder), findings);
  }
  const Check check(findings, "sync");
  if (!node) return check.skip("name a folder on the data disk with --folder, or a node with --config");
  const std::filesystem::path& folder = node->data_folder;
  if (std::error_code error; std::filesystem::is_empty(folder, error) && !error) {
    const std::string remedy = node->cluster.is_byzantine()
                                   ? "if it is lost, sherd member reformat " + shell_word(question.config.string())
                                   : "a new node needs the folder that sherd init wrote";
    check.fail(fmt::format("the data folder {} is empty, and a node never formats one", folder.string()),
               "sudo mount --all  # if its disk is not mounted; " + remedy);
  }
  check_syncs(folder, FolderKind::data, measure_syncs(folder), findings);
}

void check_keys(const NodeConfig& node, Findings& findings) {
  namespace fs = std::filesystem;
  const Check check(findings, "keys");
  const fs::path file = secrets_beside(node.credentials);
  const std::string& name = node.cluster.member(node.self).name;
  try {
    const std::unique_ptr<byzantine::Council> council = load_council(node.credentials, node.cluster);
    load_secrets(node, *council);
    check.ok(fmt::format("{} has its keys under the constitution {}", name, to_hex(council->id())));
  } catch (const Error& error) {
    return check.fail(error.what(), fmt::format("cp SPARE_COPY/constitution SPARE_COPY/byzantine.key {}  # {}'s, as "
                                                "sherd init wrote them",
                                                shell_word(file.parent_path().string()), name));
  }
  std::error_code ignored;
  if ((fs::status(file, ignored).permissions() & (fs::perms::others_read | fs::perms::others_write)) != fs::perms::none)
    check.warn(file.string() + " is open to every user", "chmod o-rwx " + shell_word(file.string()));
}

void check_cluster(const Question& question, const NodeConfig& node, const Needs& needs, Findings& findings) {
  const bool certified = check_certificates(node, needs, findings);
  if (needs.byzantine) check_keys(node, findings);
  const auto skip_both = [&](const char* reason) {
    for (const char* name : {"peer", "path mtu"}) Check(findings, name).skip(reason);
  };
  if (!question.capture.empty()) return skip_both("only the captured host can try its own paths");
  if (question.offline) return skip_both("--offline was given");
  if (certified) {
    check_peers(node, needs, question.timeout, findings);
  } else {
    Check(findings, "peer").skip("no peer can be greeted without valid certificates");
  }
  if (!needs.has_port) return Check(findings, "path mtu").skip("this node has no data port");
  check_paths(node, needs, question.timeout, findings);
}

}  // namespace

Report examine(const Question& question) {
  Report report;
  Findings& findings = report.findings;
  const std::optional<NodeConfig> node = check_configuration(question, findings);
  const bool live = question.capture.empty();
  const Facts facts = live ? survey(node) : Facts::parse(read_text_file(question.capture), question.capture.string());
  const Needs needs = node ? needs_of(*node, question) : Needs{};
  const Host host(facts, node ? &needs : nullptr);
  if (node) {
    std::string kind = needs.trusted ? "trusted" : "untrusted";
    if (needs.byzantine) kind = fmt::format("one of {} Byzantine nodes", node->cluster.members.size());
    kind += needs.has_port ? fmt::format(", uses the {} driver", spell(config::drivers, node->port.driver))
                           : ", has no data port";
    Check(findings, "config")
        .ok(fmt::format("{} is {}{}", node->cluster.member(node->self).name, kind,
                        host.node_is_running() ? ", and is running" : ""));
  }
  for (Finding& finding : check_host(host, question.device)) findings.push_back(std::move(finding));
  if (live) {
    check_disk(question, node, findings);
  } else {
    Check(findings, "sync").skip("only the captured host can time its own disk");
  }
  if (node) check_cluster(question, *node, needs, findings);
  if (question.config.empty() && question.device.empty()) report.nics = list_nics(host);
  return report;
}

std::string capture_host(const Question& question) {
  if (question.config.empty()) return survey(std::nullopt).format();
  return survey(load_node_config(question.config, question.overrides)).format();
}

}  // namespace sherd::cli::doctor
