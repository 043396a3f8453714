// Helps other nodes to recover their shares. The target is always the node that asked, as TLS has it.
//
// A blind is dealt for one request: its target, its sharings and its set of blinders. A helper adds up only blinds that
// were all dealt for the very same one, so each sum has exactly one blind of each correct blinder in that set. If
// helpers could be given different sets of the same blinds, the differences of their sums would bare a share.
#pragma once

#include "protocol/byzantine/replica.hpp"

namespace sherd::byzantine {

class Helper {
 public:
  Helper(Surroundings& around, const Replica& replica, Randomness& randomness)
      : around_(around), replica_(replica), randomness_(randomness) {}

  /// Each only takes note, in place of that node's last.
  void take(NodeId from, WantHelp want);
  void take(NodeId from, WantBlinds want);
  void take(NodeId from, Blinds blinds);

  /// Serves one target. They take turns, and have pauses between them, so that none can keep this node busy.
  bool poll();
  Instant deadline() const { return waiting_.empty() ? never : serve_at_; }

 private:
  struct Target {
    std::optional<WantHelp> wants_help;
    std::optional<WantBlinds> wants_blinds;
    std::map<NodeId, Blinds> blinds;
  };

  bool is_sound(NodeId target, const WantBlinds& want, NodeId blinder) const;
  void contribute(NodeId target, const WantHelp& want) const;
  void deal_blinds(NodeId target, const WantBlinds& want);
  void add_up(NodeId target, const WantBlinds& want, const std::vector<Blinds>& all) const;
  /// Empty unless every blinder of some request has sent its own.
  static std::vector<Blinds> take_whole_set(Target& target);

  Surroundings& around_;
  const Replica& replica_;
  Randomness& randomness_;
  std::map<NodeId, Target> targets_;
  std::set<NodeId> waiting_;
  NodeId last_served_;
  Instant serve_at_{};
};

}  // namespace sherd::byzantine
