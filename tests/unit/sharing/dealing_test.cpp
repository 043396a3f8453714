#include <catch2/catch.hpp>

#include <latch>
#include <thread>

#include "base/limits.hpp"
#include "sharing/counter_mode.hpp"
#include "tests/unit/sharing/samples.hpp"

namespace sherd {
namespace {

struct Way {
  const char* name;
  Scheme scheme;
  CoefficientSource source;
};

constexpr std::array<Way, 3> ways{{{"shamir from aes", Scheme::shamir, CoefficientSource::aes_ctr},
                                   {"shamir from the system", Scheme::shamir, CoefficientSource::system},
                                   {"ssms", Scheme::ssms, CoefficientSource::aes_ctr}}};

std::shared_ptr<const Dealing> deal(const Way& way, unsigned threshold, const Plaintext& secret,
                                    Randomness& randomness) {
  return Dealing::fresh(way.scheme, threshold, secret, way.source, randomness);
}

/// Writes all the holders' shares together, in pieces of up to `longest` bytes, last piece first.
std::vector<Bytes> write_in_pieces(const Dealing& dealing, const std::vector<uint8_t>& holders, size_t longest,
                                   sim::SeededRandomness& randomness) {
  std::vector<std::vector<uint8_t>> rows(holders.size(), std::vector<uint8_t>(dealing.share_bytes()));
  std::vector<ShareTarget> targets(holders.size());
  for (size_t end = dealing.share_bytes(); end != 0;) {
    const size_t count = std::min<size_t>(end, randomness.below(longest + 1));
    end -= count;
    for (size_t index = 0; index < holders.size(); ++index) targets[index] = {holders[index], rows[index].data() + end};
    dealing.write(end, count, targets);
  }
  std::vector<Bytes> shares;
  shares.reserve(rows.size());
  for (const auto& row : rows) shares.push_back(Bytes::copy_of(row));
  return shares;
}

std::vector<Bytes> write_whole(const Dealing& dealing, const std::vector<uint8_t>& holders) {
  std::vector<Bytes> shares;
  for (const HeldShare& held : shares_of(dealing, holders)) shares.push_back(held.share.bytes);
  return shares;
}

double chi_squared(const std::vector<unsigned>& counts) {
  const double expected = std::accumulate(counts.begin(), counts.end(), 0.0) / static_cast<double>(counts.size());
  double sum = 0;
  for (const unsigned count : counts) sum += (count - expected) * (count - expected) / expected;
  return sum;
}

/// Within five standard deviations of what uniform bytes give.
void check_uniform(const std::vector<unsigned>& counts) {
  const auto freedom = static_cast<double>(counts.size() - 1);
  CHECK(std::abs(chi_squared(counts) - freedom) < 5 * std::sqrt(2 * freedom));
}

TEST_CASE("any t of n shares give the secret and every other share, for all 1 <= t <= n <= 16") {
  sim::SeededRandomness randomness(1);
  for (const Way& way : ways) {
    for (unsigned holders = 1; holders <= limits::voters; ++holders) {
      for (unsigned threshold = 1; threshold <= holders; ++threshold) {
        const Plaintext secret = random_secret(randomness, 1 + randomness.below(2500));
        CAPTURE(way.name, holders, threshold, secret.bytes.size());
        const auto dealing = deal(way, threshold, secret, randomness);
        REQUIRE(dealing->share_bytes() == share_size(way.scheme, threshold, secret.bytes.size()));
        REQUIRE(dealing->secret().bytes == secret.bytes);

        const auto shares = shares_of(*dealing, random_holders(randomness, threshold, holders));
        const auto recovered = Dealing::from_shares(way.scheme, threshold, secret.bytes.size(), shares);
        REQUIRE(recovered->secret().bytes == secret.bytes);
        const auto everyone = random_holders(randomness, holders, holders);
        REQUIRE(write_whole(*recovered, everyone) == write_in_pieces(*dealing, everyone, 2000, randomness));
      }
    }
  }
}

TEST_CASE("secrets of every short length, empty included, come back from holders at any x") {
  sim::SeededRandomness randomness(2);
  for (const Way& way : ways) {
    for (const unsigned threshold : {1U, 2U, 3U, 16U}) {
      for (size_t size = 0; size <= 200; ++size) {
        CAPTURE(way.name, threshold, size);
        const Plaintext secret = random_secret(randomness, size);
        const auto dealing = deal(way, threshold, secret, randomness);
        REQUIRE((dealing->share_bytes() == 0) == (size == 0));
        const auto shares = shares_of(*dealing, random_holders(randomness, threshold + size % 2));
        const auto recovered = Dealing::from_shares(way.scheme, threshold, size, shares);
        REQUIRE(recovered->secret().bytes == secret.bytes);
        const auto others = random_holders(randomness, 2);
        REQUIRE(write_whole(*recovered, others) == write_whole(*dealing, others));
      }
    }
  }
}

TEST_CASE("writing in pieces at odd offsets gives the same bytes as writing whole") {
  sim::SeededRandomness randomness(3);
  const Plaintext secret = random_secret(randomness, 5003);
  const std::vector<uint8_t> holders{5, 1, 200, 2, 7, 16};
  for (const Way& way : ways) {
    for (const unsigned threshold : {1U, 2U, 3U, 5U}) {
      const auto dealing = deal(way, threshold, secret, randomness);
      const auto recovered =
          Dealing::from_shares(way.scheme, threshold, secret.bytes.size(), shares_of(*dealing, holders));
      const auto whole = write_whole(*dealing, holders);
      for (const size_t longest : {5, 70, 1500}) {
        CAPTURE(way.name, threshold, longest);
        REQUIRE(write_in_pieces(*dealing, holders, longest, randomness) == whole);
        REQUIRE(write_in_pieces(*recovered, holders, longest, randomness) == whole);
      }
    }
  }
}

TEST_CASE("threads that race to the first write get the same shares") {
  sim::SeededRandomness randomness(4);
  const Plaintext secret = random_secret(randomness, limits::entry_bytes);
  for (const Way& way : ways) {
    CAPTURE(way.name);
    const auto dealing = deal(way, 2, secret, randomness);
    std::vector<HeldShare> shares(4);
    std::latch start(std::ssize(shares));
    std::vector<std::jthread> threads;
    for (uint8_t x = 1; x <= 4; ++x) {
      threads.emplace_back([&, x] {
        start.arrive_and_wait();
        shares[x - 1] = {x, dealing->share_for(x)};
      });
    }
    threads.clear();
    for (const HeldShare& held : shares) REQUIRE(held.share.bytes == dealing->share_for(held.x).bytes);
    REQUIRE(Dealing::from_shares(way.scheme, 2, secret.bytes.size(), shares)->secret().bytes == secret.bytes);
  }
}

TEST_CASE("at threshold one a Shamir share is the secret") {
  sim::SeededRandomness randomness(5);
  const Plaintext secret = random_secret(randomness, 100);
  for (const Way& way : {ways[0], ways[1]}) CHECK(deal(way, 1, secret, randomness)->share_for(9).bytes == secret.bytes);
}

TEST_CASE("two dealings of one secret have nothing in common") {
  sim::SeededRandomness randomness(6);
  const Plaintext secret = random_secret(randomness, 64);
  for (const Way& way : ways) {
    const Bytes first = deal(way, 2, secret, randomness)->share_for(1).bytes;
    const Bytes second = deal(way, 2, secret, randomness)->share_for(1).bytes;
    for (size_t offset = 0; offset < first.size(); offset += 16) {
      CHECK(first.slice(offset, 16) != second.slice(offset, 16));
    }
  }
}

TEST_CASE("t - 1 shares of a constant secret look uniform") {
  sim::SeededRandomness randomness(7);
  const Plaintext secret{Bytes::copy_of(std::vector<uint8_t>(MiB, 'a'))};
  for (const Way& way : ways) {
    CAPTURE(way.name);
    const auto line = deal(way, 2, secret, randomness);
    for (const uint8_t x : {1, 2, 5}) {
      std::vector<unsigned> counts(256);
      const Share share = line->share_for(x);
      for (const uint8_t byte : share.bytes.view()) ++counts[byte];
      check_uniform(counts);
      // Under Shamir, only a zero coefficient lets the secret byte through.
      CHECK(counts['a'] > 0);
    }

    const auto curve = deal(way, 3, secret, randomness);
    const Bytes first = curve->share_for(1).bytes;
    const Bytes second = curve->share_for(4).bytes;
    std::vector<unsigned> pair_counts(256 * 256);
    for (size_t index = 0; index < first.size(); ++index) {
      ++pair_counts[first.data()[index] * 256 + second.data()[index]];
    }
    check_uniform(pair_counts);
  }
}

TEST_CASE("t - 1 shares taken for a whole set do not give the secret") {
  sim::SeededRandomness randomness(8);
  for (unsigned threshold = 2; threshold <= limits::voters; ++threshold) {
    for (const Way& way : ways) {
      CAPTURE(way.name, threshold);
      // The first 32 bytes of every share are a Shamir share: of the secret, or of the SSMS key.
      auto shares = shares_of(*deal(way, threshold, random_secret(randomness, 32), randomness),
                              random_holders(randomness, threshold));
      for (HeldShare& held : shares) held.share.bytes = held.share.bytes.slice(0, 32);
      CHECK(Dealing::from_shares(Scheme::shamir, threshold - 1, 32, shares)->secret().bytes !=
            Dealing::from_shares(Scheme::shamir, threshold, 32, shares)->secret().bytes);
    }
  }
}

TEST_CASE("an SSMS share is a share of the key, then a piece of ciphertext that OpenSSL decrypts") {
  sim::SeededRandomness randomness(9);
  const Plaintext secret = random_secret(randomness, 1000);
  auto shares = shares_of(*deal(ways[2], 3, secret, randomness), {1, 2, 3});
  Buffer text;
  for (HeldShare& held : shares) {
    REQUIRE(held.share.bytes.size() == 32 + 334);
    text.append(held.share.bytes.view().subspan(32));
    held.share.bytes = held.share.bytes.slice(0, 32);
  }
  CHECK(to_hex(text.view().subspan(1000)) == "0000");
  text.resize(1000);
  const Plaintext key = Dealing::from_shares(Scheme::shamir, 3, 32, shares)->secret();
  sharing::OpensslCounterMode(key.bytes.view().first<32>()).apply(0, 0, text.view(), text.data());
  const Bytes decrypted(std::move(text));
  CHECK(decrypted == secret.bytes);
}

TEST_CASE("the automatic policy takes SSMS only where its shares are shorter") {
  for (unsigned threshold = 1; threshold <= limits::voters; ++threshold) {
    for (const size_t size : {size_t{0}, size_t{50}, KiB, 4 * KiB, limits::entry_bytes}) {
      CAPTURE(threshold, size);
      CHECK(choose_scheme(SchemePolicy::shamir, threshold, size) == Scheme::shamir);
      CHECK(choose_scheme(SchemePolicy::ssms, threshold, size) == Scheme::ssms);
      const Scheme scheme = choose_scheme(SchemePolicy::automatic, threshold, size);
      CHECK((scheme == Scheme::ssms) == (threshold > 1 && size >= 4 * KiB));
      CHECK(share_size(scheme, threshold, size) <= size);
    }
  }
}

}  // namespace
}  // namespace sherd
