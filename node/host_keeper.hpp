// Keeps a node's credential files and its users, and changes them for an administrator while the node runs.
#pragma once

#include "base/stage.hpp"
#include "controlplane/keeper.hpp"
#include "link/tls/certificates.hpp"
#include "node/config/node_config.hpp"

namespace sherd {

/// It belongs to the control plane's thread.
class HostKeeper final : public Keeper, public Stage {
 public:
  HostKeeper(const NodeConfig& config, TlsNetwork& network);

  Reply perform(const Chore& chore) override;
  CredentialFacts facts() const override { return facts_; }
  std::vector<Chore> notices(bool for_trusted) const override;
  uint64_t revision() const override { return revision_; }

  /// Warns each day of a certificate that is near its end.
  bool poll(Instant now) override;
  Instant deadline() const override { return warn_at_; }

  /// Reads every file again. If that throws Error, the node goes on with what it has.
  void reload();
  /// Whether the Redis port has yet to be given the new certificate or users.
  bool clients_outdated() const { return clients_outdated_; }
  sidecar::Users take_users() {
    clients_outdated_ = false;
    return users_;
  }

 private:
  std::string carry_out(const Chore& chore);
  void trust(const std::string& authorities, bool keep_others);
  void install(const std::string& certificate);
  std::string revoke(const std::string& serials);
  std::string keep_users(const std::string& text);

  const NodeConfig& config_;
  TlsNetwork& network_;
  CredentialFacts facts_;
  std::set<std::string> revoked_;
  sidecar::Users users_;
  /// The private half of the key that awaits its certificate.
  std::string drawn_key_;
  uint64_t revision_ = 0;
  bool clients_outdated_ = false;
  Instant warn_at_;
};

}  // namespace sherd
