// Who may connect to this node, and as which member.
#pragma once

#include <string>
#include <vector>

#include "link/stream.hpp"
#include "protocol/control_messages.hpp"

namespace sherd {

/// The member that a certificate stands for; null for an administrator, a tenant or a stranger.
const Member* member_certified(const Charter& charter, const Identity& identity);

class Admission {
 public:
  /// The charter must outlive it.
  Admission(const Charter& charter, NodeId self);

  Hello hello() const { return {.cluster = cluster_.id, .configuration = configuration_}; }
  /// Whether there is a session between this node and that one. Untrusted nodes have nothing to say to each other
  /// about the sealed log, and a recovered node has nothing to say to the site that it replaces.
  bool talks_to(const Member& peer) const;
  /// Trusted nodes dial untrusted ones, so the site needs no open port. A recovered node has no address that others
  /// know of. Otherwise the lower id dials.
  bool dials(const Member& peer) const;
  /// Whether a certificate is that of a trusted node in good standing.
  bool vouches_for(const Identity& identity) const;
  /// Whether a certificate is for that member's place in a later epoch.
  bool is_successor(const Identity& identity, const Member& member) const {
    return identity.joined > cluster_.epoch && identity.name == member.name;
  }
  const Member* member_for(const Identity& identity) const { return member_certified(charter_, identity); }
  /// Why the peer is refused, in words that make sense at both ends. Empty if it is not.
  std::string objection(const Hello& hello, const Identity& identity) const;
  /// Why a trusted identity is shut out, for good or for now. Empty if it is not.
  std::string exclusion(const Identity& identity) const;

  void set_fences(const std::vector<std::string>& fences) {
    fences_ = fences.size() > charter_.fences.size() ? fences : charter_.fences;
  }
  /// The recovered node that is connected, if any. Until its fence is committed it goes before every earlier trusted
  /// node, so that it can take over from a site that is still running.
  void set_seated(std::string name) { seated_ = std::move(name); }

 private:
  const Charter& charter_;
  const Cluster& cluster_;
  const Member& self_;
  Bytes configuration_;
  std::vector<std::string> fences_;
  std::string seated_;
};

/// Why two ends have nothing to say to each other, whatever their roles. Empty if they may have.
std::string find_mismatch(const Hello& hello, const Identity& identity, const ClusterId& cluster,
                          std::string_view own_name);

/// Shares go only to a trusted node, only a trusted node can regenerate them, and requests hold plaintext.
bool may_send(const Member& sender, const Member& receiver, const ControlMessage& message);

}  // namespace sherd
