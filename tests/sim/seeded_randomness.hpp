// Randomness that a seed replays. Not for secrets.
#pragma once

#include <algorithm>
#include <random>

#include "base/randomness.hpp"

namespace sherd::sim {

class SeededRandomness final : public Randomness {
 public:
  explicit SeededRandomness(uint64_t seed) : engine_(seed) {}

  void fill(MutableBytes out) override {
    while (!out.empty()) {
      const uint64_t word = engine_();
      const size_t count = std::min(out.size(), sizeof word);
      std::memcpy(out.data(), &word, count);
      out = out.subspan(count);
    }
  }

  uint64_t below(uint64_t bound) { return engine_() % bound; }
  bool chance(double probability) { return static_cast<double>(engine_() >> 11) * 0x1p-53 < probability; }

 private:
  std::mt19937_64 engine_;
};

}  // namespace sherd::sim
