// Unions, intersections and differences of sets and sorted sets. A set's members have the score 1. Each takes time in
// proportion to its sources at most.
#pragma once

#include "sidecar/commands/elements.hpp"

namespace sherd::sidecar {

inline constexpr std::string_view negative_limit_error = "ERR LIMIT can't be negative";

struct Source {
  /// Null if the key is absent.
  const Item* item = nullptr;
  double weight = 1;

  size_t size() const { return item == nullptr ? 0 : item->collection().size(); }
};

enum class SetOperation : uint8_t { unite, intersect, subtract };
enum class Aggregate : uint8_t { sum, least, greatest };

struct Recipe {
  SetOperation operation = SetOperation::unite;
  Aggregate aggregate = Aggregate::sum;
  /// An intersection stops at this many members, unless it is zero.
  size_t limit = 0;
};

struct Scored {
  std::string_view name;
  double score = 0;
};

/// In no particular order. The names are views of the sources' elements.
std::vector<Scored> combine(std::vector<Source> sources, const Recipe& recipe);

/// A score as it is stored. The two zeros are one.
inline Word score_word(double score) { return Word(score == 0 ? 0.0 : score); }

/// Replaces the command's first key, which may be a source, and replies with the count.
void store_members(KeyspaceCall& call, Type type, const std::vector<Scored>& members);

}  // namespace sherd::sidecar
