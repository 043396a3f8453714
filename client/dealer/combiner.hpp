// Turns t shares into their secret. Most come from the same holders as the ones before, so it keeps their weights.
#pragma once

#include "base/secrets.hpp"
#include "sharing/field.hpp"
#include "sharing/prime_field.hpp"

namespace sherd::dealer {

class Combiner {
 public:
  /// `xs` are distinct, one for each share. The shares are of one size.
  Plaintext bytes(std::span<const uint8_t> xs, std::span<const ByteView> shares);
  Element element(std::span<const uint8_t> xs, std::span<const Element> shares);

 private:
  std::vector<uint8_t> byte_xs_;
  sharing::Weights byte_weights_{};
  std::vector<uint8_t> element_xs_;
  std::vector<Element> element_weights_;
};

}  // namespace sherd::dealer
