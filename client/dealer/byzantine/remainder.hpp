// What full disks still take of a draft: its transactions that have no shares, such as erasures.
#pragma once

#include "client/dealer/byzantine/parcel.hpp"
#include "protocol/byzantine/dealer_messages.hpp"

namespace sherd::dealer {

class Remainder {
 public:
  explicit Remainder(std::span<const partition::Step> steps);

  bool empty() const { return steps_.empty(); }
  bool is_whole() const { return transactions_ == kept_.size(); }
  /// If it is empty, a Read of nothing. So unless it is whole, its verdict never has the shape of the draft's own.
  Parcel parcel() const;
  /// How many results that has.
  size_t results() const { return std::max<size_t>(transactions_, 1); }
  /// One for each transaction of the draft, given the verdict on either the draft or the parcel.
  std::vector<partition::Result> results_of(const byzantine::Verdict& verdict) const;

 private:
  std::vector<partition::Step> steps_;
  size_t transactions_ = 0;
  /// For each transaction of the draft.
  std::vector<bool> kept_;
};

}  // namespace sherd::dealer
