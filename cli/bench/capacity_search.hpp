// Chooses the loads that find a capacity: the highest load that the responses trail by no more than 1%. It doubles or
// halves the load until one is sustained and one is not, and then bisects.
#pragma once

#include <cstdint>
#include <optional>

namespace sherd::cli::bench {

/// The paper's rule.
inline constexpr double tolerated_shortfall = 0.01;
inline constexpr uint32_t highest_rate = 100'000'000;

class CapacitySearch {
 public:
  static constexpr unsigned most_trials = 31;
  /// It ends when the two bounds are this close.
  static constexpr double precision = 0.03;
  /// One pause at the end of a run can cause a shortfall of up to this, so such a load gets a second chance.
  static constexpr double narrow_shortfall = 0.1;

  explicit CapacitySearch(double first_rate);

  /// In requests a second. Nothing once the search is over.
  std::optional<uint32_t> next() const { return next_; }
  /// The share of the load of next() that the responses fell short by.
  void record(double shortfall);

  std::optional<uint32_t> highest_sustained() const { return sustained_; }
  std::optional<uint32_t> lowest_unsustained() const { return unsustained_; }
  /// Whether there are both bounds, within `precision` of each other.
  bool converged() const;

 private:
  std::optional<uint32_t> choose() const;

  std::optional<uint32_t> next_;
  std::optional<uint32_t> sustained_;
  std::optional<uint32_t> unsustained_;
  bool second_chance_ = false;
  unsigned trials_ = 0;
};

}  // namespace sherd::cli::bench
