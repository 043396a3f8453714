#include "protocol/spares.hpp"

#include <algorithm>
#include <utility>

namespace sherd {
namespace {

/// With this much to write, the sync is no longer most of the cost.
constexpr size_t bulk_bytes = 128 * KiB;

}  // namespace

void Spares::advance(uint64_t last, uint64_t bytes, Instant now) {
  if (last == released_) return;
  const bool grown = std::exchange(last_, last) != last;
  held_since_ = std::min(held_since_, now);
  // Along with a new message if possible, so that it is a fair race, and costs no wake-up of its own.
  const bool due = now >= (grown ? released_at_ : held_since_) + interval_;
  if (!quick_.empty() && !due && bytes - released_bytes_ < bulk_bytes) return;
  released_ = last;
  released_bytes_ = bytes;
  released_at_ = now;
  held_since_ = never;
  if (grown && timed_from_ == never) {
    timed_ = last;
    timed_from_ = now;
  }
}

void Spares::on_quorum(uint64_t number, NodeSet answered, Instant now) {
  if (timed_from_ != never && number >= timed_) near_ = now - std::exchange(timed_from_, never) < interval_;
  quick_ = near_ ? answered : NodeSet{};
}

void Spares::on_trouble(NodeId node) {
  if (quick_.contains(node)) quick_ = {};
}

}  // namespace sherd
