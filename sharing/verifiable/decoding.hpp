// Opens Shamir shares of degree f that have no commitment, when f of them may be false. It accepts only a polynomial on
// which 2f + 1 shares lie, since f + 1 of those are true. A majority among combinations of f + 1 would not do: liars
// who collude can win that.
#pragma once

#include "base/secrets.hpp"
#include "sharing/verifiable/vss.hpp"

namespace sherd::verifiable {

template <typename Secret>
struct Decoded {
  Secret secret;
  /// The x of each share that is not on the polynomial.
  std::vector<uint8_t> wrong;
};

/// It remembers weights, and which holders were last wrong, so that it seldom has to search. A search tries at
/// most (2f + 1 choose f + 1) polynomials: 462 at f = 5. It belongs to one thread.
class Decoder {
 public:
  explicit Decoder(unsigned faults);
  Decoder(Decoder&&) noexcept;
  Decoder& operator=(Decoder&&) noexcept;
  ~Decoder();

  // The x are distinct and nonzero, and at most 3f + 1. Nothing while too few agree.

  /// In GF(2^8). A share of another size than `size` is wrong.
  std::optional<Decoded<Plaintext>> bytes(size_t size, std::span<const From<ByteView>> shares);
  /// One that is not well formed is wrong.
  std::optional<Decoded<Element>> element(std::span<const From<Element>> shares);

 private:
  struct Memory;
  unsigned faults_;
  std::unique_ptr<Memory> memory_;
};

}  // namespace sherd::verifiable
