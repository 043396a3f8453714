#include "sharing/split.hpp"

#include <bitset>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd {
namespace {

void check_shape(const SplitShape& shape) {
  if (shape.scheme != Scheme::shamir && shape.scheme != Scheme::ssms) {
    throw Error("there is no sharing scheme {}; use shamir (1) or ssms (2)", static_cast<unsigned>(shape.scheme));
  }
  if (shape.threshold < 1 || shape.threshold > limits::voters) {
    throw Error("the threshold is {}; it must be from 1 to {}", shape.threshold, limits::voters);
  }
}

void check_holder(uint8_t x) {
  if (x == 0) throw Error("no share has x = 0, where the secret lies; holders have x from 1 to 255");
}

std::shared_ptr<const Dealing> recover(const SplitShape& shape, std::span<const HeldShare> shares) {
  check_shape(shape);
  if (shares.size() < shape.threshold) {
    throw Error("too few shares: {} given, and the threshold is {}", shares.size(), shape.threshold);
  }
  // Past this a share's size could wrap around.
  if (shape.secret_bytes > PTRDIFF_MAX) throw Error("no secret can have {} bytes", shape.secret_bytes);
  const size_t share_bytes = share_size(shape.scheme, shape.threshold, shape.secret_bytes);
  std::bitset<256> seen;
  for (const auto& [x, share] : shares) {
    check_holder(x);
    if (seen[x]) throw Error("two shares have x = {}; give each holder's share once", x);
    seen[x] = true;
    if (share.bytes.size() != share_bytes) {
      throw Error("the share at x = {} has {} bytes, not {}; it is damaged or from another split", x,
                  share.bytes.size(), share_bytes);
    }
  }
  return Dealing::from_shares(shape.scheme, shape.threshold, shape.secret_bytes, shares);
}

}  // namespace

Split split(const Plaintext& secret, unsigned threshold, unsigned holders, Scheme scheme, CoefficientSource source) {
  Split result{{scheme, threshold, secret.bytes.size()}, {}};
  check_shape(result.shape);
  if (holders < threshold || holders > limits::voters) {
    throw Error("there are {} holders; at threshold {} there must be from {} to {}", holders, threshold, threshold,
                limits::voters);
  }
  SystemRandomness randomness;
  const auto dealing = Dealing::fresh(scheme, threshold, secret, source, randomness);
  std::array<Buffer, limits::voters> buffers;
  std::array<ShareTarget, limits::voters> targets;
  for (unsigned index = 0; index < holders; ++index) {
    targets[index] = {static_cast<uint8_t>(index + 1), buffers[index].extend(dealing->share_bytes())};
  }
  dealing->write(0, dealing->share_bytes(), std::span(targets).first(holders));
  result.shares.reserve(holders);
  for (unsigned index = 0; index < holders; ++index) {
    result.shares.push_back({targets[index].x, {Bytes(std::move(buffers[index]))}});
  }
  return result;
}

Plaintext combine(const SplitShape& shape, std::span<const HeldShare> shares) {
  return recover(shape, shares)->secret();
}

Share regenerate(const SplitShape& shape, std::span<const HeldShare> shares, uint8_t x) {
  check_holder(x);
  return recover(shape, shares)->share_for(x);
}

}  // namespace sherd
