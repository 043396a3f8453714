#include "sidecar/commands/set_algebra.hpp"

#include <cmath>
#include <unordered_map>

namespace sherd::sidecar {
namespace {

double score_of(const Element& element) { return element.value.empty() ? 1 : element.score(); }

/// Infinity less itself, or times zero, counts as zero.
double number_or_zero(double score) { return std::isnan(score) ? 0 : score; }

double aggregated(Aggregate aggregate, double so_far, double score) {
  if (aggregate == Aggregate::sum) return number_or_zero(so_far + score);
  return aggregate == Aggregate::least ? std::min(so_far, score) : std::max(so_far, score);
}

void walk(const Source& source, const Collection::Visitor& visit) {
  if (source.item != nullptr) source.item->collection().walk(0, visit);
}

std::vector<Scored> unite(const std::vector<Source>& sources, Aggregate aggregate) {
  limit_gathering(sources.back().size());
  std::vector<Scored> members;
  std::unordered_map<std::string_view, size_t> places(sources.back().size());
  for (const Source& source : sources) {
    walk(source, [&](const Element& element) {
      const double score = number_or_zero(source.weight * score_of(element));
      const auto [place, is_new] = places.try_emplace(element.name, members.size());
      if (is_new) members.push_back({element.name, score});
      if (!is_new) members[place->second].score = aggregated(aggregate, members[place->second].score, score);
      limit_gathering(members.size());
      return true;
    });
  }
  return members;
}

std::vector<Scored> intersect(const std::vector<Source>& sources, const Recipe& recipe) {
  std::vector<Scored> members;
  walk(sources[0], [&](const Element& element) {
    double score = number_or_zero(sources[0].weight * score_of(element));
    for (const Source& other : std::span(sources).subspan(1)) {
      const std::optional<Element> found = other.item->collection().find(element.name);
      if (!found) return true;
      score = aggregated(recipe.aggregate, score, other.weight * score_of(*found));
    }
    members.push_back({element.name, score});
    return members.size() != recipe.limit;
  });
  return members;
}

std::vector<Scored> subtract(const std::vector<Source>& sources) {
  if (sources[0].item == nullptr) return {};
  const Collection& whole = sources[0].item->collection();
  std::vector<Scored> members;
  whole.walk(0, [&](const Element& element) { return members.push_back({element.name, score_of(element)}), true; });
  std::vector<bool> dropped(members.size());
  for (const Source& other : std::span(sources).subspan(1)) {
    if (other.size() >= members.size()) {
      for (size_t rank = 0; rank < members.size(); ++rank) {
        if (!dropped[rank] && other.item->collection().find(members[rank].name)) dropped[rank] = true;
      }
      continue;
    }
    walk(other, [&](const Element& element) {
      if (const std::optional<Element> found = whole.find(element.name)) dropped[whole.rank_of(*found)] = true;
      return true;
    });
  }
  size_t kept = 0;
  for (size_t rank = 0; rank < members.size(); ++rank) {
    if (!dropped[rank]) members[kept++] = members[rank];
  }
  members.resize(kept);
  return members;
}

}  // namespace

std::vector<Scored> combine(std::vector<Source> sources, const Recipe& recipe) {
  std::vector<const Item*> items(sources.size());
  std::ranges::transform(sources, items.begin(), &Source::item);
  limit_repeats(std::move(items));
  if (recipe.operation == SetOperation::subtract) return subtract(sources);
  // Sums of doubles depend on their order, and Redis too takes the smallest source first.
  std::ranges::stable_sort(sources, {}, &Source::size);
  return recipe.operation == SetOperation::unite ? unite(sources, recipe.aggregate) : intersect(sources, recipe);
}

void store_members(KeyspaceCall& call, Type type, const std::vector<Scored>& members) {
  limit_edits(members.size());
  const std::string_view key = call.arguments[1];
  call.keys.erase(key);
  for (const Scored& member : members) {
    const Word score = score_word(member.score);
    call.keys.put_element(key, type, {member.name, type == Type::set ? std::string_view() : score});
    if (call.exhausted()) break;
  }
  call.reply.count(members.size());
}

}  // namespace sherd::sidecar
