#include "tests/unit/sharing/emulated_kernels.hpp"

#define SIMDE_ENABLE_NATIVE_ALIASES
// Keeps out the compiler's own headers, whose types clash with the aliases under Clang.
#define SIMDE_NO_NATIVE
// Inlining every emulated instruction into the unrolled kernels would take minutes to compile.
#define SIMDE_NO_INLINE
#include <simde/x86/avx512.h>
#include <simde/x86/gfni.h>

#include <cstring>

// SIMDe has no AES, so here is one round as FIPS 197 defines it.
namespace {

constexpr uint8_t aes_doubled(uint8_t value) { return static_cast<uint8_t>(value << 1 ^ (value >> 7) * 0x1b); }

struct Substitution {
  uint8_t of[256];
};

constexpr Substitution substitution = [] {
  uint8_t powers_of_three[255] = {1};
  for (int index = 1; index < 255; ++index) {
    powers_of_three[index] = powers_of_three[index - 1] ^ aes_doubled(powers_of_three[index - 1]);
  }
  Substitution box{{0x63}};
  for (int index = 0; index < 255; ++index) {
    const unsigned inverse = powers_of_three[(255 - index) % 255];
    const unsigned spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4;
    box.of[powers_of_three[index]] = static_cast<uint8_t>(spread ^ spread >> 8 ^ 0x63);
  }
  return box;
}();

template <typename Vector>
Vector emulated_round(Vector state, Vector key, bool mixes_columns) {
  uint8_t in[sizeof(Vector)];
  uint8_t out[sizeof(Vector)];
  std::memcpy(in, &state, sizeof in);
  std::memcpy(out, &key, sizeof out);
  for (size_t start = 0; start < sizeof in; start += 4) {
    uint8_t column[4];
    for (size_t row = 0; row < 4; ++row) column[row] = substitution.of[in[start / 16 * 16 + (start + 5 * row) % 16]];
    const uint8_t sum = column[0] ^ column[1] ^ column[2] ^ column[3];
    for (size_t row = 0; row < 4; ++row) {
      out[start + row] ^= column[row];
      if (mixes_columns) out[start + row] ^= sum ^ aes_doubled(column[row] ^ column[(row + 1) % 4]);
    }
  }
  std::memcpy(&state, out, sizeof out);
  return state;
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier): these stand in for the compiler's own names.
#define _mm_aesenc_si128(state, key) emulated_round(state, key, true)
#define _mm256_aesenc_epi128(state, key) emulated_round(state, key, true)
#define _mm512_aesenc_epi128(state, key) emulated_round(state, key, true)
#define _mm_aesenclast_si128(state, key) emulated_round(state, key, false)
#define _mm256_aesenclast_epi128(state, key) emulated_round(state, key, false)
#define _mm512_aesenclast_epi128(state, key) emulated_round(state, key, false)
// NOLINTEND(bugprone-reserved-identifier)

#include "sharing/kernels/lanes_256.hpp"
#include "sharing/kernels/lanes_512.hpp"
#include "sharing/kernels/vector_kernel.hpp"

namespace sherd::sharing {

constinit const Kernel emulated_kernels[5] = {
    VectorKernel<Lanes256, ShuffleField, BlockAes>::named("emulated avx2"),
    VectorKernel<Lanes256, ShuffleField, VectorAes>::named("emulated avx2-vaes"),
    VectorKernel<Lanes256, AffineField, VectorAes>::named("emulated avx2-gfni"),
    VectorKernel<Lanes512, ShuffleField, BlockAes>::named("emulated avx512"),
    VectorKernel<Lanes512, AffineField, VectorAes>::named("emulated avx512-gfni"),
};

}  // namespace sherd::sharing
