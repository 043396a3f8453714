// Adds the integers that elements stand for. The field's own addition wraps around at 2^126.
#pragma once

#include "sharing/prime_field.hpp"

namespace sherd::dealer {

class ExactSum {
 public:
  explicit ExactSum(Element first = {}) : rest_(first) {}

  ExactSum& add(Element term) {
    const Element sum = rest_ + term;
    if (rest_.sign() == term.sign() && sum.sign() != term.sign()) laps_ += term.sign();
    rest_ = sum;
    return *this;
  }

  /// Nothing if it is 2^126 or more in magnitude.
  std::optional<Element> value() const { return laps_ == 0 ? std::optional(rest_) : std::nullopt; }

  /// The element that is nearest to it.
  Element nearest() const {
    const Element greatest = Element::reduced(Element::prime / 2);
    return value().value_or(laps_ > 0 ? greatest : Element{} - greatest);
  }

 private:
  /// The sum is this, and so many times the prime.
  Element rest_;
  int64_t laps_ = 0;
};

}  // namespace sherd::dealer
