#include "sidecar/state/collection.hpp"

#include <xxhash.h>

#include <cmath>
#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>

namespace sherd::sidecar {
namespace {

/// Some clients hold a scan's place in a double.
constexpr int place_bits = 52;

struct Node {
  /// Decides nearly every comparison without a look at the text.
  uint64_t order = 0;
  /// The name, and then the value.
  const char* text = nullptr;
  uint32_t name_size = 0;
  uint32_t value_size = 0;

  Element element() const { return {{text, name_size}, {text + name_size, value_size}}; }
  bool operator<(const Node& other) const {
    return order != other.order ? order < other.order : element().name < other.element().name;
  }
};

using Tree = __gnu_pbds::tree<Node, __gnu_pbds::null_type, std::less<>, __gnu_pbds::rb_tree_tag,
                              __gnu_pbds::tree_order_statistics_node_update>;

/// To search by name.
Node probe_for(Type type, std::string_view name) {
  const uint64_t order =
      type == Type::list ? Word::number_in(name) : XXH3_64bits(name.data(), name.size()) >> (64 - place_bits);
  return {order, name.data(), static_cast<uint32_t>(name.size())};
}

Node ranked_by_score(Node node, double score) {
  constexpr uint64_t sign = uint64_t{1} << 63;
  // The two zeros are one score.
  const auto bits = std::bit_cast<uint64_t>(score == 0 ? 0.0 : score);
  node.order = (bits & sign) != 0 ? ~bits : bits | sign;
  return node;
}

size_t cost_of(Type type, const Node& node) {
  return Collection::element_overhead_bytes * (type == Type::sorted_set ? 2 : 1) + node.name_size + node.value_size;
}

}  // namespace

bool fits_type(Type type, const Element& element) {
  switch (type) {
    case Type::hash:
      return true;
    case Type::list:
      return element.name.size() == sizeof(uint64_t);
    case Type::set:
      return element.value.empty();
    case Type::sorted_set:
      return element.value.size() == sizeof(double) && !std::isnan(element.score());
    default:
      return false;
  }
}

struct Collection::Trees {
  /// Owns the nodes' text.
  Tree by_name;
  std::optional<Tree> by_score;

  const Tree& ranked() const { return by_score ? *by_score : by_name; }
};

Collection::Collection(Type type) : type_(type), trees_(std::make_unique<Trees>()) {
  if (type == Type::sorted_set) trees_->by_score.emplace();
}

Collection::~Collection() {
  for (const Node& node : trees_->by_name) delete[] node.text;
}

size_t Collection::size() const { return trees_->by_name.size(); }

std::optional<Element> Collection::find(std::string_view name) const {
  const auto found = trees_->by_name.find(probe_for(type_, name));
  return found == trees_->by_name.end() ? std::nullopt : std::optional(found->element());
}

Element Collection::at(size_t rank) const {
  SHERD_ASSERT(rank < size());
  return trees_->ranked().find_by_order(rank)->element();
}

size_t Collection::rank_of(const Element& present) const {
  const Node probe = probe_for(type_, present.name);
  return trees_->ranked().order_of_key(trees_->by_score ? ranked_by_score(probe, present.score()) : probe);
}

size_t Collection::partition_point(const std::function<bool(const Element&)>& test) const {
  const Tree& tree = trees_->ranked();
  size_t rank = 0;
  for (auto branch = tree.node_begin(); branch != tree.node_end();) {
    const auto left = branch.get_l_child();
    if (test((*branch)->element())) {
      rank += 1 + (left == tree.node_end() ? 0 : left.get_metadata());
      branch = branch.get_r_child();
    } else {
      branch = left;
    }
  }
  return rank;
}

void Collection::walk(size_t rank, const Visitor& visit) const {
  const Tree& tree = trees_->ranked();
  for (auto node = tree.find_by_order(rank); node != tree.end() && visit(node->element());) ++node;
}

void Collection::walk_back(size_t rank, const Visitor& visit) const {
  if (rank >= size()) return;
  for (auto node = trees_->ranked().find_by_order(rank); visit(node->element()) && rank != 0; --rank) --node;
}

uint64_t Collection::scan(uint64_t place, const Visitor& visit) const {
  const Tree& tree = trees_->by_name;
  bool wanted = true;
  for (auto node = tree.lower_bound({.order = place}); node != tree.end(); ++node) {
    // A place cannot stand between two names with one hash.
    if (!wanted && node->order != place) return node->order;
    place = node->order;
    wanted = visit(node->element()) && wanted;
  }
  return 0;
}

bool Collection::scan_after(const std::optional<std::string>& name, const Visitor& visit) const {
  const Tree& tree = trees_->by_name;
  auto node = name ? tree.upper_bound(probe_for(type_, *name)) : tree.begin();
  for (bool wanted = true; wanted && node != tree.end(); ++node) wanted = visit(node->element());
  return node == tree.end();
}

void Collection::put(const Element& element) {
  SHERD_ASSERT(fits_type(type_, element));
  Node node = probe_for(type_, element.name);
  const auto present = trees_->by_name.find(node);
  const bool replaces = present != trees_->by_name.end();
  if (replaces && present->element().value == element.value) return;
  char* text = new char[element.name.size() + element.value.size()];
  std::ranges::copy(element.value, std::ranges::copy(element.name, text).out);
  node.text = text;
  node.value_size = static_cast<uint32_t>(element.value.size());
  if (replaces) erase(node.element().name);
  trees_->by_name.insert(node);
  if (trees_->by_score) trees_->by_score->insert(ranked_by_score(node, node.element().score()));
  memory_bytes_ += cost_of(type_, node);
}

void Collection::erase(std::string_view name) {
  const auto found = trees_->by_name.find(probe_for(type_, name));
  if (found == trees_->by_name.end()) return;
  const Node node = *found;
  if (trees_->by_score) trees_->by_score->erase(ranked_by_score(node, node.element().score()));
  trees_->by_name.erase(found);
  memory_bytes_ -= cost_of(type_, node);
  delete[] node.text;
}

void Collection::shed(size_t bytes) {
  const size_t kept = memory_bytes_ - std::min(memory_bytes_, bytes);
  while (memory_bytes_ > kept) erase(trees_->by_name.begin()->element().name);
}

bool Collection::operator==(const Collection& other) const {
  const auto same = [](const Node& one, const Node& another) {
    return one.element().name == another.element().name && one.element().value == another.element().value;
  };
  const Tree& ours = trees_->by_name;
  return type_ == other.type_ && size() == other.size() &&
         std::equal(ours.begin(), ours.end(), other.trees_->by_name.begin(), same);
}

}  // namespace sherd::sidecar
