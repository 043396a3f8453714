#include "cli/cluster_kind.hpp"

#include <array>
#include <span>

#include "base/error.hpp"

namespace sherd::cli {
namespace {

struct Misfit {
  /// The first words of the commands that are meant.
  std::string_view words;
  std::string_view reason;
};

constexpr std::string_view fixed_members =
    "its members are fixed. `sherd member reformat` brings back one that has lost its disk";
constexpr std::string_view no_kit = "it has no trusted site to lose, and so no recovery kit";

constexpr auto not_for_byzantine = std::to_array<Misfit>({
    {"member add", fixed_members},
    {"member replace", fixed_members},
    {"member remove", fixed_members},
    {"quorum", "its threshold and its quorums follow from the number of its nodes"},
    {"reshare", "no node could be trusted to deal its data afresh"},
    {"leader", "its primary is replaced only when it fails. Stop that node, and the next one takes over"},
    {"user", "its nodes serve no Redis clients. See `sherd tenant` and `sherd access`"},
    {"credentials kit", no_kit},
    {"recover", no_kit},
    {"snapshot", "it has no backups. Copy its data out through a dealer"},
    {"salvage", "its data is read only through a dealer. Start 2f + 1 of its nodes, on any hosts"},
    {"sqlite", "it has no streams, which need a trusted node"},
    {"import", "it has no sealed keyspace. Write the keys through `sherd dealer`"},
    {"bench", "its nodes serve no Redis clients. Start `sherd dealer`, and give that as --address"},
});

constexpr auto only_for_byzantine = std::to_array<Misfit>({
    {"access", "here a tenant reaches its own keyspace and no other"},
    {"member pardon", "here no node is ever accused"},
    {"member reformat", "here a node that has forgotten its votes must not vote again. Use `sherd member replace`"},
});

}  // namespace

void require_fit(std::string_view command, const Cluster& cluster) {
  using Misfits = std::span<const Misfit>;
  for (const Misfit& misfit : cluster.is_byzantine() ? Misfits(not_for_byzantine) : Misfits(only_for_byzantine)) {
    if (!command.starts_with(misfit.words)) continue;
    throw Error("`sherd {}` is {} for a Byzantine cluster: {}", command, cluster.is_byzantine() ? "not" : "only",
                misfit.reason);
  }
}

}  // namespace sherd::cli
