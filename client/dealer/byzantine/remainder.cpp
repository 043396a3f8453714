#include "client/dealer/byzantine/remainder.hpp"

#include <algorithm>

#include "client/dealer/no_room.hpp"

namespace sherd::dealer {

using namespace byzantine;

Remainder::Remainder(std::span<const Step> steps) {
  for (auto first = steps.begin(); first != steps.end();) {
    const auto end = std::ranges::find_if(first, steps.end(), &Step::ends_transaction) + 1;
    kept_.push_back(std::ranges::none_of(first, end, &Step::has_body));
    if (kept_.back()) {
      steps_.insert(steps_.end(), first, end);
      ++transactions_;
    }
    first = end;
  }
}

Parcel Remainder::parcel() const { return {empty() ? Operation(Read{}) : Write{steps_}}; }

std::vector<Result> Remainder::results_of(const Verdict& verdict) const {
  if (verdict.purpose != Purpose::read && verdict.results.size() == kept_.size()) return verdict.results;
  std::vector<Result> results;
  results.reserve(kept_.size());
  auto next = verdict.results.begin();
  for (const bool kept : kept_) results.push_back(kept ? *next++ : disks_are_full);
  return results;
}

}  // namespace sherd::dealer
