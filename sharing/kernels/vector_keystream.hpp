// AES-256 and its CTR keystream, made in registers. The notes on inclusion in vector_kernel.hpp apply here too.
#pragma once

#include "sharing/kernels/kernel.hpp"

namespace sherd::sharing {
namespace {

inline __m128i load_block(const uint8_t* from) { return _mm_loadu_si128(reinterpret_cast<const __m128i*>(from)); }

inline __m128i round_key(const KeySchedule& schedule, unsigned round) {
  return load_block(schedule.bytes + round * aes_block_bytes);
}

/// FIPS 197, section 5.2. With one word in all four columns ShiftRows changes nothing, so aesenclast is SubWord and
/// the round constant; it is several times quicker than aeskeygenassist.
inline void expand_aes_key(KeySchedule& schedule) {
  __m128i older = round_key(schedule, 0);
  __m128i newer = round_key(schedule, 1);
#pragma GCC unroll 16
  for (unsigned round = 2; round <= aes_rounds; ++round) {
    const bool rotates = round % 2 == 0;
    const __m128i last_word = _mm_shuffle_epi8(newer, _mm_set1_epi32(rotates ? 0x0c0f0e0d : 0x0f0e0d0c));
    const __m128i substituted = _mm_aesenclast_si128(last_word, _mm_set1_epi32(rotates ? 1 << (round / 2 - 1) : 0));
    __m128i running_sums = _mm_xor_si128(older, _mm_slli_si128(older, 4));
    running_sums = _mm_xor_si128(running_sums, _mm_slli_si128(running_sums, 8));
    older = newer;
    newer = _mm_xor_si128(running_sums, substituted);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(schedule.bytes + round * aes_block_bytes), newer);
  }
}

template <size_t Blocks>
[[gnu::always_inline]] inline void run_aes_rounds(const KeySchedule& schedule, __m128i (&states)[Blocks]) {
#pragma GCC unroll 8
  for (__m128i& state : states) state = _mm_xor_si128(state, round_key(schedule, 0));
#pragma GCC unroll 16
  for (unsigned round = 1; round < aes_rounds; ++round) {
    const __m128i key = round_key(schedule, round);
#pragma GCC unroll 8
    for (__m128i& state : states) state = _mm_aesenc_si128(state, key);
  }
#pragma GCC unroll 8
  for (__m128i& state : states) state = _mm_aesenclast_si128(state, round_key(schedule, aes_rounds));
}

/// The processor overlaps the blocks by itself, as none depends on another.
inline void encrypt_aes_blocks(const KeySchedule& schedule, uint8_t* blocks, size_t count) {
  for (; count != 0; --count, blocks += aes_block_bytes) {
    __m128i state[] = {load_block(blocks)};
    run_aes_rounds(schedule, state);
    _mm_storeu_si128(reinterpret_cast<__m128i*>(blocks), state[0]);
  }
}

/// Little-endian, so that integer addition advances it. It is reversed on its way into the cipher.
inline __m128i counter_of(uint64_t stream, uint64_t block) {
  return _mm_set_epi64x(static_cast<int64_t>(stream), static_cast<int64_t>(block));
}

inline __m128i byte_reversal() { return _mm_set_epi64x(0x0001020304050607, 0x08090a0b0c0d0e0f); }

/// AES-NI: one block to an instruction.
template <typename Lanes>
struct BlockAes {
  /// Eight independent blocks hide the latency of a round.
  static constexpr size_t best_vectors = 8 * aes_block_bytes / Lanes::bytes;
  static constexpr bool overlaps = false;

  template <size_t Vectors>
  [[gnu::always_inline]] static void generate(const KeySchedule& schedule, uint64_t stream, uint64_t first_block,
                                              typename Lanes::Vector* out) {
    constexpr size_t blocks_per_vector = Lanes::bytes / aes_block_bytes;
    __m128i states[Vectors * blocks_per_vector];
    __m128i counter = counter_of(stream, first_block);
#pragma GCC unroll 8
    for (__m128i& state : states) {
      state = _mm_shuffle_epi8(counter, byte_reversal());
      counter = _mm_add_epi64(counter, counter_of(0, 1));
    }
    run_aes_rounds(schedule, states);
#pragma GCC unroll 8
    for (size_t index = 0; index < Vectors; ++index) out[index] = Lanes::join(states + index * blocks_per_vector);
  }
};

/// VAES: a whole vector to an instruction.
template <typename Lanes>
struct VectorAes {
  static constexpr size_t best_vectors = 8;
  /// Only AVX-512 has the registers to hold one run of keystream while it makes the next.
  static constexpr bool overlaps = Lanes::bytes == 64;

  template <size_t Vectors>
  [[gnu::always_inline]] static void generate(const KeySchedule& schedule, uint64_t stream, uint64_t first_block,
                                              typename Lanes::Vector* out) {
    generate<Vectors>(schedule, stream, first_block, out, [](size_t) {});
  }

  /// Calls `meanwhile` with each index below `Vectors`, spread among the rounds.
  template <size_t Vectors>
  [[gnu::always_inline]] static void generate(const KeySchedule& schedule, uint64_t stream, uint64_t first_block,
                                              typename Lanes::Vector* out, auto meanwhile) {
    static_assert(Vectors < aes_rounds);
    using Vector = typename Lanes::Vector;
    const Vector step = Lanes::repeat(counter_of(0, Lanes::bytes / aes_block_bytes));
    Vector counters = Lanes::add_integers(Lanes::repeat(counter_of(stream, first_block)), Lanes::block_numbers());
    Vector key = Lanes::repeat(round_key(schedule, 0));
#pragma GCC unroll 8
    for (size_t index = 0; index < Vectors; ++index) {
      out[index] = Lanes::add(Lanes::shuffle(counters, Lanes::repeat(byte_reversal())), key);
      counters = Lanes::add_integers(counters, step);
    }
#pragma GCC unroll 16
    for (unsigned round = 1; round < aes_rounds; ++round) {
      key = Lanes::repeat(round_key(schedule, round));
#pragma GCC unroll 8
      for (size_t index = 0; index < Vectors; ++index) out[index] = Lanes::aes_round(out[index], key);
      const size_t due = (round - 1) * Vectors / (aes_rounds - 1);
      if (due != round * Vectors / (aes_rounds - 1)) meanwhile(due);
    }
    key = Lanes::repeat(round_key(schedule, aes_rounds));
#pragma GCC unroll 8
    for (size_t index = 0; index < Vectors; ++index) out[index] = Lanes::aes_last_round(out[index], key);
  }
};

}  // namespace
}  // namespace sherd::sharing
