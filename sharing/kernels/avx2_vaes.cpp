// AVX2 and VAES: Zen 3.
#include <immintrin.h>

#include "sharing/kernels/lanes_256.hpp"
#include "sharing/kernels/vector_kernel.hpp"

namespace sherd::sharing {

constinit const Kernel avx2_vaes_kernel = VectorKernel<Lanes256, ShuffleField, VectorAes>::named("avx2-vaes");

}  // namespace sherd::sharing
