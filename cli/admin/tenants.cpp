#include "cli/admin/tenants.hpp"

#include <algorithm>

#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "client/dealer/bundle.hpp"
#include "client/dealer/council_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;
namespace files = dealer::bundle_files;

/// Under a name that no member can have.
fs::path default_place(const fs::path& cluster, const std::string& name) {
  if (name.find('/') != std::string::npos) throw Error("no folder can be named after {}. Give --out", name);
  fs::path place = cluster / ("tenant@" + name);
  for (unsigned number = 2; !StagedFolder::is_vacant(place) && fs::exists(place); ++number)
    place = cluster / fmt::format("tenant@{}-{}", name, number);
  return place;
}

std::string list_voters(const ClusterDescription& description) {
  std::string text = "# Where a dealer first looks. It learns of other members from any of these.\n";
  for (const Member& member : description.cluster.members) {
    if (member.votes()) text += fmt::format("{} {}\n", member.name, description.control_addresses.at(member.id).text());
  }
  return text;
}

}  // namespace

Outcome add_tenant(Administrator& admin, const NewTenant& tenant) {
  const std::string& name = tenant.name;
  const auto plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (name.empty() || name.size() > limits::name_bytes || !std::ranges::all_of(name, plain))
    throw Error("a tenant's name has 1 to {} printable letters, and no space", limits::name_bytes);
  const fs::path& cluster = admin.options().folder;
  const fs::path out = tenant.out ? *tenant.out : default_place(cluster, name);
  const Credential own = admin.issuer_in_any_case().issue({Authority::tenant, name}, {.days = tenant.valid_days});
  // For the latest members, if any is up.
  if (!admin.is_byzantine()) admin.survey();

  StagedFolder staged(out);
  staged.add_file(files::authority, read_text_file(admin.config().credentials.authority), FileAccess::ordinary);
  staged.add_file(files::certificate, own.certificate, FileAccess::ordinary);
  staged.add_file(files::key, own.key, FileAccess::secret);
  staged.add_file(files::nodes, list_voters(admin.config().description), FileAccess::ordinary);
  if (admin.is_byzantine())
    staged.add_file(dealer::council_files::constitution, admin.roots().constitution, FileAccess::ordinary);
  // The cluster's own would open the sealed keyspace to the tenant.
  const bool has_password = may_exist(cluster / cluster_files::password);
  if (has_password) staged.add_file(files::password, new_password_file(), FileAccess::secret);
  staged.commit();

  const CertificateFacts facts = describe_certificates(own.certificate).at(0);
  return {
      fmt::format("{} gives access to all the records of tenant {}, and to nothing else{}.\n"
                  "  Use it:  sherd dealer --cluster {} --port 7500{}\n"
                  "  End it:  sherd credentials revoke {}",
                  out.string(), name, admin.is_byzantine() ? ", unless `sherd access` says otherwise" : "",
                  shell_word(out.string()),
                  has_password ? fmt::format("  (clients need {})", (out / files::password).string()) : "",
                  facts.serial),
      {{"tenant", name}, {"folder", out.string()}, {"serial", facts.serial}, {"expires", facts.expires_unix_seconds}}};
}

}  // namespace sherd::cli
