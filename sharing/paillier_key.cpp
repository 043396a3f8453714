#include "sharing/paillier_key.hpp"

namespace sherd {
namespace {

/// So that the product of two has its top bit set.
constexpr uint8_t top_bits = 0xc0;
constexpr int sum_bits = 127;
constexpr LongSum bias = LongSum{3} << 99;

BigNumber secret(ByteView bytes = {}) {
  BigNumber number;
  if (!bytes.empty()) read_number(bytes, number);
  BN_set_flags(number.get(), BN_FLG_CONSTTIME);
  return number;
}

bool invert(const BigNumber& into, const BigNumber& number, const BigNumber& modulus, const BigScratch& scratch) {
  if (BN_mod_inverse(into.get(), number.get(), modulus.get(), scratch.get()) != nullptr) return true;
  // TLS on this thread would take the entry for an error of its own.
  ERR_clear_error();
  return false;
}

struct Residue {
  const BigNumber& value;
  const BigNumber& modulus;
};

/// Garner's formula. `inverse` is that of the second modulus, modulo the first.
BigNumber join(Residue first, Residue second, const BigNumber& inverse, const BigScratch& scratch) {
  const BigNumber step = secret();
  BigNumber whole = secret();
  require(BN_mod_sub(step.get(), first.value.get(), second.value.get(), first.modulus.get(), scratch.get()));
  require(BN_mod_mul(step.get(), step.get(), inverse.get(), first.modulus.get(), scratch.get()));
  require(BN_mul(whole.get(), step.get(), second.modulus.get(), scratch.get()));
  require(BN_add(whole.get(), whole.get(), second.value.get()));
  return whole;
}

/// What stands for an amount of 1.
BigNumber unit_of(const Mark& mark) {
  BigNumber unit = secret(mark);
  require(BN_lshift(unit.get(), unit.get(), 8 * sizeof mark));
  require(BN_add_word(unit.get(), 1));
  return unit;
}

}  // namespace

bool PaillierKey::is_size(size_t modulus_bits) {
  return modulus_bits >= 2048 && modulus_bits <= 8192 && modulus_bits % 128 == 0;
}

bool PaillierKey::try_prime(MutableBytes candidate) {
  candidate.front() |= 1;
  candidate.back() |= top_bits;
  const int verdict = BN_check_prime(secret(candidate).get(), BigScratch().get(), nullptr);
  SHERD_ASSERT(verdict >= 0);
  return verdict == 1;
}

std::shared_ptr<const PaillierKey> PaillierKey::from(ByteView primes) {
  if (!is_size(8 * primes.size())) return nullptr;
  const ByteView first = primes.first(primes.size() / 2);
  const ByteView second = primes.last(primes.size() / 2);
  for (const ByteView prime : {first, second}) {
    if (prime.front() % 2 == 0 || prime.back() < top_bits) return nullptr;
  }
  auto key = std::make_shared<PaillierKey>();
  const BigScratch scratch;
  Half& p = key->p_;
  Half& q = key->q_;
  p.prime = secret(first);
  q.prime = secret(second);
  if (!p.prepare(q, scratch) || !q.prepare(p, scratch) || !invert(key->inverse_, q.prime, p.prime, scratch) ||
      !invert(key->inverse_of_square_, q.square, p.square, scratch))
    return nullptr;
  require(BN_mul(key->modulus_.get(), p.prime.get(), q.prime.get(), scratch.get()));
  require(BN_sqr(key->square_.get(), key->modulus_.get(), scratch.get()));
  require(BN_MONT_CTX_set(key->montgomery_.get(), key->square_.get(), scratch.get()));
  key->public_ = write_number(key->modulus_, primes.size());
  return key;
}

bool PaillierKey::Half::prepare(const Half& other, const BigScratch& scratch) {
  square = secret();
  order = secret();
  require(BN_sqr(square.get(), prime.get(), scratch.get()));
  require(BN_sub(order.get(), prime.get(), BN_value_one()));
  require(BN_MONT_CTX_set(montgomery.get(), square.get(), scratch.get()));
  if (!invert(inverse, other.prime, prime, scratch)) return false;
  require(BN_sub(inverse.get(), prime.get(), inverse.get()));
  return true;
}

BigNumber PaillierKey::Half::power(const BigNumber& base, const BigNumber& exponent, const BigScratch& scratch) const {
  const BigNumber reduced = secret();
  BigNumber result = secret();
  require(BN_nnmod(reduced.get(), base.get(), square.get(), scratch.get()));
  require(BN_mod_exp_mont_consttime(result.get(), reduced.get(), exponent.get(), square.get(), scratch.get(),
                                    montgomery.get()));
  return result;
}

/// Section 7 of Paillier's paper.
std::optional<BigNumber> PaillierKey::Half::decrypt(const BigNumber& ciphertext, const BigScratch& scratch) const {
  const BigNumber raised = power(ciphertext, order, scratch);
  const BigNumber rest = secret();
  BigNumber plain = secret();
  require(BN_div(plain.get(), rest.get(), raised.get(), prime.get(), scratch.get()));
  if (BN_is_one(rest.get()) == 0) return std::nullopt;
  require(BN_mod_mul(plain.get(), plain.get(), inverse.get(), prime.get(), scratch.get()));
  return plain;
}

/// Modulo p^2 the n-th powers are just the p-th powers, so this is r^n for a uniform r, with exponents half as long.
PaillierKey::Blinder PaillierKey::make_blinder(ByteView seed) const {
  SHERD_ASSERT(seed.size() == seed_bytes());
  const BigScratch scratch;
  const BigNumber at_p = p_.power(secret(seed.first(public_.size())), p_.prime, scratch);
  const BigNumber at_q = q_.power(secret(seed.last(public_.size())), q_.prime, scratch);
  BigNumber whole = join({at_p, p_.square}, {at_q, q_.square}, inverse_of_square_, scratch);
  require(BN_to_montgomery(whole.get(), whole.get(), montgomery_.get(), scratch.get()));
  return {std::move(whole)};
}

/// With the bias added, every amount is positive and of one length, so neither a branch nor a size depends on it.
Bytes PaillierKey::encrypt(int64_t amount, const Mark& mark, Blinder blinder) const {
  const BigScratch scratch;
  const BigNumber unit = unit_of(mark);
  const auto in_units = [&](LongSum count) {
    BigNumber plain = secret({reinterpret_cast<const uint8_t*>(&count), sizeof count});
    require(BN_mul(plain.get(), plain.get(), unit.get(), scratch.get()));
    return plain;
  };
  // (n + 1)^m is 1 + m * n.
  const auto add = [&](const BigNumber& plain) {
    BIGNUM* const sum = blinder.number.get();
    require(BN_mul(plain.get(), plain.get(), modulus_.get(), scratch.get()));
    require(BN_add_word(plain.get(), 1));
    require(BN_to_montgomery(plain.get(), plain.get(), montgomery_.get(), scratch.get()));
    require(BN_mod_mul_montgomery(sum, sum, plain.get(), montgomery_.get(), scratch.get()));
  };
  add(in_units(bias + amount));
  const BigNumber correction = in_units(bias);
  require(BN_sub(correction.get(), modulus_.get(), correction.get()));
  add(correction);
  return write_number(blinder.number, 2 * public_.size());
}

std::optional<LongSum> PaillierKey::decrypt(ByteView ciphertext, const Mark& mark) const {
  if (ciphertext.size() != 2 * public_.size()) return std::nullopt;
  const BigScratch scratch;
  const BigNumber number;
  read_number(ciphertext, number);
  if (BN_cmp(number.get(), square_.get()) >= 0) return std::nullopt;
  require(BN_from_montgomery(number.get(), number.get(), montgomery_.get(), scratch.get()));
  const std::optional<BigNumber> at_p = p_.decrypt(number, scratch);
  const std::optional<BigNumber> at_q = q_.decrypt(number, scratch);
  if (!at_p || !at_q) return std::nullopt;
  const BigNumber plain = join({*at_p, p_.prime}, {*at_q, q_.prime}, inverse_, scratch);

  const BigNumber opposite = secret();
  require(BN_sub(opposite.get(), modulus_.get(), plain.get()));
  const bool is_negative = BN_cmp(opposite.get(), plain.get()) < 0;
  const BigNumber units = secret();
  const BigNumber rest = secret();
  require(BN_div(units.get(), rest.get(), (is_negative ? opposite : plain).get(), unit_of(mark).get(), scratch.get()));
  if (BN_is_zero(rest.get()) == 0 || BN_num_bits(units.get()) > sum_bits) return std::nullopt;
  LongSum magnitude = 0;
  require(BN_bn2lebinpad(units.get(), reinterpret_cast<uint8_t*>(&magnitude), sizeof magnitude));
  return is_negative ? -magnitude : magnitude;
}

}  // namespace sherd
