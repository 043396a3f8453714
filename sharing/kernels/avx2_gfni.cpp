// AVX2, VAES and GFNI: Alder Lake and other recent cores without AVX-512.
#include <immintrin.h>

#include "sharing/kernels/lanes_256.hpp"
#include "sharing/kernels/vector_kernel.hpp"

namespace sherd::sharing {

constinit const Kernel avx2_gfni_kernel = VectorKernel<Lanes256, AffineField, VectorAes>::named("avx2-gfni");

}  // namespace sherd::sharing
