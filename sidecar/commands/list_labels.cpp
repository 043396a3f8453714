#include "sidecar/commands/list_labels.hpp"

#include "sidecar/commands/elements.hpp"

namespace sherd::sidecar {
namespace {

constexpr uint64_t middle_label = uint64_t{1} << 63;
constexpr uint64_t usual_gap = uint64_t{1} << 16;

struct Spacing {
  uint64_t first = 0;
  uint64_t gap = 0;
};

/// For the elements of the window and one more, between the labels of those around it.
std::optional<Spacing> find_spacing(const Collection& list, Ranks window) {
  const bool at_front = window.first == 0;
  const bool at_back = window.end == list.size();
  const uint64_t count = window.size() + 1;
  const uint64_t low = at_front ? 0 : list.at(window.first - 1).label();
  const uint64_t high = at_back ? UINT64_MAX : list.at(window.end).label();
  // A wider window must leave wider gaps, or the same elements would be moved again and again.
  const uint64_t widest = (high - low) / (count + 1);
  if (widest < count) return std::nullopt;
  if (!at_front && !at_back) return Spacing{low + widest, widest};
  // The room at the ends is saved for pushes.
  const uint64_t gap = std::min(widest, std::max(usual_gap, count));
  if (at_front && at_back) return Spacing{middle_label - count / 2 * gap, gap};
  return Spacing{at_back ? low + gap : high - count * gap, gap};
}

void spread(const Keys& keys, std::string_view key, Ranks window, Spacing spacing, size_t rank,
            std::string_view value) {
  // A new label may be another element's old one, so all are copied first.
  std::vector<uint64_t> old_labels;
  std::vector<std::string> values;
  for (const Element& element : elements_in(keys.all().find(key)->collection(), window)) {
    old_labels.push_back(element.label());
    values.emplace_back(element.value);
  }
  values.emplace(values.begin() + static_cast<ptrdiff_t>(rank - window.first), value);
  for (size_t index = 0; index < values.size(); ++index) {
    keys.put_element(key, Type::list, {Word(spacing.first + index * spacing.gap), values[index]});
  }
  for (const uint64_t label : old_labels) {
    const uint64_t distance = label - spacing.first;
    const bool reused = label >= spacing.first && distance % spacing.gap == 0 && distance / spacing.gap < values.size();
    if (!reused) keys.erase_element(key, Word(label));
  }
}

}  // namespace

void insert_in_list(const Keys& keys, std::string_view key, size_t rank, std::string_view value) {
  const Item* item = keys.all().find(key);
  if (item == nullptr) {
    keys.put_element(key, Type::list, {Word(middle_label), value});
    return;
  }
  const Collection& list = item->collection();
  if (const std::optional<Spacing> spacing = find_spacing(list, {rank, rank})) {
    keys.put_element(key, Type::list, {Word(spacing->first), value});
    return;
  }
  for (size_t reach = 1;; reach *= 2) {
    const Ranks window{rank - std::min(rank, reach), std::min(list.size(), rank + reach)};
    if (const std::optional<Spacing> spacing = find_spacing(list, window)) {
      return spread(keys, key, window, *spacing, rank, value);
    }
    SHERD_ASSERT(window.size() < list.size());
  }
}

}  // namespace sherd::sidecar
