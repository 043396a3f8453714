// The leader's note of which nodes have clients blocked on which keys. It is not replicated. See blocking.hpp.
#pragma once

#include <unordered_map>

#include "sidecar/blocking.hpp"

namespace sherd::sidecar {

class Sleepers {
 public:
  bool empty() const { return recent_.empty() && older_.empty(); }

  void add(std::string awaited, NodeId node, Instant now) {
    if (now >= ages_at_) {
      older_ = std::exchange(recent_, {});
      ages_at_ = now + 2 * longest_sleep;
    }
    recent_[std::move(awaited)].add(node);
  }

  NodeSet take(const std::string& awaited) {
    NodeSet nodes;
    for (auto* notes : {&recent_, &older_}) {
      if (const auto note = notes->extract(awaited)) nodes = nodes | note.mapped();
    }
    return nodes;
  }

 private:
  std::unordered_map<std::string, NodeSet> recent_;
  std::unordered_map<std::string, NodeSet> older_;
  Instant ages_at_;
};

}  // namespace sherd::sidecar
