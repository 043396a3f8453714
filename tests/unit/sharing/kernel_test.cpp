#include <sys/mman.h>

#include <catch2/catch.hpp>

#include "sharing/field.hpp"
#include "sharing/kernels/choice.hpp"
#include "tests/unit/sharing/emulated_kernels.hpp"
#include "tests/unit/sharing/samples.hpp"

namespace sherd::sharing {
namespace {

using Rows = std::vector<std::vector<uint8_t>>;
using Key = std::array<uint8_t, aes_key_bytes>;

std::vector<const Kernel*> all_kernels() {
  std::vector<const Kernel*> kernels = runnable_kernels();
  for (const Kernel& kernel : emulated_kernels) kernels.push_back(&kernel);
  return kernels;
}

/// Each result has a margin on both sides, so that comparing results also catches a stray write.
Rows evaluate(const Kernel& kernel, const Key& key, const uint8_t* secret, unsigned degree, size_t offset, size_t count,
              const std::vector<uint8_t>& holders) {
  constexpr size_t margin = 67;
  KeySchedule schedule{};
  std::ranges::copy(key, schedule.bytes);
  kernel.expand_key(schedule);
  Rows rows(holders.size(), std::vector<uint8_t>(count + 2 * margin, 0xa5));
  std::vector<uint8_t*> out;
  out.reserve(rows.size());
  for (auto& row : rows) out.push_back(row.data() + margin);
  kernel.evaluate({secret, &schedule, degree}, offset, count, {holders.data(), out.data(), holders.size()});
  return rows;
}

uint8_t schoolbook_product(unsigned left, unsigned right) {
  unsigned product = 0;
  for (unsigned bit = 0; bit < 8; ++bit) product ^= (right >> bit & 1) * (left << bit);
  for (unsigned bit = 15; bit >= 8; --bit) product ^= (product >> bit & 1) * (0x11dU << (bit - 8));
  return static_cast<uint8_t>(product);
}

/// One page of zeros between two that fault when touched.
class FencedPage {
 public:
  FencedPage() {
    REQUIRE(mapping_ != MAP_FAILED);
    REQUIRE(mprotect(begin(), size_, PROT_READ | PROT_WRITE) == 0);
  }
  FencedPage(const FencedPage&) = delete;
  FencedPage& operator=(const FencedPage&) = delete;
  ~FencedPage() { munmap(mapping_, 3 * size_); }

  uint8_t* begin() const { return static_cast<uint8_t*>(mapping_) + size_; }
  uint8_t* end() const { return begin() + size_; }

 private:
  size_t size_ = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  void* mapping_ = mmap(nullptr, 3 * size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
};

TEST_CASE("a kernel that gives wrong bytes is passed over") {
  CHECK(&fastest_kernel() == runnable_kernels().back());
  Kernel wrong_sum = fastest_kernel();
  wrong_sum.weighted_sum = [](const uint8_t* const* rows, const uint8_t* weights, size_t row_count, size_t offset,
                              size_t count, uint8_t* out) {
    portable_kernel.weighted_sum(rows, weights, row_count - 1, offset, count, out);
  };
  Kernel wrong_edge = portable_kernel;
  wrong_edge.evaluate = [](const KeyedPolynomial& polynomial, size_t offset, size_t count, const Evaluations& at) {
    portable_kernel.evaluate(polynomial, offset, count - 1, at);
  };
  CHECK(&last_sound({&portable_kernel, &fastest_kernel(), &wrong_sum, &wrong_edge}) == &fastest_kernel());
  CHECK(&last_sound({&wrong_sum}) == &portable_kernel);
}

TEST_CASE("the field and every kernel multiply modulo 0x11d") {
  std::array<uint8_t, 256> values{};
  std::iota(values.begin(), values.end(), 0);
  const uint8_t* row = values.data();
  for (const uint8_t weight : values) {
    CAPTURE(int{weight});
    std::array<uint8_t, 256> expected{};
    for (const uint8_t value : values) expected[value] = schoolbook_product(value, weight);
    REQUIRE(std::ranges::all_of(values, [&](uint8_t value) {
      return multiply(value, weight) == expected[value] && (weight == 0 || divide(expected[value], weight) == value);
    }));
    for (const Kernel* kernel : all_kernels()) {
      CAPTURE(kernel->name);
      std::array<uint8_t, 256> products{};
      kernel->weighted_sum(&row, &weight, 1, 0, values.size(), products.data());
      REQUIRE(products == expected);
    }
  }
}

TEST_CASE("every kernel sums rows as the portable one does") {
  sim::SeededRandomness randomness(1);
  const Plaintext pool = random_secret(randomness, 2000);
  for (size_t count = 0; count <= 600; count += 1 + count / 70) {
    const size_t row_count = 1 + randomness.below(limits::voters);
    const size_t offset = randomness.below(100);
    const auto weights = randomness.draw<Weights>();
    std::vector<const uint8_t*> rows(row_count);
    for (auto& row : rows) row = pool.bytes.data() + randomness.below(1000);
    const auto sum_by = [&](const Kernel& kernel) {
      std::vector<uint8_t> out(count + 130, 0xa5);
      kernel.weighted_sum(rows.data(), weights.data(), row_count, offset, count, out.data() + 65);
      return out;
    };
    const auto expected = sum_by(portable_kernel);
    for (const Kernel* kernel : all_kernels()) {
      CAPTURE(kernel->name, count, row_count, offset);
      REQUIRE(sum_by(*kernel) == expected);
    }
  }
}

TEST_CASE("every kernel evaluates polynomials as the portable one does") {
  sim::SeededRandomness randomness(2);
  // Long enough for a counter to carry into its third byte.
  const Plaintext secret = random_secret(randomness, MiB + 2000);
  const auto check = [&](unsigned degree, size_t offset, size_t count, const std::vector<uint8_t>& holders) {
    const auto key = randomness.draw<Key>();
    const Rows expected = evaluate(portable_kernel, key, secret.bytes.data(), degree, offset, count, holders);
    for (const Kernel* kernel : all_kernels()) {
      CAPTURE(kernel->name, degree, offset, count, to_hex(holders));
      REQUIRE(evaluate(*kernel, key, secret.bytes.data(), degree, offset, count, holders) == expected);
    }
  };

  SECTION("at every degree, through runs of every length") {
    for (unsigned degree = 1; degree < limits::voters; ++degree) {
      check(degree, 7, 1023, {1, 2, 3, 4, 5, 6, 7, 8, 255});
    }
  }
  SECTION("at degree one, for every set of small x") {
    check(1, 7, 1023, {7, 6, 5, 4, 3, 2, 1});
    for (unsigned set = 1; set < 128; ++set) {
      std::vector<uint8_t> holders;
      for (uint8_t x = 1; x < 8; ++x) {
        if ((set >> (x - 1) & 1) != 0) holders.push_back(x);
      }
      check(1, 16, 130, holders);
    }
  }
  SECTION("at every x") {
    for (unsigned x = 1; x < 256; ++x) check(1 + x / 8 % 2, 0, 64, {static_cast<uint8_t>(x)});
  }
  SECTION("at every alignment of both ends") {
    for (size_t offset = 0; offset < 16; ++offset) {
      for (size_t count = offset % 3; count < 100; count += 3) {
        check(1, offset, count, {1, 2, 5});
        check(1 + count % 2, offset, count, {1, 2, 9});
      }
    }
  }
  SECTION("for any holders") {
    for (size_t count = 1; count <= limits::voters; ++count) {
      check(1, 1408, 600, random_holders(randomness, count, limits::voters));
      check(2, 1408, 100, random_holders(randomness, count));
    }
    check(1, 0, 100, {3, 3, 4});
  }
  SECTION("where the counter carries") {
    for (const size_t offset : {4 * KiB - 48, MiB - 48}) check(1, offset, 1408, {1, 2, 3, 4, 5});
  }
}

TEST_CASE("each coefficient is its own AES-256-CTR stream") {
  // At x = 1 a share of zeros is the sum of the coefficients. These blocks are the encryptions, under the zero key, of
  // the counters 2^64 and 2^64 + 1, and their sums with those of 2 * 2^64 and 2 * 2^64 + 1.
  const std::array<uint8_t, 32> zeros{};
  for (const Kernel* kernel : all_kernels()) {
    CAPTURE(kernel->name);
    const auto share = [&](unsigned degree) {
      const Rows rows = evaluate(*kernel, Key{}, zeros.data(), degree, 0, zeros.size(), {1});
      return to_hex(ByteView(rows[0]).subspan((rows[0].size() - zeros.size()) / 2, zeros.size()));
    };
    CHECK(share(1) == "f5956edf02bd36a401bbb6ce77c3d3fb11cb2ebeabb0c194f6997806aadb00ac");
    CHECK(share(2) == "990265029db314832351876fa6ee0356a797f4442b28ba743e33a65c5706adf1");
  }
}

TEST_CASE("no kernel reads outside its input") {
  const FencedPage page;
  for (const Kernel* kernel : all_kernels()) {
    for (const size_t count : {1, 15, 17, 31, 33, 63, 65, 130, 511}) {
      CAPTURE(kernel->name, count);
      const uint8_t* last = page.end() - count;
      for (const unsigned degree : {1U, 2U}) {
        REQUIRE(evaluate(*kernel, Key{}, page.begin(), degree, 0, count, {1, 5}) ==
                evaluate(*kernel, Key{}, last, degree, 0, count, {1, 5}));
      }
      const std::array<const uint8_t*, 2> rows{page.begin(), last};
      std::vector<uint8_t> sum(count, 1);
      kernel->weighted_sum(rows.data(), Weights{3, 7}.data(), rows.size(), 0, count, sum.data());
      REQUIRE(sum == std::vector<uint8_t>(count));
    }
  }
}

}  // namespace
}  // namespace sherd::sharing
