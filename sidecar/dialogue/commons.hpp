// What the dialogues of one node's connections share.
#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "sidecar/budget.hpp"
#include "sidecar/dialogue/janitor.hpp"

namespace sherd::sidecar {

class Waiter;

/// A command that goes to the leader alone, and whose reply its dialogue sees first.
struct Solo {
  /// A list of one.
  Bytes command;
  bool logged = true;
  uint64_t holder = 0;
  bool waiting = false;
};

/// What a watched key or a subscription takes on every trusted node. Their sum is bounded so that the leader can drop
/// them all in one change.
constexpr size_t cost_of_holding(std::string_view name) { return 448 + 2 * name.size(); }

struct Commons {
  const Budget& memory;
  Janitor janitor;
  /// Has that connection served soon.
  std::function<void(uint64_t connection)> wake;

  /// For each awaited key, those that are blocked on it, longest first.
  std::unordered_map<std::string, std::list<Waiter*>> lines;
  /// The connection of each holder of subscriptions.
  std::unordered_map<uint64_t, uint64_t> subscribers;
  uint64_t last_number = 0;

  /// The error to reply with if a connection may not keep that much between its commands, or empty. What is kept cannot
  /// wait its turn for the budget, since it is not given back in any set time.
  std::string find_shortage(std::string_view what, size_t bytes, size_t limit) const {
    constexpr size_t allowance_bytes = 16 * KiB;
    if (bytes > limit)
      return std::string("ERR too many ").append(what) + ": the limit is " + std::to_string(limit) + " bytes";
    if (bytes <= allowance_bytes || memory.half_free()) return {};
    return std::string("ERR no room for more ").append(what) + ": clients hold over half of resp.client_memory";
  }
};

}  // namespace sherd::sidecar
