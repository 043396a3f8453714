// The folder in which a cluster's certificate authority is kept. Only commands that issue certificates need it.
#pragma once

#include <filesystem>
#include <optional>

#include "cli/staged_folder.hpp"
#include "link/tls/certificates.hpp"
#include "protocol/identifiers.hpp"

namespace sherd::cli {

struct Issuer {
  Credential own;
  /// The endorsements that lead to it, oldest first. A member shows them, so that an older recovery kit knows it.
  std::string lineage;

  /// `lineage` is the signer's.
  static Issuer succeeding(const Credential& signer, const std::string& lineage, const ClusterId& cluster);
  Credential issue(const Identity& holder, const Terms& terms) const;
  std::string certify(const Identity& holder, const std::string& public_key, const Terms& terms) const;
  std::string fingerprint() const;
};

class AuthorityFolder {
 public:
  explicit AuthorityFolder(const std::filesystem::path& cluster_folder);

  static void add_first(StagedFolder& staged, const Credential& authority);
  /// For a recovered site, which has no authority until it has replaced the lost one with this.
  static void add_next(StagedFolder& staged, const Issuer& next);

  /// Throws an Error that says what to do if it is not here, or is being replaced.
  Issuer current() const;
  /// The authority that a rotation has begun to bring in.
  std::optional<Issuer> next() const;
  void prepare(const Issuer& next) const;
  /// The next one becomes the current.
  void promote() const;

 private:
  std::filesystem::path folder_;
};

}  // namespace sherd::cli
