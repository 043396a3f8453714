#include "sharing/kernels/choice.hpp"

namespace sherd::sharing {

std::vector<const Kernel*> runnable_kernels() {
  std::vector<const Kernel*> kernels{&portable_kernel};
#ifdef __x86_64__
  // These also check that the operating system saves the wider registers.
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("aes");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw");
  const bool vaes = avx2 && __builtin_cpu_supports("vaes");
  const bool gfni = vaes && __builtin_cpu_supports("gfni");
  if (avx2) kernels.push_back(&avx2_kernel);
  if (avx512) kernels.push_back(&avx512_kernel);
  if (vaes) kernels.push_back(&avx2_vaes_kernel);
  if (gfni) kernels.push_back(&avx2_gfni_kernel);
  if (gfni && avx512) kernels.push_back(&avx512_gfni_kernel);
#endif
  return kernels;
}

const Kernel& fastest_kernel() {
  static const Kernel& fastest = *runnable_kernels().back();
  return fastest;
}

}  // namespace sherd::sharing
