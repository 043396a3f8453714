#include "cli/bench/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace sherd::cli::bench {
namespace {

/// Each doubling is cut into 128 buckets.
constexpr unsigned precision_bits = 7;

size_t bucket_of(uint64_t value) {
  const unsigned shift =
      std::max(static_cast<unsigned>(std::bit_width(value)), precision_bits + 1) - precision_bits - 1;
  return (size_t{shift} << precision_bits) + (value >> shift);
}

uint64_t top_of(size_t bucket) {
  const size_t shift = std::max<size_t>(bucket >> precision_bits, 1) - 1;
  return ((bucket - (shift << precision_bits) + 1) << shift) - 1;
}

}  // namespace

void Histogram::record(Duration latency) {
  latency = std::max(latency, Duration{});
  const size_t bucket = bucket_of(latency.count());
  if (bucket >= buckets_.size()) buckets_.resize(bucket + 1);
  ++buckets_[bucket];
  ++count_;
  least_ = std::min(least_, latency);
  most_ = std::max(most_, latency);
  const auto value = static_cast<double>(latency.count());
  sum_ += value;
  sum_of_squares_ += value * value;
}

void Histogram::merge(const Histogram& other) {
  buckets_.resize(std::max(buckets_.size(), other.buckets_.size()));
  for (size_t bucket = 0; bucket < other.buckets_.size(); ++bucket) buckets_[bucket] += other.buckets_[bucket];
  count_ += other.count_;
  least_ = std::min(least_, other.least_);
  most_ = std::max(most_, other.most_);
  sum_ += other.sum_;
  sum_of_squares_ += other.sum_of_squares_;
}

Duration Histogram::mean() const {
  return Duration(count_ == 0 ? 0 : std::llround(sum_ / static_cast<double>(count_)));
}

Duration Histogram::deviation() const {
  if (count_ == 0) return {};
  const auto samples = static_cast<double>(count_);
  return Duration(std::llround(std::sqrt(std::max(0.0, (sum_of_squares_ - sum_ * sum_ / samples) / samples))));
}

Duration Histogram::percentile(double percent) const {
  // 99.9% of 1,000 is a hair over 999 in binary, and must not round up to the last sample.
  const double exact = percent / 100 * static_cast<double>(count_) * (1 - 1e-14);
  const auto rank = std::max<uint64_t>(1, static_cast<uint64_t>(std::ceil(exact)));
  uint64_t seen = 0;
  for (size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (seen >= rank) return std::min(most_, Duration(top_of(bucket)));
  }
  return most_;
}

}  // namespace sherd::cli::bench
