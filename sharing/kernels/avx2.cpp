// AVX2 and AES-NI: Haswell, Zen and later.
#include <immintrin.h>

#include "sharing/kernels/lanes_256.hpp"
#include "sharing/kernels/vector_kernel.hpp"

namespace sherd::sharing {

constinit const Kernel avx2_kernel = VectorKernel<Lanes256, ShuffleField, BlockAes>::named("avx2");

}  // namespace sherd::sharing
