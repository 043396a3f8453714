// Transactions in the clear, before they are dealt.
#pragma once

#include <functional>

#include "client/dealer/body.hpp"
#include "protocol/partition/docket.hpp"

namespace sherd::dealer {

struct Draft {
  std::vector<partition::Step> steps;
  /// Those of the steps, end to end.
  Buffer bodies;
  /// The steps' elements, or an evaluation's arguments.
  std::vector<Element> secrets;
  std::optional<Circuit> circuit;
  size_t transactions = 0;

  /// Of one holder's shares.
  size_t bytes() const;

  /// A step with no body.
  void add(const partition::Tag& tag, partition::Action action, partition::Version expected = partition::any_version);
  void add(const partition::Tag& tag, partition::Action action, const Contents& contents,
           partition::Version expected = partition::any_version);
  /// Does nothing if no step has been added since the last.
  void end_transaction();
  /// Neither is an evaluation.
  void append(const Draft& other);
};

/// Gets one result for each transaction of a draft, or none if they will never be known.
using Settle = std::function<void(std::span<const partition::Result>)>;

}  // namespace sherd::dealer
