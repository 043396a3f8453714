// Latencies in constant memory. The count, extremes, mean and deviation are exact. A percentile is never below the
// true one, and less than 1% above it.
#pragma once

#include <cstdint>
#include <vector>

#include "base/clock.hpp"

namespace sherd::cli::bench {

class Histogram {
 public:
  /// A negative latency counts as zero.
  void record(Duration latency);
  void merge(const Histogram& other);

  uint64_t count() const { return count_; }
  /// All of these are zero while it is empty.
  Duration least() const { return count_ == 0 ? Duration{} : least_; }
  Duration most() const { return most_; }
  Duration mean() const;
  Duration deviation() const;
  /// The least latency that `percent` of the samples do not exceed.
  Duration percentile(double percent) const;

 private:
  /// It grows to the largest sample's bucket, and so to 57 KiB at most.
  std::vector<uint64_t> buckets_;
  uint64_t count_ = 0;
  Duration least_ = Duration::max();
  Duration most_{};
  double sum_ = 0;
  double sum_of_squares_ = 0;
};

}  // namespace sherd::cli::bench
