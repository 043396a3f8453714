#include "protocol/byzantine/inspection.hpp"

namespace sherd::byzantine {

Inspection::Finding Inspection::advance(size_t& budget) {
  const Shares& shares = *request_.shares;
  const auto* write = std::get_if<Write>(&request_.decoded.operation);
  if (shares.key && !std::exchange(key_verified_, true)) {
    if (!council_->keys().verify(*write->key, x_, *shares.key)) return Finding::unsound;
    budget -= std::min(budget, 1 + write->key->masks.size());
  }
  for (; verified_ < shares.openings.size(); ++verified_, --budget) {
    if (budget == 0) return Finding::open;
    const Commitment& commitment =
        write != nullptr ? write->integers[verified_] : std::get<Contribution>(request_.decoded.operation).commitment;
    if (!council_->pedersen().verify(commitment, x_, shares.openings[verified_])) return Finding::unsound;
  }
  return Finding::sound;
}

}  // namespace sherd::byzantine
