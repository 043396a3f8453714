#include "cli/admin/faulty_nodes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/cluster_kind.hpp"
#include "cli/console.hpp"
#include "cli/status_byzantine.hpp"
#include "node/config/council_files.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr Duration patience = 2s;

bool has_pardoned(Call& call, const std::vector<NodeId>& pardoned) {
  const std::optional<ControlMessage>& answer = call.received();
  const auto* left = answer ? std::get_if<Accusations>(&*answer) : nullptr;
  return left != nullptr && std::ranges::none_of(left->all, [&](const Accusation& each) {
           return std::ranges::count(pardoned, each.node) != 0;
         });
}

}  // namespace

Outcome pardon_members(Administrator& admin, const std::vector<std::string>& names) {
  const ClusterReport report = admin.survey();
  AccusationsRequest request;
  for (const std::string& name : std::set(names.begin(), names.end()))
    request.pardoned.push_back(member_named(report, name).member.id);

  Switchboard board(admin.config());
  std::map<NodeId, Call*> calls;
  for (const NodeReport& node : report.nodes) {
    if (node.status) (calls[node.member.id] = &board.dial({node.member, node.address}))->send(request);
  }
  board.wait(std::clamp<Duration>(admin.time_left(), 100ms, patience), [&] {
    return std::ranges::all_of(
        calls, [](const auto& each) { return each.second->received() || !each.second->problem().empty(); });
  });
  NodeSet reached;
  for (const auto& [node, call] : calls) {
    if (has_pardoned(*call, request.pardoned)) reached.add(node);
  }
  if (reached.empty()) throw Error("no node has confirmed it. See `sherd status`");
  const std::vector<std::string> missed = names_of(report.cluster.everyone() - reached, report);
  return {
      fmt::format("{} forgot what they held against {}.{}", count_of(reached.size(), "node"), fmt::join(names, ", "),
                  missed.empty() ? "" : fmt::format(" Not confirmed by {}.", fmt::join(missed, ", "))),
      {{"pardoned", names}, {"not_reached", missed}}};
}

Outcome reformat_member(const fs::path& node) {
  std::error_code error;
  const fs::path file = fs::is_directory(node, error) ? node / node_files::configuration : node;
  const NodeConfig config = load_node_config(file, {}, Names::left);
  require_fit("member reformat", config.cluster);
  // Without its keys a new folder is of no use, and that is better learnt now.
  const std::unique_ptr<byzantine::Council> council = load_council(config.credentials, config.cluster);
  load_secrets(config, *council);

  const fs::path& data = config.data_folder;
  if (fs::create_directory(data, error)) fs::permissions(data, fs::perms::owner_all, error);
  if (error) throw Error("cannot make {}: {}", data.string(), error.message());
  for (const fs::path& entry : fs::directory_iterator(data)) {
    if (entry.filename() == "lost+found") continue;
    throw Error("{} is not empty, and this erases nothing. If what it holds is of no use, move that away first",
                data.string());
  }
  format_data_folder(data, config.cluster, config.self);
  const std::string& name = config.cluster.member(config.self).name;
  return {
      fmt::format("{} has an empty data folder. Start it:  sherd-node --config {}\nIt has forgotten its votes, so it "
                  "counts as one of the faults until `sherd status` shows it in the others' view, and its STABLE {} "
                  "slots past where theirs is now.",
                  name, shell_word(file.string()), council->window()),
      {{"name", name}, {"data_folder", data.string()}}};
}

}  // namespace sherd::cli
