// Who the voters are, as far as a dealer has heard, and whose certificate stands for which. Epochs and fences only
// rise.
#pragma once

#include "link/stream.hpp"
#include "protocol/partition/dealer_messages.hpp"
#include "protocol/quorums.hpp"

namespace sherd::dealer {

class Roster {
 public:
  /// Null until a node has sent one.
  const Charter* charter() const { return charter_ ? &*charter_ : nullptr; }
  Epoch epoch() const { return charter_ ? charter_->epoch() : Epoch{}; }
  bool is_q2(NodeSet nodes) const { return quorums_ && quorums_->is_q2(nodes); }
  /// These two need a charter.
  unsigned threshold() const { return charter_->cluster.threshold; }
  uint8_t x_of(NodeId voter) const { return charter_->cluster.member(voter).x; }

  /// Why the holder of this certificate is not to be listened to. Empty if it may be.
  std::string objection(const Identity& peer) const;
  /// The member that it is, or null.
  const Member* member_for(const Identity& peer) const;
  /// The voter whose shares it may be given, or zero.
  NodeId voter_for(const Identity& peer) const;

  enum class News { none, some, unsound };
  News learn(const Identity& peer, const partition::Bulletin& bulletin);

 private:
  bool raise_fences(const std::vector<std::string>& fences);

  std::optional<Charter> charter_;
  std::optional<Quorums> quorums_;
  std::vector<std::string> fences_;
};

}  // namespace sherd::dealer
