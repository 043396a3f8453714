#include "tests/sim/toy_suite.hpp"

#include <xxhash.h>

#include <algorithm>

namespace sherd::sim {
namespace {

using namespace verifiable;
using Number = std::array<uint8_t, 32>;

constexpr unsigned bits = 61;
constexpr uint64_t prime = (uint64_t{1} << bits) - 1;

uint64_t value_of(const Number& number) {
  const auto value = load<uint64_t>(number.data());
  SHERD_ASSERT(value < prime);
  return value;
}

Number number_of(uint64_t value) {
  Number number{};
  store(number.data(), value % prime);
  return number;
}

bool is_reduced(const Number& number) { return number == number_of(load<uint64_t>(number.data())); }

uint64_t product(uint64_t left, uint64_t right) {
  const Wide whole = Wide{left} * right;
  return (static_cast<uint64_t>(whole & prime) + static_cast<uint64_t>(whole >> bits)) % prime;
}

class ToyField final : public Field {
 public:
  bool well_formed(const Exponent& exponent) const override { return is_reduced(exponent); }
  Exponent of(int64_t integer) const override {
    constexpr auto modulus = static_cast<int64_t>(prime);
    return number_of(static_cast<uint64_t>(integer % modulus + modulus));
  }
  Exponent from_random(std::span<const uint8_t, 64> bytes) const override {
    return number_of(load<uint64_t>(bytes.data()));
  }
  Exponent add(const Exponent& left, const Exponent& right) const override {
    return number_of(value_of(left) + value_of(right));
  }
  Exponent subtract(const Exponent& left, const Exponent& right) const override {
    return number_of(value_of(left) + prime - value_of(right));
  }
  Exponent multiply(const Exponent& left, const Exponent& right) const override {
    return number_of(product(value_of(left), value_of(right)));
  }
  Exponent invert(const Exponent& exponent) const override {
    uint64_t square = value_of(exponent);
    SHERD_ASSERT(square != 0);
    uint64_t power = 1;
    for (uint64_t rest = prime - 2; rest != 0; rest >>= 1, square = product(square, square)) {
      if ((rest & 1) != 0) power = product(power, square);
    }
    return number_of(power);
  }
};

class ToyGroup final : public Group {
 public:
  const Field& field() const override { return field_; }
  bool well_formed(const Point& point) const override { return is_reduced(point); }
  Point base_times(const Exponent& exponent) const override { return times(number_of(0x5eed'ba5e), exponent); }
  Point times(const Point& point, const Exponent& exponent) const override { return field_.multiply(point, exponent); }
  Point add(const Point& left, const Point& right) const override { return field_.add(left, right); }
  Point from_random(std::span<const uint8_t, 64> bytes) const override { return field_.from_random(bytes); }

 private:
  ToyField field_;
};

class ToySignatures final : public Signatures {
 public:
  SigningKey key_from(std::span<const uint8_t, 32> seed) const override {
    SigningKey key{};
    std::ranges::copy(seed, key.begin());
    std::ranges::copy(digest_of("toy key", seed), key.begin() + seed.size());
    return key;
  }
  Signature sign(const SigningKey& key, const Digest& digest) const override { return mark(public_half(key), digest); }
  bool verify(const PublicKey& key, const Digest& digest, const Signature& signature) const override {
    return signature == mark(key, digest);
  }

 private:
  static Signature mark(const PublicKey& key, const Digest& digest) {
    Signature signature{};
    store(signature.data(), XXH3_64bits_withSeed(digest.data(), digest.size(), load<uint64_t>(key.data())));
    return signature;
  }
};

}  // namespace

byzantine::Suite toy_suite() {
  static const ToyGroup group;
  static const ToySignatures signatures;
  return {&group, &signatures};
}

}  // namespace sherd::sim
