// AVX-512BW, VAES and GFNI: Ice Lake, Zen 4 and later.
#include <immintrin.h>

#include "sharing/kernels/lanes_512.hpp"
#include "sharing/kernels/vector_kernel.hpp"

namespace sherd::sharing {

constinit const Kernel avx512_gfni_kernel = VectorKernel<Lanes512, AffineField, VectorAes>::named("avx512-gfni");

}  // namespace sherd::sharing
