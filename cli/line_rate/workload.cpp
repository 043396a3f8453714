#include "cli/line_rate/workload.hpp"

#include "protocol/layout/plan.hpp"

namespace sherd::line_rate {

bool Shape::sound() const {
  return nodes <= limits::voters && threshold >= 1 && threshold < nodes && scheme >= SchemePolicy::shamir &&
         scheme <= SchemePolicy::automatic;
}

Cluster Shape::cluster() const {
  SHERD_ASSERT(sound());
  Cluster made = cluster_from({.trusted = 1, .untrusted = static_cast<uint8_t>(far_voters()), .threshold = threshold});
  made.scheme = scheme;
  return made;
}

size_t Workload::share_bytes_per_batch() const {
  size_t total = 0;
  for (size_t offset = 0; offset < batch_bytes(); offset += limits::entry_bytes) {
    const size_t bytes = std::min(limits::entry_bytes, batch_bytes() - offset);
    total += share_size(choose_scheme(shape.scheme, shape.threshold, bytes), shape.threshold, bytes);
  }
  return total;
}

}  // namespace sherd::line_rate
