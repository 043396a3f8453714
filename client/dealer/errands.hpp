// What jobs want of a Byzantine cluster that touches no key: draws and decrees.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "protocol/byzantine/dealer_messages.hpp"

namespace sherd::dealer {

/// To destroy one before it is dealt is to take it back. It is never dealt twice.
struct Errand {
  byzantine::Operation operation;
  /// Draws of one kind share a request, whose value serves each at its own indices. This is how many it needs.
  uint64_t indices = 0;
  /// The verdict is null if it will never be known. The first index was fixed before the request was sent.
  std::function<void(const byzantine::Verdict* verdict, uint64_t first_index)> done;
  bool dealt = false;
};

/// Those that wait to be dealt, oldest first.
using Errands = std::deque<std::weak_ptr<Errand>>;

}  // namespace sherd::dealer
