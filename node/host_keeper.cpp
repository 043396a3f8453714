#include "node/host_keeper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/error.hpp"
#include "base/log.hpp"
#include "node/config/cluster_description.hpp"
#include "node/config/credential_files.hpp"
#include "node/config/text_file.hpp"
#include "node/config/users_file.hpp"

namespace sherd {
namespace {

std::string lines_of(const std::set<std::string>& serials) { return fmt::format("{}\n", fmt::join(serials, "\n")); }

/// A file beside the real one, for trying what is to replace it.
class Trial {
 public:
  Trial(const std::filesystem::path& real, const std::string& content) : path_(real.string() + ".trial") {
    replace_file(path_, content, FileAccess::secret);
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() { unlink(path_.c_str()); }
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace

HostKeeper::HostKeeper(const NodeConfig& config, TlsNetwork& network) : config_(config), network_(network) {
  reload();
  clients_outdated_ = false;
}

void HostKeeper::reload() {
  const TlsFiles& files = config_.credentials;
  std::set<std::string> revoked = load_serials(config_.revoked_file);
  sidecar::Users users = config_.resp_address ? load_users(config_.users_file) : sidecar::Users{};
  network_.reload(revoked);
  revoked_ = std::move(revoked);
  users_ = std::move(users);

  const CertificateFacts own = describe_certificates(read_text_file(files.certificate)).at(0);
  facts_ = {own.serial, own.issuer, {}, own.expires_unix_seconds};
  for (const CertificateFacts& authority : describe_certificates(read_text_file(files.authority))) {
    facts_.authorities.push_back(authority.key);
    facts_.expires_unix_seconds = std::min(facts_.expires_unix_seconds, authority.expires_unix_seconds);
  }
  ++revision_;
  clients_outdated_ = config_.resp_address.has_value();
  warn_at_ = {};
}

bool HostKeeper::poll(Instant now) {
  if (now < warn_at_) return false;
  warn_at_ = now + 24h;
  if (const std::optional<int64_t> days = days_to_expiry_if_near(facts_.expires_unix_seconds)) {
    log::warning(
        "this node's certificate or its authority expires within {} days. Renew it with `sherd credentials rotate`",
        *days + 1);
  }
  return false;
}

Reply HostKeeper::perform(const Chore& chore) {
  try {
    return {.text = carry_out(chore)};
  } catch (const Error& error) {
    return {error.what()};
  }
}

std::string HostKeeper::carry_out(const Chore& chore) {
  switch (chore.kind) {
    case Chore::Kind::trust_also:
    case Chore::Kind::trust_only:
      trust(chore.text, chore.kind == Chore::Kind::trust_also);
      return {};
    case Chore::Kind::draw_key: {
      const KeyPair pair = make_key_pair();
      drawn_key_ = pair.private_half;
      return pair.public_half + read_text_file(config_.credentials.certificate);
    }
    case Chore::Kind::install:
      install(chore.text);
      return {};
    case Chore::Kind::revoke:
      return revoke(chore.text);
    case Chore::Kind::users:
      return keep_users(chore.text);
  }
  throw Error("this version of Sherd does not know that kind of request");
}

void HostKeeper::trust(const std::string& authorities, bool keep_others) {
  TlsFiles files = config_.credentials;
  const std::string bundle = join_certificates(keep_others ? read_text_file(files.authority) : "", authorities);
  const Trial trial(files.authority, bundle);
  files.authority = trial.path();
  check_tls_files(files);
  replace_file(config_.credentials.authority, bundle, FileAccess::ordinary);
  reload();
  log::info("authorities trusted from now on: {}", fmt::join(facts_.authorities, ", "));
}

void HostKeeper::install(const std::string& certificate) {
  const Credential fresh{certificate, drawn_key_};
  if (!holds_its_key(fresh)) throw Error("that certificate is not for the key that this node has just drawn");
  TlsFiles files = config_.credentials;
  const Trial trial_certificate(files.certificate, fresh.certificate);
  const Trial trial_key(files.key, fresh.key);
  files.certificate = trial_certificate.path();
  files.key = trial_key.path();
  check_tls_files(files);
  if (config_.self == recovery_seat ||
      !certifies(read_holder(files.certificate), config_.cluster.member(config_.self))) {
    throw Error("that certificate is not this node's");
  }
  install_credential(config_.credentials.certificate, config_.credentials.key, fresh);
  drawn_key_.clear();
  reload();
  log::info("this node's certificate is now {}", facts_.serial);
}

std::string HostKeeper::revoke(const std::string& serials) {
  std::set<std::string> all = parse_serials(serials);
  all.insert(revoked_.begin(), revoked_.end());
  if (all.size() > limits::revoked_certificates)
    throw Error("the limit is {} revoked certificates", limits::revoked_certificates);
  if (all != revoked_) {
    replace_file(config_.revoked_file, lines_of(all), FileAccess::ordinary);
    reload();
    log::info("certificates revoked so far: {}", revoked_.size());
  }
  return lines_of(revoked_);
}

std::string HostKeeper::keep_users(const std::string& text) {
  if (!config_.resp_address) throw Error("an untrusted node has no users");
  if (text.empty()) return format_users(users_);
  const sidecar::Users offered = parse_users(text);
  // Of two that were made at once, every node must keep the same.
  if (std::pair(offered.revision, format_users(offered)) > std::pair(users_.revision, format_users(users_))) {
    replace_file(config_.users_file, format_users(offered), FileAccess::secret);
    reload();
    log::info("the users are now those of revision {}", users_.revision);
  }
  return format_users(users_);
}

std::vector<Chore> HostKeeper::notices(bool for_trusted) const {
  std::vector<Chore> chores;
  if (!revoked_.empty()) chores.push_back({Chore::Kind::revoke, lines_of(revoked_)});
  if (for_trusted && users_.revision != 0) chores.push_back({Chore::Kind::users, format_users(users_)});
  return chores;
}

}  // namespace sherd
