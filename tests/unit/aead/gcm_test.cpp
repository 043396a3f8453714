#include "link/aead/gcm.hpp"

#include <catch2/catch.hpp>

#include <optional>
#include <thread>
#include <vector>

#include "tests/sim/seeded_randomness.hpp"

namespace sherd {
namespace {

using Octets = std::vector<uint8_t>;

struct Datagram {
  Aead::Nonce nonce{};
  Octets associated;
  Octets text;
  std::array<uint8_t, Aead::tag_bytes> tag{};

  bool operator==(const Datagram&) const = default;
};

Datagram sealed(Aead& aead, Datagram datagram) {
  aead.seal(datagram.nonce, datagram.associated, datagram.text, datagram.tag.data());
  return datagram;
}

std::optional<Octets> opened(Aead& aead, Datagram datagram) {
  if (!aead.open(datagram.nonce, datagram.associated, datagram.text, datagram.tag.data())) return std::nullopt;
  return datagram.text;
}

Datagram random_datagram(Randomness& randomness, size_t associated_bytes, size_t text_bytes) {
  Datagram datagram{randomness.draw<Aead::Nonce>(), Octets(associated_bytes), Octets(text_bytes)};
  randomness.fill(datagram.associated);
  randomness.fill(datagram.text);
  return datagram;
}

Octets hex(std::string_view text) {
  Octets bytes(text.size() / 2);
  REQUIRE(from_hex(text, bytes));
  return bytes;
}

TEST_CASE("both libraries match test cases 13 and 16 of McGrew and Viega's GCM specification") {
  const auto source = GENERATE(&make_aead_source, &make_openssl_aead_source)();
  CHECK(to_hex(sealed(*source->make({}), {}).tag) == "530f8afbc74536b9a963b4f1c4cb738b");

  Aead::Key key{};
  REQUIRE(from_hex("feffe9928665731c6d6a8f9467308308feffe9928665731c6d6a8f9467308308", key));
  Datagram plain;
  REQUIRE(from_hex("cafebabefacedbaddecaf888", plain.nonce));
  plain.associated = hex("feedfacedeadbeeffeedfacedeadbeefabaddad2");
  plain.text =
      hex("d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72"
          "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39");
  const auto aead = source->make(key);
  const Datagram datagram = sealed(*aead, plain);
  CHECK(to_hex(datagram.text) ==
        "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa"
        "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662");
  CHECK(to_hex(datagram.tag) == "76fc6ece0f4e1768cddf8853bb2d551b");
  CHECK(opened(*aead, datagram) == plain.text);
}

TEST_CASE("the libraries seal alike and open each other's datagrams, at any length") {
  sim::SeededRandomness randomness(1);
  const auto key = randomness.draw<Aead::Key>();
  const auto preferred_source = make_aead_source();
  const auto openssl_source = make_openssl_aead_source();
  const auto preferred = preferred_source->make(key);
  const auto openssl = openssl_source->make(key);
  for (size_t size = 0; size <= 9000; size += 1 + size / 300 * 7) {
    CAPTURE(size);
    const Datagram plain = random_datagram(randomness, size % 67, size);
    const Datagram datagram = sealed(*preferred, plain);
    REQUIRE(datagram == sealed(*openssl, plain));
    REQUIRE(opened(*preferred, datagram) == plain.text);
    REQUIRE(opened(*openssl, datagram) == plain.text);
  }
}

TEST_CASE("any changed bit, a cut or another key fails to open, and the next datagram still does") {
  const auto source = GENERATE(&make_aead_source, &make_openssl_aead_source)();
  sim::SeededRandomness randomness(2);
  const auto aead = source->make(randomness.draw<Aead::Key>());
  const Datagram plain = random_datagram(randomness, 24, 50);
  Datagram datagram = sealed(*aead, plain);
  for (const MutableBytes part :
       std::array<MutableBytes, 4>{datagram.nonce, datagram.associated, datagram.text, datagram.tag}) {
    for (size_t bit = 0; bit < 8 * part.size(); ++bit) {
      part[bit / 8] ^= 1 << bit % 8;
      REQUIRE_FALSE(opened(*aead, datagram));
      part[bit / 8] ^= 1 << bit % 8;
    }
    REQUIRE(opened(*aead, datagram) == plain.text);
  }
  CHECK_FALSE(opened(*source->make(randomness.draw<Aead::Key>()), datagram));
  datagram.text.pop_back();
  CHECK_FALSE(opened(*aead, datagram));
}

TEST_CASE("a source made on one thread serves others") {
  const auto source = GENERATE(&make_aead_source, &make_openssl_aead_source)();
  sim::SeededRandomness randomness(3);
  const auto key = randomness.draw<Aead::Key>();
  const Datagram plain = random_datagram(randomness, 24, 1408);
  const Datagram expected = sealed(*source->make(key), plain);
  constexpr int rounds = 2000;
  std::array<int, 2> matches{};
  std::vector<std::jthread> threads;
  threads.reserve(matches.size());
  for (int& count : matches) {
    threads.emplace_back([&] {
      const auto aead = source->make(key);
      for (int round = 0; round < rounds; ++round) count += sealed(*aead, plain) == expected ? 1 : 0;
    });
  }
  threads.clear();
  CHECK(matches == std::array{rounds, rounds});
}

}  // namespace
}  // namespace sherd
