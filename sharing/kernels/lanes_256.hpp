// The 256-bit instructions that vector_kernel.hpp is written in. Its notes on inclusion apply here too.
#pragma once

#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {
namespace {

struct Lanes256 {
  using Vector = __m256i;
  static constexpr size_t bytes = 32;

  static Vector load(const uint8_t* from) { return _mm256_loadu_si256(reinterpret_cast<const Vector*>(from)); }
  static void store(uint8_t* to, Vector value) { _mm256_storeu_si256(reinterpret_cast<Vector*>(to), value); }
  static Vector zero() { return _mm256_setzero_si256(); }
  static Vector repeat(__m128i block) { return _mm256_broadcastsi128_si256(block); }
  static Vector join(const __m128i* blocks) { return _mm256_set_m128i(blocks[1], blocks[0]); }
  /// Each block's number, in its low 64 bits.
  static Vector block_numbers() { return _mm256_set_epi64x(0, 1, 0, 0); }

  /// Addition in the field.
  static Vector add(Vector left, Vector right) { return _mm256_xor_si256(left, right); }
  static Vector add_integers(Vector left, Vector right) { return _mm256_add_epi64(left, right); }
  static Vector shuffle(Vector table, Vector indices) { return _mm256_shuffle_epi8(table, indices); }
  static Vector low_nibbles(Vector value) { return _mm256_and_si256(value, _mm256_set1_epi8(15)); }
  static Vector high_nibbles(Vector value) { return low_nibbles(_mm256_srli_epi16(value, 4)); }
  static Vector doubled(Vector value) {
    const Vector carried = _mm256_and_si256(_mm256_cmpgt_epi8(zero(), value), _mm256_set1_epi8(reduction_byte));
    return add(_mm256_add_epi8(value, value), carried);
  }

  // GFNI.
  static Vector transform(Vector value, uint64_t bit_matrix) {
    Vector matrix = _mm256_set1_epi64x(static_cast<int64_t>(bit_matrix));
#if defined(__clang__) && defined(__GFNI__)
    asm("" : "+v"(matrix));  // See Lanes512.
#endif
    return _mm256_gf2p8affine_epi64_epi8(value, matrix, 0);
  }

  // VAES.
  static Vector aes_round(Vector state, Vector key) { return _mm256_aesenc_epi128(state, key); }
  static Vector aes_last_round(Vector state, Vector key) { return _mm256_aesenclast_epi128(state, key); }
};

}  // namespace
}  // namespace sherd::sharing
