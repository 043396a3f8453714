// The 512-bit instructions that vector_kernel.hpp is written in. Its notes on inclusion apply here too.
#pragma once

#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {
namespace {

struct Lanes512 {
  using Vector = __m512i;
  static constexpr size_t bytes = 64;

  static Vector load(const uint8_t* from) { return _mm512_loadu_si512(from); }
  static void store(uint8_t* to, Vector value) { _mm512_storeu_si512(to, value); }
  static Vector zero() { return _mm512_setzero_si512(); }
  // The masks select everything. The unmasked forms make GCC 12 warn about its own headers.
  static Vector repeat(__m128i block) { return _mm512_maskz_broadcast_i32x4(0xffff, block); }
  static Vector join(const __m128i* blocks) {
    return _mm512_maskz_inserti64x4(0xff, _mm512_castsi256_si512(_mm256_set_m128i(blocks[1], blocks[0])),
                                    _mm256_set_m128i(blocks[3], blocks[2]), 1);
  }
  /// Each block's number, in its low 64 bits.
  static Vector block_numbers() { return _mm512_set_epi64(0, 3, 0, 2, 0, 1, 0, 0); }

  /// Addition in the field.
  static Vector add(Vector left, Vector right) { return _mm512_xor_si512(left, right); }
  static Vector add_integers(Vector left, Vector right) { return _mm512_add_epi64(left, right); }
  static Vector shuffle(Vector table, Vector indices) { return _mm512_shuffle_epi8(table, indices); }
  static Vector low_nibbles(Vector value) { return _mm512_and_si512(value, _mm512_set1_epi8(15)); }
  static Vector high_nibbles(Vector value) { return low_nibbles(_mm512_srli_epi16(value, 4)); }
  static Vector doubled(Vector value) {
    const Vector carried = _mm512_maskz_mov_epi8(_mm512_movepi8_mask(value), _mm512_set1_epi8(reduction_byte));
    return add(_mm512_add_epi8(value, value), carried);
  }

  // GFNI.
  static Vector transform(Vector value, uint64_t bit_matrix) {
    Vector matrix = _mm512_set1_epi64(static_cast<int64_t>(bit_matrix));
#if defined(__clang__) && defined(__GFNI__)
    // Clang 19 encodes the wrong address when this instruction broadcasts from memory, so it gets a register.
    asm("" : "+v"(matrix));
#endif
    return _mm512_gf2p8affine_epi64_epi8(value, matrix, 0);
  }

  // VAES.
  static Vector aes_round(Vector state, Vector key) { return _mm512_aesenc_epi128(state, key); }
  static Vector aes_last_round(Vector state, Vector key) { return _mm512_aesenclast_epi128(state, key); }
};

}  // namespace
}  // namespace sherd::sharing
