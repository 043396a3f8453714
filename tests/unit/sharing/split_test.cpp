#include "sharing/split.hpp"

#include <catch2/catch.hpp>

extern "C" {
#include <libgfshare.h>
}

#include "base/limits.hpp"
#include "tests/unit/sharing/samples.hpp"

namespace sherd {
namespace {

using Catch::Contains;
using GfshareContext = std::unique_ptr<gfshare_ctx, decltype(&gfshare_ctx_free)>;

std::vector<uint8_t> copy_of(const Bytes& bytes) { return {bytes.data(), bytes.data() + bytes.size()}; }

TEST_CASE("libgfshare and Sherd combine each other's shares") {
  gfshare_fill_rand = [](unsigned char* out, unsigned count) { SystemRandomness().fill({out, count}); };
  sim::SeededRandomness randomness(1);
  constexpr unsigned size = 777;
  for (uint8_t threshold = 1; threshold <= uint8_t{limits::voters}; ++threshold) {
    CAPTURE(int{threshold});
    const Plaintext secret = random_secret(randomness, size);
    std::vector<uint8_t> holders = random_holders(randomness, threshold, threshold % 2 == 0 ? limits::voters : 255);

    for (const auto source : {CoefficientSource::aes_ctr, CoefficientSource::system}) {
      const auto dealing = Dealing::fresh(Scheme::shamir, threshold, secret, source, randomness);
      const GfshareContext decoder(gfshare_ctx_init_dec(holders.data(), threshold, size), gfshare_ctx_free);
      for (uint8_t index = 0; index < threshold; ++index) {
        gfshare_ctx_dec_giveshare(decoder.get(), index, copy_of(dealing->share_for(holders[index]).bytes).data());
      }
      std::vector<uint8_t> combined(size);
      gfshare_ctx_dec_extract(decoder.get(), combined.data());
      REQUIRE(combined == copy_of(secret.bytes));
    }

    holders = random_holders(randomness, threshold + 1);
    const GfshareContext encoder(gfshare_ctx_init_enc(holders.data(), threshold + 1, threshold, size),
                                 gfshare_ctx_free);
    gfshare_ctx_enc_setsecret(encoder.get(), copy_of(secret.bytes).data());
    std::vector<HeldShare> shares;
    for (uint8_t index = 0; index <= threshold; ++index) {
      Buffer share(size);
      gfshare_ctx_enc_getshare(encoder.get(), index, share.data());
      shares.push_back({holders[index], {Bytes(std::move(share))}});
    }
    const SplitShape shape{Scheme::shamir, threshold, size};
    const auto enough = std::span(shares).first(threshold);
    REQUIRE(combine(shape, enough).bytes == secret.bytes);
    REQUIRE(regenerate(shape, enough, shares.back().x).bytes == shares.back().share.bytes);
  }
}

TEST_CASE("a split combines from its last shares, which also regenerate the first") {
  const auto scheme = GENERATE(Scheme::shamir, Scheme::ssms);
  const auto text = GENERATE("", "attack at dawn");
  const Plaintext secret{Bytes::copy_of(bytes_of(text))};
  const auto [shape, shares] = split(secret, 3, 5, scheme);
  REQUIRE(shares.size() == 5);
  CHECK(combine(shape, shares).bytes == secret.bytes);
  CHECK(combine(shape, std::span(shares).last(3)).bytes == secret.bytes);
  CHECK(regenerate(shape, std::span(shares).last(3), 1).bytes == shares[0].share.bytes);
}

TEST_CASE("bad arguments are refused with the cause") {
  const Plaintext secret{Bytes::copy_of(bytes_of("attack at dawn"))};
  CHECK_THROWS_WITH(split(secret, 0, 5), Contains("threshold is 0"));
  CHECK_THROWS_WITH(split(secret, 17, 17), Contains("from 1 to 16"));
  CHECK_THROWS_WITH(split(secret, 3, 2), Contains("from 3 to 16"));
  CHECK_THROWS_WITH(split(secret, 3, 17), Contains("17 holders"));
  CHECK_THROWS_WITH(split(secret, 2, 3, Scheme{9}), Contains("no sharing scheme 9"));

  const Split good = split(secret, 2, 3);
  const HeldShare& first = good.shares[0];
  const auto with_second = [&](const HeldShare& second) { return combine(good.shape, std::array{first, second}); };
  CHECK_THROWS_WITH(combine(good.shape, std::array{first}), Contains("too few shares"));
  CHECK_THROWS_WITH(combine({Scheme::ssms, 1, SIZE_MAX}, good.shares), Contains("no secret can have"));
  CHECK_THROWS_WITH(with_second(first), Contains("two shares have x = 1"));
  CHECK_THROWS_WITH(with_second({0, first.share}), Contains("x = 0"));
  CHECK_THROWS_WITH(with_second({2, {first.share.bytes.slice(0, 5)}}), Contains("5 bytes, not 14"));
  CHECK_THROWS_WITH(regenerate(good.shape, good.shares, 0), Contains("x = 0"));
}

}  // namespace
}  // namespace sherd
