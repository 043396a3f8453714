#include "sharing/paillier.hpp"

#include <catch2/catch.hpp>

#include "sharing/paillier_key.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd {
namespace {

constexpr size_t modulus_bytes = 256;

const std::vector<uint8_t>& primes() {
  static const std::vector<uint8_t> found = [] {
    sim::SeededRandomness randomness(1);
    std::vector<uint8_t> both(modulus_bytes);
    for (const MutableBytes prime :
         {MutableBytes(both).first(both.size() / 2), MutableBytes(both).last(both.size() / 2)}) {
      do randomness.fill(prime);
      while (!PaillierKey::try_prime(prime));
    }
    return both;
  }();
  return found;
}

struct Keyed {
  Bytes random_bytes(size_t size) {
    Buffer bytes(size);
    randomness.fill(bytes.span());
    return Bytes(std::move(bytes));
  }
  Bytes encrypt(int64_t amount) {
    return key->encrypt(amount, mark, key->make_blinder(random_bytes(key->seed_bytes()).view()));
  }
  bool holds(const Bytes& ciphertext, LongSum sum) const { return key->decrypt(ciphertext.view(), mark) == sum; }
  bool refuses(ByteView ciphertext) const { return !key->decrypt(ciphertext, mark); }

  sim::SeededRandomness randomness{2};
  std::shared_ptr<const PaillierKey> key = PaillierKey::from(primes());
  std::unique_ptr<PaillierModulus> node = PaillierModulus::from(key->modulus().view());
  Mark mark = randomness.draw<Mark>();
};

TEST_CASE_METHOD(Keyed, "a node adds and negates amounts that it cannot read") {
  Bytes total = encrypt(0);
  LongSum sum = 0;
  for (const int64_t amount :
       {INT64_MAX, INT64_MAX, int64_t{1}, int64_t{-1}, INT64_MIN, INT64_MIN, INT64_MIN, randomness.draw<int64_t>()}) {
    const Bytes ciphertext = encrypt(amount);
    CAPTURE(amount);
    CHECK(holds(ciphertext, amount));
    CHECK(ciphertext != encrypt(amount));
    total = node->add(total.view(), ciphertext.view()).value();
    CHECK(holds(total, sum += amount));
    CHECK(holds(node->negate(total.view()).value(), -sum));
  }
}

TEST_CASE_METHOD(Keyed, "a Paillier ciphertext opens by the paper's plain formula too") {
  const BigScratch scratch;
  const BigNumber n, square, totient, factor, number;
  read_number(key->modulus().view(), n);
  require(BN_sqr(square.get(), n.get(), scratch.get()));
  require(BN_one(totient.get()));
  for (const size_t start : {size_t{0}, modulus_bytes / 2}) {
    read_number(ByteView(primes()).subspan(start, modulus_bytes / 2), factor);
    require(BN_sub_word(factor.get(), 1));
    require(BN_mul(totient.get(), totient.get(), factor.get(), scratch.get()));
  }
  const auto divide = [&](const BigNumber& divisor, const BigNumber& modulus) {
    REQUIRE(BN_mod_inverse(factor.get(), divisor.get(), modulus.get(), scratch.get()) != nullptr);
    require(BN_mod_mul(number.get(), number.get(), factor.get(), modulus.get(), scratch.get()));
  };
  const BigNumber radix;
  require(BN_set_bit(radix.get(), 16 * modulus_bytes));
  mark = {3};
  read_number(encrypt(5).view(), number);
  divide(radix, square);
  require(BN_mod_exp(number.get(), number.get(), totient.get(), square.get(), scratch.get()));
  require(BN_div(number.get(), nullptr, number.get(), n.get(), scratch.get()));
  divide(totient, n);
  CHECK(to_hex(write_number(number, 17).view()) == "05" + std::string(30, '0') + "0f");
}

TEST_CASE_METHOD(Keyed, "what is not a counter's own sum does not decrypt") {
  const Bytes genuine = encrypt(7);
  for (int count = 0; count < 20; ++count) {
    std::vector<uint8_t> changed(genuine.data(), genuine.data() + genuine.size());
    changed[randomness.below(changed.size())] ^= static_cast<uint8_t>(1U << randomness.below(8));
    CHECK(refuses(changed));
  }
  CHECK(refuses({}));
  CHECK(refuses(genuine.view().subspan(1)));
  for (const char filling : {'\0', '\xff'}) CHECK(refuses(bytes_of(std::string(genuine.size(), filling))));

  // With no mark it is an ordinary encryption, such as anybody can make.
  const Mark own = mark;
  for (const Mark& other : {randomness.draw<Mark>(), Mark{}}) {
    mark = other;
    const Bytes foreign = encrypt(1);
    mark = own;
    CHECK(refuses(foreign.view()));
    CHECK(refuses(node->add(genuine.view(), foreign.view()).value().view()));
  }
}

TEST_CASE("a Paillier key has at least 2,048 bits, and two different factors") {
  CHECK(PaillierKey::from(primes())->modulus().size() == modulus_bytes);
  for (const size_t bits : {0, 1024, 1920, 2049, 8320}) CHECK_FALSE(PaillierKey::is_size(bits));
  CHECK(PaillierKey::from(ByteView(primes()).first(modulus_bytes / 2)) == nullptr);
  std::vector<uint8_t> wrong = primes();
  wrong[0] ^= 1;
  CHECK(PaillierKey::from(wrong) == nullptr);
  std::copy(wrong.begin() + modulus_bytes / 2, wrong.end(), wrong.begin());
  CHECK(PaillierKey::from(wrong) == nullptr);
}

}  // namespace
}  // namespace sherd
