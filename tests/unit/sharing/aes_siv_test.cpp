#include "sharing/aes_siv.hpp"

#include <openssl/evp.h>

#include <catch2/catch.hpp>

#include "tests/sim/seeded_randomness.hpp"

namespace sherd {
namespace {

Bytes sealed_by_openssl(const AesSiv::Key& key, ByteView message) {
  const std::unique_ptr<EVP_CIPHER, decltype(&EVP_CIPHER_free)> cipher(
      EVP_CIPHER_fetch(nullptr, "AES-256-SIV", nullptr), EVP_CIPHER_free);
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> context(EVP_CIPHER_CTX_new(),
                                                                                EVP_CIPHER_CTX_free);
  Buffer sealed(AesSiv::overhead + message.size());
  uint8_t* const text = sealed.data() + AesSiv::overhead;
  int written = 0;
  REQUIRE(EVP_EncryptInit_ex2(context.get(), cipher.get(), key.data(), nullptr, nullptr) == 1);
  REQUIRE(EVP_EncryptUpdate(context.get(), text, &written, message.data(), static_cast<int>(message.size())) == 1);
  REQUIRE(EVP_EncryptFinal_ex(context.get(), text + written, &written) == 1);
  REQUIRE(EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_AEAD_GET_TAG, AesSiv::overhead, sealed.data()) == 1);
  return Bytes(std::move(sealed));
}

std::string random_text(size_t size, Randomness& randomness) {
  Buffer bytes(size);
  randomness.fill(bytes.span());
  return std::string(text_of(bytes.view()));
}

TEST_CASE("AES-SIV gives what OpenSSL's does, at every length and on every kernel") {
  const std::vector<const sharing::Kernel*> kernels = sharing::runnable_kernels();
  const sharing::Kernel* kernel = GENERATE_COPY(from_range(kernels));
  sim::SeededRandomness randomness(1);
  for (size_t size = 1; size < 5000; size += size < 100 ? 1 : 61) {
    const auto key = randomness.draw<AesSiv::Key>();
    const std::string message = random_text(size, randomness);
    const Bytes wanted = sealed_by_openssl(key, bytes_of(message));
    AesSiv siv(key, *kernel);
    CAPTURE(kernel->name, size);
    CHECK(siv.seal(bytes_of(message)) == wanted);
    CHECK(to_hex(siv.iv_of(bytes_of(message))) == to_hex(wanted.view().first(AesSiv::overhead)));
  }
}

TEST_CASE("AES-SIV opens many messages at once, and none if one is not its own") {
  sim::SeededRandomness randomness(2);
  AesSiv siv(randomness.draw<AesSiv::Key>());
  std::vector<Bytes> sealed;
  std::string all;
  for (size_t index = 0; index < 40; ++index) {
    const std::string message = random_text(index % 7 == 0 ? index * index : randomness.below(40), randomness);
    sealed.push_back(siv.seal(bytes_of(message)));
    all += message;
  }
  Buffer opened;
  REQUIRE(siv.open(sealed, opened));
  CHECK(text_of(opened.view()) == all);
  CHECK_FALSE(AesSiv(randomness.draw<AesSiv::Key>()).open(sealed, opened));

  for (Bytes& victim : sealed) {
    const Bytes whole = victim;
    std::vector<uint8_t> changed(whole.data(), whole.data() + whole.size());
    changed[randomness.below(changed.size())] ^= static_cast<uint8_t>(1U << randomness.below(8));
    for (const Bytes& wrong : {Bytes::copy_of(changed), whole.slice(0, whole.size() - 1), Bytes()}) {
      victim = wrong;
      CHECK_FALSE(siv.open(sealed, opened));
    }
    victim = whole;
  }
}

}  // namespace
}  // namespace sherd
