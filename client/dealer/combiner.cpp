#include "client/dealer/combiner.hpp"

#include <algorithm>

#include "sharing/linear.hpp"

namespace sherd::dealer {

Plaintext Combiner::bytes(std::span<const uint8_t> xs, std::span<const ByteView> shares) {
  if (!std::ranges::equal(xs, byte_xs_)) {
    byte_xs_.assign(xs.begin(), xs.end());
    byte_weights_ = sharing::Interpolation(xs).weights_at(0);
  }
  Buffer secret(shares[0].size());
  std::ranges::fill(secret.span(), uint8_t{0});
  for (size_t index = 0; index < xs.size(); ++index) {
    sharing::add_scaled(secret.span(), shares[index], byte_weights_[index]);
  }
  return {Bytes(std::move(secret))};
}

Element Combiner::element(std::span<const uint8_t> xs, std::span<const Element> shares) {
  if (!std::ranges::equal(xs, element_xs_)) {
    element_xs_.assign(xs.begin(), xs.end());
    element_weights_ = element_weights(xs, 0);
  }
  Element secret;
  for (size_t index = 0; index < xs.size(); ++index) secret = secret + shares[index] * element_weights_[index];
  return secret;
}

}  // namespace sherd::dealer
