// Adds and subtracts terms of integers, with this node's shares of them. One share that is lacking spoils the sum's.
#pragma once

#include "protocol/byzantine/holdings.hpp"

namespace sherd::byzantine {

enum class Sign : bool { plus, minus };

struct BareSum {
  bool any = false;
  std::optional<Element> share = Element{};

  void take(const std::optional<Element>& term, Sign sign = Sign::plus) {
    any = true;
    share = !share || !term ? std::nullopt : std::optional(sign == Sign::plus ? *share + *term : *share - *term);
  }
};

class CommittedSum {
 public:
  explicit CommittedSum(const verifiable::Vss& vss) : vss_(&vss) {}

  void take(const Sharing& term) {
    take(term.transcript.commitment, term.share ? std::optional(term.share->opening) : std::nullopt, Sign::plus);
  }
  void take(const Commitment& term, const std::optional<Opening>& opening, Sign sign) {
    const auto combine = [&](const auto& left, const auto& right) {
      return sign == Sign::plus ? vss_->add(left, right) : vss_->subtract(left, right);
    };
    commitment =
        !commitment && sign == Sign::plus ? term : combine(commitment ? *commitment : vss_->subtract(term, term), term);
    share = share && opening ? std::optional(combine(*share, *opening)) : std::nullopt;
  }

  /// Nothing until it has a term.
  std::optional<Commitment> commitment;
  std::optional<Opening> share = Opening{};

 private:
  const verifiable::Vss* vss_;
};

}  // namespace sherd::byzantine
