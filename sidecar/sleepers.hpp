// The leader's note of which nodes have clients blocked on which keys. It is not replicated. See blocking.hpp.
//
// It keeps only hashes, and past a million forgets the older half early. A client whose note is lost, that way or to
// another key with its hash, is served when it next asks by itself.
#pragma once

#include <unordered_map>

#include "sidecar/blocking.hpp"

namespace sherd::sidecar {

class Sleepers {
 public:
  bool empty() const { return recent_.empty() && older_.empty(); }

  void age(Instant now) {
    constexpr size_t most_recent = 512 * 1024;
    if (now < ages_at_ && recent_.size() < most_recent) return;
    older_ = std::exchange(recent_, {});
    ages_at_ = now + 2 * longest_sleep;
  }

  void add(const std::string& awaited, NodeId node) { recent_[std::hash<std::string>()(awaited)].add(node); }

  NodeSet take(const std::string& awaited) {
    NodeSet nodes;
    for (auto* notes : {&recent_, &older_}) {
      if (const auto note = notes->extract(std::hash<std::string>()(awaited))) nodes = nodes | note.mapped();
    }
    return nodes;
  }

 private:
  std::unordered_map<size_t, NodeSet> recent_;
  std::unordered_map<size_t, NodeSet> older_;
  Instant ages_at_;
};

}  // namespace sherd::sidecar
