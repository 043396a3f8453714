#include "cli/authority.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/randomness.hpp"
#include "cli/cluster_folder.hpp"
#include "node/config/credential_files.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* certificate_file = "ca.crt";
constexpr const char* key_file = "ca.key";
constexpr const char* lineage_file = "lineage.crt";
/// Its certificate, its lineage, and last its key.
constexpr const char* next_file = "next.pem";

std::string text_of(const Issuer& next) { return next.own.certificate + next.lineage + next.own.key; }

std::string joined(std::span<const CertificateFacts> certificates) {
  std::string text;
  for (const CertificateFacts& each : certificates) text += each.pem;
  return text;
}

}  // namespace

Issuer Issuer::succeeding(const Credential& signer, const std::string& lineage, const ClusterId& cluster) {
  // Two authorities of one name would be taken for each other.
  Issuer next{
      make_authority(fmt::format("Sherd cluster {} {:08x}", to_hex(cluster), SystemRandomness().draw<uint32_t>()))};
  const std::vector<CertificateFacts> earlier = describe_certificates(lineage);
  next.lineage = joined(std::span(earlier).last(std::min(earlier.size(), limits::endorsements - 1))) +
                 endorse(signer, next.own.certificate);
  return next;
}

Credential Issuer::issue(const Identity& holder, const Terms& terms) const {
  const KeyPair pair = make_key_pair();
  return {certify(holder, pair.public_half, terms), pair.private_half};
}

std::string Issuer::certify(const Identity& holder, const std::string& public_key, const Terms& terms) const {
  return sherd::certify(own, holder, public_key, terms) + (holder.is_node() ? lineage : "");
}

std::string Issuer::fingerprint() const { return describe_certificates(own.certificate).at(0).key; }

AuthorityFolder::AuthorityFolder(const fs::path& cluster_folder)
    : folder_(cluster_folder / cluster_files::authority_folder) {}

void AuthorityFolder::add_first(StagedFolder& staged, const Credential& authority) {
  const fs::path home = cluster_files::authority_folder;
  staged.add_folder(home);
  staged.add_file(home / certificate_file, authority.certificate, FileAccess::ordinary);
  staged.add_file(home / key_file, authority.key, FileAccess::secret);
}

void AuthorityFolder::add_next(StagedFolder& staged, const Issuer& next) {
  const fs::path home = cluster_files::authority_folder;
  staged.add_folder(home);
  staged.add_file(home / next_file, text_of(next), FileAccess::secret);
}

Issuer AuthorityFolder::current() const {
  if (may_exist(folder_ / next_file)) {
    throw Error("{}. First run `sherd credentials rotate --ca`", may_exist(folder_ / key_file)
                                                                     ? "the authority is being replaced"
                                                                     : "a recovered site has no authority yet");
  }
  if (!may_exist(folder_ / key_file)) {
    throw Error("this needs the cluster's authority, and there is no {}. Put that folder back",
                (folder_ / key_file).string());
  }
  Issuer issuer{{read_text_file(folder_ / certificate_file), read_text_file(folder_ / key_file)}};
  if (!holds_its_key(issuer.own))
    throw Error("{} and {} in {} do not go together", certificate_file, key_file, folder_.string());
  if (may_exist(folder_ / lineage_file)) issuer.lineage = read_text_file(folder_ / lineage_file);
  return issuer;
}

std::optional<Issuer> AuthorityFolder::next() const {
  if (!may_exist(folder_ / next_file)) return std::nullopt;
  const std::string text = read_text_file(folder_ / next_file);
  const std::vector<CertificateFacts> certificates = describe_certificates(text);
  if (certificates.empty() || !holds_its_key({certificates.front().pem, text}))
    throw Error("{} is damaged", (folder_ / next_file).string());
  return Issuer{{certificates.front().pem, text.substr(text.rfind("-----BEGIN"))},
                joined(std::span(certificates).subspan(1))};
}

void AuthorityFolder::prepare(const Issuer& next) const {
  replace_file(folder_ / next_file, text_of(next), FileAccess::secret);
}

void AuthorityFolder::promote() const {
  const Issuer issuer = next().value();
  install_credential(folder_ / certificate_file, folder_ / key_file, issuer.own);
  replace_file(folder_ / lineage_file, issuer.lineage, FileAccess::ordinary);
  fs::remove(folder_ / next_file);
}

}  // namespace sherd::cli
