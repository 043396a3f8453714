// A candidate polynomial is the one through f + 1 of the shares, its basis. Whether another share lies on it depends
// only on the errors in the shares, so branching on that tells nothing of the secret.
#include "sharing/verifiable/decoding.hpp"

#include <algorithm>

#include "sharing/field.hpp"
#include "sharing/kernels/choice.hpp"
#include "sharing/verifiable/subsets.hpp"

namespace sherd::verifiable {
namespace {

/// Bit x stands for the holder at x.
using Holders = uint32_t;

template <typename T>
using ByX = std::array<T, limits::voters + 1>;

struct Xs {
  /// In rising order.
  void append(Holders holders) {
    for (; holders != 0; holders &= holders - 1) values[count++] = static_cast<uint8_t>(std::countr_zero(holders));
  }
  std::span<const uint8_t> view() const { return {values.data(), count}; }

  std::array<uint8_t, limits::voters> values{};
  size_t count = 0;
};

/// Works out its weights at each x when they are first wanted.
class Basis {
 public:
  Basis() = default;
  explicit Basis(Holders holders) : holders_(holders) { xs_.append(holders); }

  Holders holders() const { return holders_; }
  std::span<const uint8_t> xs() const { return xs_.view(); }

  const sharing::Weights& for_bytes(uint8_t x) {
    if (!bytes_[x]) bytes_[x] = sharing::Interpolation(xs()).weights_at(x);
    return *bytes_[x];
  }
  const std::vector<Element>& for_elements(uint8_t x) {
    if (elements_[x].empty()) elements_[x] = element_weights(xs(), x);
    return elements_[x];
  }

 private:
  Holders holders_ = 0;
  Xs xs_;
  ByX<std::optional<sharing::Weights>> bytes_;
  ByX<std::vector<Element>> elements_;
};

class ByteShares {
 public:
  explicit ByteShares(size_t size) : size_(size) {}

  bool take(uint8_t x, ByteView share) {
    shares_[x] = share.data();
    return share.size() == size_;
  }

  bool lies_on(Basis& basis, uint8_t x) {
    // In this field adding is subtracting, so the share as one more row gives its distance from the polynomial.
    Rows rows = rows_of(basis);
    sharing::Weights weights = basis.for_bytes(x);
    const size_t count = basis.xs().size();
    rows[count] = shares_[x];
    weights[count] = 1;
    uint8_t distance[4096];
    const auto measure = [&](size_t offset, size_t bytes) {
      kernel_.weighted_sum(rows.data(), weights.data(), count + 1, offset, bytes, distance);
      static constexpr uint8_t zeros[sizeof distance] = {};
      return std::memcmp(distance, zeros, bytes) == 0;
    };
    if (!std::ranges::all_of(telling_, [&](size_t offset) { return measure(offset, 1); })) return false;
    for (size_t offset = 0; offset < size_; offset += sizeof distance) {
      const size_t bytes = std::min(sizeof distance, size_ - offset);
      if (measure(offset, bytes)) continue;
      const uint8_t* first = std::find_if(distance, distance + bytes, [](uint8_t byte) { return byte != 0; });
      telling_.push_back(offset + static_cast<size_t>(first - distance));
      return false;
    }
    return true;
  }

  Plaintext secret(Basis& basis) const {
    Buffer secret(size_);
    if (size_ != 0)
      kernel_.weighted_sum(rows_of(basis).data(), basis.for_bytes(0).data(), basis.xs().size(), 0, size_,
                           secret.data());
    return {Bytes(std::move(secret))};
  }

 private:
  using Rows = std::array<const uint8_t*, limits::voters>;

  Rows rows_of(const Basis& basis) const {
    Rows rows{};
    std::ranges::transform(basis.xs(), rows.begin(), [&](uint8_t x) { return shares_[x]; });
    return rows;
  }

  const sharing::Kernel& kernel_ = sharing::fastest_kernel();
  size_t size_;
  ByX<const uint8_t*> shares_{};
  /// Offsets at which shares have disagreed. They are tried first, so that an error at the end of a long value does
  /// not cost a pass over it for each candidate. Each is independent of those before it, so there are fewer than n.
  std::vector<size_t> telling_;
};

class ElementShares {
 public:
  bool take(uint8_t x, Element share) {
    shares_[x] = share;
    return share.well_formed();
  }
  bool lies_on(Basis& basis, uint8_t x) const { return value_at(basis, x) == shares_[x]; }
  Element secret(Basis& basis) const { return value_at(basis, 0); }

 private:
  Element value_at(Basis& basis, uint8_t x) const {
    const std::vector<Element>& weights = basis.for_elements(x);
    Element sum;
    for (size_t index = 0; index < weights.size(); ++index) sum = sum + weights[index] * shares_[basis.xs()[index]];
    return sum;
  }

  ByX<Element> shares_{};
};

}  // namespace

struct Decoder::Memory {
  Basis& basis_of(Holders holders) {
    const auto known = std::ranges::find(bases, holders, &Basis::holders);
    return known != bases.end() ? *known : bases[replaced++ % bases.size()] = Basis(holders);
  }

  template <typename Secret, typename What>
  std::optional<Decoded<Secret>> decode(unsigned faults, std::span<const From<What>> given, auto shares) {
    Holders present = 0;
    Holders usable = 0;
    for (const auto& [x, share] : given) {
      SHERD_ASSERT(x >= 1 && x <= 3 * faults + 1 && (present >> x & 1) == 0);
      present |= 1U << x;
      if (shares.take(x, share)) usable |= 1U << x;
    }
    Xs order;
    order.append(usable & ~suspects);
    order.append(usable & suspects);
    if (order.count < 2 * faults + 1) return std::nullopt;
    const size_t to_spare = order.count - (2 * faults + 1);

    std::optional<Decoded<Secret>> decoded;
    // If no more than `to_spare` are wrong, f + 1 of the first f + 1 + `to_spare` are right.
    any_subset(faults + 1 + to_spare, faults + 1, [&](std::span<const uint8_t> indices) {
      Holders chosen = 0;
      for (const uint8_t index : indices) chosen |= 1U << order.values[index];
      Basis& basis = basis_of(chosen);
      Holders wrong = present & ~usable;
      size_t astray = 0;
      for (const uint8_t x : order.view()) {
        if ((chosen >> x & 1) != 0 || shares.lies_on(basis, x)) continue;
        if (++astray > to_spare) return false;
        wrong |= 1U << x;
      }
      // A liar stays a suspect when it tells the truth for a while, or it could force a search every other time.
      const bool too_many = static_cast<unsigned>(std::popcount(suspects | wrong)) > faults;
      if (wrong != 0) suspects = too_many ? wrong : suspects | wrong;
      Xs named;
      named.append(wrong);
      decoded = {shares.secret(basis), {named.view().begin(), named.view().end()}};
      return true;
    });
    return decoded;
  }

  /// The latest, of which the oldest is displaced.
  std::array<Basis, 16> bases;
  size_t replaced = 0;
  Holders suspects = 0;
};

Decoder::Decoder(unsigned faults) : faults_(faults), memory_(std::make_unique<Memory>()) {
  SHERD_ASSERT(3 * faults + 1 <= limits::voters);
}
Decoder::Decoder(Decoder&&) noexcept = default;
Decoder& Decoder::operator=(Decoder&&) noexcept = default;
Decoder::~Decoder() = default;

std::optional<Decoded<Plaintext>> Decoder::bytes(size_t size, std::span<const From<ByteView>> shares) {
  return memory_->decode<Plaintext>(faults_, shares, ByteShares(size));
}

std::optional<Decoded<Element>> Decoder::element(std::span<const From<Element>> shares) {
  return memory_->decode<Element>(faults_, shares, ElementShares());
}

}  // namespace sherd::verifiable
