// Figures that the sidecar keeps for the operator. Only its thread writes them, and any thread may read.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "base/clock.hpp"

namespace sherd {

class Gauge {
 public:
  void set(uint64_t value) { value_.store(value, std::memory_order_relaxed); }
  void add(uint64_t amount = 1) { set(get() + amount); }
  uint64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

inline constexpr size_t latency_buckets = 18;
/// The longest latency in a bucket: from 128 µs to 8 s, doubling. The last bucket has none.
constexpr Duration latency_bound(size_t bucket) { return 128us * (int64_t{1} << bucket); }

struct SidecarGauges {
  Gauge keys;
  Gauge memory_bytes;
  Gauge connections;
  Gauge commands;
  /// Requests that got NOQUORUM or UNCERTAIN.
  Gauge failures;
  std::array<Gauge, latency_buckets> latencies;
  Gauge latency_nanoseconds;

  void time(Duration latency) {
    const auto units = static_cast<uint64_t>((std::max<Duration>(latency, 1ns) - 1ns) / latency_bound(0));
    latencies[std::min<size_t>(std::bit_width(units), latency_buckets - 1)].add();
    latency_nanoseconds.add(static_cast<uint64_t>(latency.count()));
  }
};

}  // namespace sherd
