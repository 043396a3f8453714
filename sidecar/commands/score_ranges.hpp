// The three ways to name a range of a sorted set, and the words of ZRANGE and its kin.
#pragma once

#include "sidecar/commands/elements.hpp"

namespace sherd::sidecar {

enum class RangeKind : uint8_t { rank, score, name };

class SortedRange {
 public:
  /// Refuses words that are no bounds of that kind. The words must outlive it.
  SortedRange(RangeKind kind, std::string_view low, std::string_view high);

  /// A range of ranks is counted from that end. One of names means something only if all scores are equal.
  Ranks within(const Collection& members, End from = End::front) const;

 private:
  struct Bound {
    int64_t rank = 0;
    double score = 0;
    std::string_view name;
    bool excluded = false;
    /// -1 or 1 for one that is below or above every name.
    int beyond = 0;
  };

  Bound bound_in(std::string_view word) const;
  /// How many members lie before the bound, with or without those equal to it.
  size_t count_before(const Collection& members, const Bound& bound, bool with_equal) const;

  RangeKind kind_;
  Bound low_;
  Bound high_;
};

/// What the command's name settles. Options may settle the rest.
struct RangeForm {
  std::optional<RangeKind> kind;
  std::optional<End> from;
  bool stores = false;
};

struct Selection {
  Elements members;
  bool with_scores = false;
};

/// The words start with the key.
Selection select_range(const KeyspaceCall& call, Arguments words, RangeForm form);

}  // namespace sherd::sidecar
