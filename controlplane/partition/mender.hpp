// Blinded repair: a voter gets the shares that it lacks, and nothing else, with no trusted node.
//
// It names t helpers. Each sends it its own share times its Lagrange weight for the pleader's x, under pads that it
// shares with each other helper and that cancel in the sum. The pads go over the helpers' own links, are new for each
// plea, and the x is the one that this era gives the sender, so no plea can yield any point but the pleader's own.
#pragma once

#include "base/randomness.hpp"
#include "protocol/partition/replica.hpp"

namespace sherd::partition {

class Mender {
 public:
  Mender(const Cluster& cluster, NodeId self, const Tuning& tuning, Holder& holder, const Replica& replica, Post& post,
         Randomness& randomness)
      : cluster_(cluster),
        self_(self),
        tuning_(tuning),
        holder_(holder),
        replica_(replica),
        post_(post),
        randomness_(randomness) {}

  /// From a linked voter. False if it is malformed.
  [[nodiscard]] bool on_message(NodeId from, Repairing message, Instant now);
  void tick(Instant now);
  Instant deadline() const { return due_at_; }
  uint64_t repaired() const { return repaired_; }

 private:
  struct Attempt {
    Plea plea;
    /// If it is for a whole dealing, and not for parts of records.
    std::optional<Entry> dealing;
    NodeSet awaited;
    std::vector<uint8_t> held;
    Buffer bodies;
    std::vector<Element> elements;
  };
  /// For one pleader.
  struct Favour {
    std::optional<Plea> plea;
    /// The last from each earlier helper, and for this plea, to each later one.
    std::map<NodeId, Pad> pads;
  };

  void plead(Instant now);
  std::vector<Wanted> choose_wanted();
  std::vector<NodeId> choose_helpers();
  bool on_help(NodeId from, const Help& help, Instant now);
  bool take_results(const Attempt& attempt);

  bool on_plea(NodeId from, Plea plea);
  void help_if_ready(NodeId pleader);
  Help weigh(const Plea& plea, NodeId pleader) const;
  std::optional<Shares> own_shares(const Wanted& wanted) const;

  const Cluster& cluster_;
  NodeId self_;
  const Tuning& tuning_;
  Holder& holder_;
  const Replica& replica_;
  Post& post_;
  Randomness& randomness_;

  std::optional<Attempt> attempt_;
  /// When the attempt is given up, or else when the next begins.
  Instant due_at_ = never;
  Key last_asked_;
  Id last_dealing_{};
  NodeSet slow_;
  unsigned timeouts_ = 0;
  unsigned fruitless_ = 0;
  uint64_t repaired_ = 0;
  std::map<NodeId, Favour> favours_;
};

}  // namespace sherd::partition
