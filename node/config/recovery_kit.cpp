#include "node/config/recovery_kit.hpp"

#include <fmt/core.h>

namespace sherd {
namespace {

constexpr unsigned kit_format = 1;

}  // namespace

RecoveryKit load_recovery_kit(const std::filesystem::path& file) {
  const config::Document document(
      file, with_cluster_tables({{"kit", {"format"}}, {"keys", {"authority", "root_certificate", "root_key"}}}));
  const config::Section kit = document.section("kit");
  if (const auto format = kit.number<unsigned>("format", 1, UINT32_MAX); format != kit_format) {
    kit.refuse("format", fmt::format("this kit is of format {}, so it needs a newer Sherd", format));
  }
  const config::Section keys = document.section("keys");
  return {read_cluster_description(document),
          keys.text("authority"),
          {keys.text("root_certificate"), keys.text("root_key")}};
}

std::string format_recovery_kit(const RecoveryKit& kit) {
  // The keys come last, so that a copy which was cut short anywhere fails to load.
  return fmt::format(
      R"(# The recovery kit of a Sherd cluster. Whoever holds it can take the cluster over and read everything.
# Keep it secret, away from the trusted nodes and from the providers.

[kit]
format = {}

{}
[keys]
authority = '''
{}'''
root_certificate = '''
{}'''
root_key = '''
{}'''
)",
      kit_format, format_cluster_description(kit.description), kit.authority, kit.root.certificate, kit.root.key);
}

}  // namespace sherd
