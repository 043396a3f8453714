#include "sharing/kernels/choice.hpp"

#include <numeric>

#include "base/log.hpp"
#include "sharing/block_cipher.hpp"

namespace sherd::sharing {
namespace {

/// Takes every path through the kernel: lines and curves, runs of each length, and both edges.
std::vector<uint8_t> sample_of(const Kernel& kernel) {
  constexpr size_t offset = 3;
  constexpr size_t count = 2047;
  constexpr uint8_t x[] = {1, 2, 3, 4, 5, 6, 7};
  constexpr size_t holders = std::size(x);
  std::vector<uint8_t> secret(offset + count);
  std::iota(secret.begin(), secret.end(), uint8_t{0});
  KeySchedule schedule{};
  std::iota(schedule.bytes, schedule.bytes + aes_key_bytes, uint8_t{1});
  kernel.expand_key(schedule);

  std::vector<uint8_t> sample((2 * holders + 1) * count);
  uint8_t* rows[2 * holders + 1];
  for (size_t row = 0; row < std::size(rows); ++row) rows[row] = sample.data() + row * count;
  kernel.evaluate({secret.data(), &schedule, 1}, offset, count, {x, rows, holders});
  kernel.evaluate({secret.data(), &schedule, 3}, offset, count, {x, rows + holders, holders});
  kernel.weighted_sum(rows + holders, x, holders, 0, count, rows[2 * holders]);
  constexpr size_t blocks = 3;
  BlockCipher(CipherKey(schedule.bytes, aes_key_bytes), kernel).encrypt(secret.data(), blocks);
  sample.insert(sample.end(), secret.begin(), secret.begin() + blocks * aes_block_bytes);
  return sample;
}

}  // namespace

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

const Kernel& last_sound(const std::vector<const Kernel*>& kernels) {
  const std::vector<uint8_t> expected = sample_of(portable_kernel);
  for (auto kernel = kernels.rbegin(); kernel != kernels.rend(); ++kernel) {
    if (sample_of(**kernel) == expected) return **kernel;
    log::warning("the {} kernel gives wrong results here, so a slower one is used; build with another compiler",
                 (*kernel)->name);
  }
  return portable_kernel;
}

const Kernel& fastest_kernel() {
  static const Kernel& fastest = last_sound(runnable_kernels());
  return fastest;
}

}  // namespace sherd::sharing
