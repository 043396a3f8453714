// Which sets of nodes are quorums. In a safe layout every Q1 meets every Q2 in at least t voters, so that a new
// leader finds enough shares to rebuild whatever was chosen. Every test is on a set, never on a count.
#pragma once

#include <vector>

#include "protocol/cluster.hpp"

namespace sherd {

class Quorums {
 public:
  /// A grid's columns must divide its voters.
  explicit Quorums(const Cluster& cluster);

  /// Nodes that do not vote are ignored.
  bool is_q1(NodeSet nodes) const;
  bool is_q2(NodeSet nodes) const;

  /// The sizes of the smallest quorums.
  size_t q1_size() const { return q1_size_; }
  size_t q2_size() const { return q2_size_; }

 private:
  NodeSet voters_;
  size_t threshold_;
  size_t q1_size_ = 0;
  size_t q2_size_ = 0;
  /// Empty unless the rule is a grid.
  std::vector<NodeSet> rows_;
  std::vector<NodeSet> columns_;
};

}  // namespace sherd
