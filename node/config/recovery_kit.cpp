#include "node/config/recovery_kit.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include "base/codec.hpp"
#include "base/error.hpp"

namespace sherd {
namespace {

constexpr unsigned kit_format = 1;

constexpr std::string_view use_another = "Use another copy of the kit";

/// Leaves out the control addresses, which people may edit.
std::string checksum_of(const Cluster& cluster) {
  const Bytes encoded = encode(cluster);
  return fmt::format("{:016x}", XXH3_64bits(encoded.view().data(), encoded.size()));
}

/// Before anything else, since a newer kit may have tables that we would take for mistakes.
void require_known_format(const std::filesystem::path& file) {
  const std::vector<config::Table> tables = config::read_toml(file);
  const auto table = std::ranges::find(tables, "kit", &config::Table::name);
  if (table == tables.end()) {
    throw Error("{} is not a recovery kit: it has no [kit] table. `sherd init DIR` writes one as DIR/recovery-kit",
                file.string());
  }
  const config::Section kit(file, "kit", &*table);
  if (const auto format = kit.number<unsigned>("format", 1, UINT32_MAX); format != kit_format) {
    kit.refuse("format", fmt::format("this kit is of format {}, so it needs a newer Sherd", format));
  }
}

std::string read_root(const config::Section& keys, std::string_view key) {
  std::string certificate = keys.text(key);
  if (!is_intact_root(certificate)) keys.refuse(key, fmt::format("this certificate is damaged. {}", use_another));
  return certificate;
}

}  // namespace

RecoveryKit load_recovery_kit(const std::filesystem::path& file) {
  require_known_format(file);
  const config::Document document(file, with_cluster_tables({{"kit", {"format", "checksum"}},
                                                             {"keys", {"authority", "root_certificate", "root_key"}}}));
  const config::Section header = document.section("kit");
  const config::Section keys = document.section("keys");
  RecoveryKit kit{read_cluster_description(document),
                  read_root(keys, "authority"),
                  {read_root(keys, "root_certificate"), keys.text("root_key")}};
  if (!holds_its_key(kit.root)) keys.refuse("root_key", fmt::format("this key is damaged. {}", use_another));
  if (header.has("checksum") && header.text("checksum") != checksum_of(kit.description.cluster)) {
    header.refuse("checksum", fmt::format("the [cluster] or [[member]] tables are damaged, or were edited beyond their "
                                          "control addresses. {}",
                                          use_another));
  }
  return kit;
}

std::string format_recovery_kit(const RecoveryKit& kit) {
  // The keys come last, so that a copy which was cut short anywhere fails to load.
  return fmt::format(
      R"(# The recovery kit of a Sherd cluster. Whoever holds it can take the cluster over and read everything.
# Keep it secret, away from the trusted nodes and from the providers.

[kit]
format = {}
checksum = "{}"

{}
[keys]
authority = '''
{}'''
root_certificate = '''
{}'''
root_key = '''
{}'''
)",
      kit_format, checksum_of(kit.description.cluster), format_cluster_description(kit.description), kit.authority,
      kit.root.certificate, kit.root.key);
}

}  // namespace sherd
