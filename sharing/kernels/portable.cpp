// The kernel for any processor: eight field elements to a 64-bit word, and OpenSSL for the keystream.
#include <algorithm>
#include <cstring>

#include "sharing/counter_mode.hpp"
#include "sharing/field.hpp"
#include "sharing/kernels/kernel.hpp"
#include "sharing/wipe.hpp"

namespace sherd::sharing {
namespace {

constexpr uint64_t each_byte = 0x0101010101010101;

uint64_t doubled(uint64_t word) {
  const uint64_t carries = word & 0x80 * each_byte;
  // A mask made by subtraction, since some processors multiply in a time that depends on the operands.
  const uint64_t carried_bytes = carries - (carries >> 7);
  return (word ^ carries) << 1 ^ (carried_bytes & reduction_byte * each_byte);
}

uint64_t times(uint64_t word, unsigned public_factor) {
  uint64_t product = 0;
  for (; public_factor != 0; public_factor >>= 1, word = doubled(word)) {
    if ((public_factor & 1) != 0) product ^= word;
  }
  return product;
}

void weighted_sum(const uint8_t* const* rows, const uint8_t* weights, size_t row_count, size_t offset, size_t count,
                  uint8_t* out) {
  const auto sum_word = [&](size_t position, size_t bytes) {
    uint64_t sum = 0;
    for (size_t row = 0; row < row_count; ++row) {
      uint64_t word = 0;
      std::memcpy(&word, rows[row] + offset + position, bytes);
      sum ^= times(word, weights[row]);
    }
    std::memcpy(out + position, &sum, bytes);
  };
  size_t done = 0;
  for (; count - done >= sizeof(uint64_t); done += sizeof(uint64_t)) sum_word(done, sizeof(uint64_t));
  if (done < count) sum_word(done, count - done);
}

void evaluate(const KeyedPolynomial& polynomial, size_t offset, size_t count, const Evaluations& evaluations) {
  constexpr size_t stride = 512;
  const unsigned terms = polynomial.degree + 1;
  OpensslCounterMode cipher(CipherKey(polynomial.schedule->bytes, aes_key_bytes));
  Wiped<uint8_t[limits::voters - 1][stride]> coefficients;
  for (size_t done = 0; done < count; done += stride) {
    const size_t bytes = std::min(stride, count - done);
    const uint8_t* rows[limits::voters] = {polynomial.secret + offset + done};
    for (unsigned power = 1; power < terms; ++power) {
      cipher.keystream(power, offset + done, {coefficients.value[power - 1], bytes});
      rows[power] = coefficients.value[power - 1];
    }
    for (size_t index = 0; index < evaluations.count; ++index) {
      weighted_sum(rows, powers_of(evaluations.x[index], terms).data(), terms, 0, bytes, evaluations.out[index] + done);
    }
  }
}

/// OpenSSL keeps a schedule of its own.
void leave_key_unexpanded(KeySchedule&) {}

}  // namespace

constinit const Kernel portable_kernel{"portable", leave_key_unexpanded, evaluate, weighted_sum, nullptr};

}  // namespace sherd::sharing
