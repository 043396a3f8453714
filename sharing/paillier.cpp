#include "sharing/paillier.hpp"

#include "sharing/big_number.hpp"

namespace sherd {
namespace {

constexpr size_t word_bytes = 8;
constexpr size_t longest_modulus = 1024;

class Modulus final : public PaillierModulus {
 public:
  explicit Modulus(ByteView modulus) : size_(2 * modulus.size()) {
    read_number(modulus, left_);
    require(BN_sqr(square_.get(), left_.get(), scratch_.get()));
    require(BN_MONT_CTX_set(montgomery_.get(), square_.get(), scratch_.get()));
    limit_ = write_number(square_, size_);
  }

  bool well_formed(ByteView ciphertext) const override {
    return ciphertext.size() == size_ && std::lexicographical_compare(ciphertext.rbegin(), ciphertext.rend(),
                                                                      limit_.view().rbegin(), limit_.view().rend());
  }

  std::optional<Bytes> add(ByteView left, ByteView right) override {
    if (!well_formed(left) || !well_formed(right)) return std::nullopt;
    read_number(left, left_);
    read_number(right, right_);
    require(BN_mod_mul_montgomery(left_.get(), left_.get(), right_.get(), montgomery_.get(), scratch_.get()));
    return write_number(left_, size_);
  }

  std::optional<Bytes> negate(ByteView ciphertext) override {
    if (!well_formed(ciphertext)) return std::nullopt;
    read_number(ciphertext, left_);
    require(BN_from_montgomery(left_.get(), left_.get(), montgomery_.get(), scratch_.get()));
    if (BN_mod_inverse(right_.get(), left_.get(), square_.get(), scratch_.get()) == nullptr) {
      // TLS on this thread would take the entry for an error of its own.
      ERR_clear_error();
      return std::nullopt;
    }
    require(BN_to_montgomery(right_.get(), right_.get(), montgomery_.get(), scratch_.get()));
    return write_number(right_, size_);
  }

 private:
  size_t size_;
  Bytes limit_;
  BigNumber square_;
  BigNumber left_;
  BigNumber right_;
  BigScratch scratch_;
  Montgomery montgomery_;
};

}  // namespace

std::unique_ptr<PaillierModulus> PaillierModulus::from(ByteView modulus) {
  if (modulus.empty() || modulus.size() > longest_modulus || modulus.size() % word_bytes != 0 ||
      modulus.front() % 2 == 0 || modulus.back() < 0x80)
    return nullptr;
  return std::make_unique<Modulus>(modulus);
}

}  // namespace sherd
