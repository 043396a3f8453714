// `sherd dealer --replica` with ciphers that hide nothing, for perf/crdt to compare with. It is never installed.
//
// Values go as they are. A name is hashed, since a tag has 16 bytes, and a member has a byte of its hash in front,
// since that chooses its cell. An amount v goes as 1 + v * n modulo n^2, for a public n of 64 bits: the least that a
// node adds.
#include <xxhash.h>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "cli/dealer/dealer.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd {
namespace {

using namespace dealer;

class PlainCiphers final : public Ciphers, ValueCipher, CounterCipher {
 public:
  ValueCipher* values() override { return this; }
  CounterCipher* counters() override { return this; }
  std::string_view failure() const override { return {}; }
  bool poll(Instant) override { return false; }

 private:
  using Number = unsigned __int128;
  /// With this n, the radix 2^128 is 1 + 2n modulo n^2. So 1 + v * n in Montgomery form is 1 + (v + 2) * n.
  static constexpr uint64_t n = UINT64_MAX;
  static constexpr uint64_t of_radix = 2;

  crdt::Tag tag_of(std::string_view name) override {
    return std::bit_cast<crdt::Tag>(XXH3_128bits(name.data(), name.size()));
  }

  Bytes seal(const crdt::Tag&, crdt::Type type, std::string_view value) override {
    Buffer bytes;
    bytes.reserve(1 + value.size());
    if (type == crdt::Type::set) *bytes.extend(1) = static_cast<uint8_t>(XXH3_64bits(value.data(), value.size()));
    bytes.append(value);
    return Bytes(std::move(bytes));
  }

  std::optional<std::span<const std::string_view>> open(const crdt::Tag&, crdt::Type type,
                                                        std::span<const Bytes> sealed) override {
    values_.clear();
    for (const Bytes& each : sealed) values_.push_back(text_of(each.view()).substr(type == crdt::Type::set ? 1 : 0));
    return values_;
  }

  const Bytes& modulus() const override { return modulus_; }
  bool can_encrypt() const override { return true; }

  Bytes encrypt(const crdt::Tag&, crdt::Type, int64_t amount) override {
    const Number residue = static_cast<Number>(static_cast<__int128>(amount) + n + of_radix) % n;
    return encode(std::bit_cast<std::array<uint8_t, sizeof(Number)>>(1 + residue * n));
  }

  void decrypt(const crdt::Tag&, crdt::Type, const Bytes& ciphertext, std::weak_ptr<void>, Opened opened) override {
    Number number = 0;
    if (ciphertext.size() != sizeof number) return opened(std::nullopt);
    std::memcpy(&number, ciphertext.data(), sizeof number);
    const auto residue = static_cast<__int128>((number / n + n - of_radix) % n);
    opened(residue > n / 2 ? residue - n : residue);
  }

  Bytes modulus_ = encode(n);
  std::vector<std::string_view> values_;
};

MakeCiphers plain_ciphers(Worker&) {
  return [](const KeyStore&) { return std::make_unique<PlainCiphers>(); };
}

}  // namespace
}  // namespace sherd

int main(int count, char** arguments) {
  try {
    const int64_t port = count == 5 ? sherd::resp::parse_integer(arguments[2]).value_or(0) : 0;
    if (port < 1 || port > UINT16_MAX) throw sherd::Error("usage: plain_dealer CLUSTER PORT TENANT REPLICA");
    sherd::cli::run_dealer(
        {.folder = arguments[1], .port = static_cast<uint16_t>(port), .tenant = arguments[3], .replica = arguments[4]},
        sherd::plain_ciphers);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "plain_dealer: {}\n", error.what());
    return 1;
  }
}
