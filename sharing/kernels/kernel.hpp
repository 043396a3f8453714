// A kernel does all the arithmetic on secret bytes. Every kernel gives the same bytes, and none branches on a secret
// byte or uses one as an address.
//
// This header holds only plain data, because files built for newer processors include it. An inline function used
// there, even one of std::array's, could be the copy that the linker keeps for the whole program.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sherd::sharing {

/// The field's polynomial, 0x11d, without its top bit.
inline constexpr uint8_t reduction_byte = 0x1d;
inline constexpr size_t aes_block_bytes = 16;
inline constexpr size_t aes_key_bytes = 32;
inline constexpr unsigned aes_rounds = 14;

/// Multiplication by one public value, in the forms that vector instructions take.
struct Factor {
  uint8_t times_low_nibble[16];
  uint8_t times_high_nibble[16];
  uint64_t bit_matrix;
};
struct Factors {
  Factor of[256];
};
extern const Factors factors;

/// An AES-256 key in the first `aes_key_bytes`, followed by whatever the kernel's `expand_key` adds.
struct KeySchedule {
  alignas(16) uint8_t bytes[(aes_rounds + 1) * aes_block_bytes];
};

/// One polynomial for each byte of a secret. The coefficient of x^k for byte i is byte i of the AES-256-CTR keystream
/// whose first counter block is k * 2^64, big-endian.
struct KeyedPolynomial {
  const uint8_t* secret;
  const KeySchedule* schedule;
  /// From 1 to limits::voters - 1.
  unsigned degree;
};

/// Where to evaluate a polynomial, and where each result goes. At most limits::voters.
struct Evaluations {
  const uint8_t* x;
  uint8_t* const* out;
  size_t count;
};

struct Kernel {
  const char* name;
  void (*expand_key)(KeySchedule& schedule);
  /// Evaluates the polynomials of bytes [offset, offset + count).
  void (*evaluate)(const KeyedPolynomial& polynomial, size_t offset, size_t count, const Evaluations& evaluations);
  /// out[i] = the sum over the rows of weights[row] * rows[row][offset + i], for i below `count`.
  void (*weighted_sum)(const uint8_t* const* rows, const uint8_t* weights, size_t row_count, size_t offset,
                       size_t count, uint8_t* out);
  /// AES-256 on each block, in place. Null in the portable kernel: see BlockCipher.
  void (*encrypt_blocks)(const KeySchedule& schedule, uint8_t* blocks, size_t count);
};

extern const Kernel portable_kernel;
// These exist on x86-64 only, and may be called only if runnable_kernels() lists them.
extern const Kernel avx2_kernel;
extern const Kernel avx2_vaes_kernel;
extern const Kernel avx2_gfni_kernel;
extern const Kernel avx512_kernel;
extern const Kernel avx512_gfni_kernel;

}  // namespace sherd::sharing
