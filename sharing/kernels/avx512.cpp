// AVX-512BW and AES-NI: Skylake and Cascade Lake servers.
#include <immintrin.h>

#include "sharing/kernels/lanes_512.hpp"
#include "sharing/kernels/vector_kernel.hpp"

namespace sherd::sharing {

constinit const Kernel avx512_kernel = VectorKernel<Lanes512, ShuffleField, BlockAes>::named("avx512");

}  // namespace sherd::sharing
