#include "cli/bench/capacity_search.hpp"

#include <algorithm>

#include "base/assert.hpp"

namespace sherd::cli::bench {

CapacitySearch::CapacitySearch(double first_rate)
    : next_(static_cast<uint32_t>(std::clamp<double>(first_rate, 1, highest_rate))) {}

void CapacitySearch::record(double shortfall) {
  SHERD_ASSERT(next_);
  const bool sustained = shortfall <= tolerated_shortfall;
  second_chance_ = !sustained && shortfall <= narrow_shortfall && !second_chance_;
  if (!second_chance_) {
    (sustained ? sustained_ : unsustained_) = next_;
    next_ = choose();
  }
  if (++trials_ == most_trials) next_.reset();
}

bool CapacitySearch::converged() const {
  return sustained_ && unsustained_ && *unsustained_ - *sustained_ <= std::max(1.0, *sustained_ * precision);
}

std::optional<uint32_t> CapacitySearch::choose() const {
  if (converged() || sustained_ == highest_rate || unsustained_ == 1U) return std::nullopt;
  if (!unsustained_) return std::min(*sustained_ * 2, highest_rate);
  return (sustained_.value_or(0) + *unsustained_) / 2;
}

}  // namespace sherd::cli::bench
