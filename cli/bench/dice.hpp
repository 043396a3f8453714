// Cheap random numbers that a seed repeats (SplitMix64). Not for secrets.
#pragma once

#include <cstdint>

namespace sherd::cli::bench {

class Dice {
 public:
  using result_type = uint64_t;

  explicit Dice(uint64_t seed) : state_(seed) {}

  static constexpr uint64_t min() { return 0; }
  static constexpr uint64_t max() { return UINT64_MAX; }
  uint64_t operator()() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  uint32_t below(uint32_t bound) { return static_cast<uint32_t>((((*this)() >> 32) * bound) >> 32); }
  /// Above 0, and up to 1.
  double fraction() { return static_cast<double>(((*this)() >> 11) + 1) * 0x1p-53; }

 private:
  uint64_t state_;
};

}  // namespace sherd::cli::bench
