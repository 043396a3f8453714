#include "protocol/quorums.hpp"

#include <algorithm>

namespace sherd {
namespace {

size_t full_lines(const std::vector<NodeSet>& lines, NodeSet nodes) {
  return static_cast<size_t>(std::ranges::count_if(lines, [&](NodeSet line) { return nodes.contains_all(line); }));
}

}  // namespace

Quorums::Quorums(const Cluster& cluster) : voters_(cluster.voters()), threshold_(cluster.threshold) {
  const QuorumRule& rule = cluster.quorums;
  const size_t count = voters_.size();
  switch (rule.kind) {
    case QuorumKind::majority:
      q1_size_ = (count + threshold_ + 1) / 2;
      q2_size_ = (count + threshold_) / 2;
      break;
    case QuorumKind::byzantine:
      q1_size_ = q2_size_ = 2 * threshold_ - 1;
      break;
    case QuorumKind::flexible:
      q1_size_ = rule.q1;
      q2_size_ = rule.q2;
      break;
    case QuorumKind::grid: {
      SHERD_ASSERT(rule.columns != 0 && count % rule.columns == 0);
      columns_.resize(rule.columns);
      rows_.resize(count / rule.columns);
      size_t cell = 0;
      for (const Member& member : cluster.members) {
        if (!member.votes()) continue;
        rows_[cell / rule.columns].add(member.id);
        columns_[cell % rule.columns].add(member.id);
        ++cell;
      }
      q1_size_ = threshold_ * rows_.size();
      q2_size_ = columns_.size();
      break;
    }
  }
}

bool Quorums::is_q1(NodeSet nodes) const {
  return columns_.empty() ? (nodes & voters_).size() >= q1_size_ : full_lines(columns_, nodes) >= threshold_;
}

bool Quorums::is_q2(NodeSet nodes) const {
  return rows_.empty() ? (nodes & voters_).size() >= q2_size_ : full_lines(rows_, nodes) >= 1;
}

}  // namespace sherd
