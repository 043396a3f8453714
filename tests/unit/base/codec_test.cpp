#include "base/codec.hpp"

#include <catch2/catch.hpp>

#include "base/address.hpp"

namespace sherd {
namespace {

struct Sample {
  uint16_t number = 0;
  bool flag = false;
  std::vector<std::string> words;
  std::variant<uint8_t, Bytes> choice;
  std::optional<uint32_t> maybe;

  bool operator==(const Sample&) const = default;
  static auto fields(auto& self) { return std::tie(self.number, self.flag, self.words, self.choice, self.maybe); }
};

Sample sample() { return {0x0102, true, {"ab"}, Bytes::copy_of(bytes_of("c")), 7}; }

}  // namespace

TEST_CASE("the encoding is little-endian, with counts in front") {
  const Bytes encoded = encode(sample());
  CHECK(to_hex(encoded.view()) ==
        "0201"
        "01"
        "01000000"
        "020000006162"
        "01"
        "0100000063"
        "0107000000");
  CHECK(decode<Sample>(encoded) == sample());
}

TEST_CASE("input that is cut, padded or out of range does not decode") {
  const Bytes encoded = encode(sample());
  for (size_t size = 0; size < encoded.size(); ++size) CHECK_FALSE(decode<Sample>(encoded.view().first(size)));

  std::vector<uint8_t> bytes(encoded.view().begin(), encoded.view().end());
  SECTION("a byte too many") { bytes.push_back(0); }
  SECTION("a boolean that is neither") { bytes[2] = 2; }
  SECTION("a count of billions") { bytes[6] = 0xff; }
  SECTION("an unknown alternative") { bytes[13] = 2; }
  CHECK_FALSE(decode<Sample>(ByteView(bytes)));
}

TEST_CASE("decoded bytes share the input's memory, and keep it alive") {
  Bytes encoded = encode(Bytes::copy_of(bytes_of("share")));
  const uint8_t* start = encoded.data();
  const Bytes decoded = decode<Bytes>(encoded).value();
  encoded = {};
  CHECK(decoded.data() == start + 4);
  CHECK(text_of(decoded.view()) == "share");
}

TEST_CASE("addresses are read and written") {
  for (const std::string text : {"127.0.0.1:7379", "[::1]:1"}) {
    const Address address = Address::parse(text).value();
    CHECK(address.text() == text);
    CHECK(address.is_loopback());
    sockaddr_storage storage;
    address.to_socket(storage);
    CHECK(Address::from_socket(storage) == address);
  }
  CHECK_FALSE(Address::parse("192.0.2.1:1")->is_loopback());
  for (const char* text : {"", "127.0.0.1", "127.0.0.1:", "127.0.0.1:65536", "127.0.0.1:1x", "::1:1", "[]:1"}) {
    CHECK_FALSE(Address::parse(text));
  }
}

}  // namespace sherd
