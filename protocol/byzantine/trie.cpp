#include "protocol/byzantine/trie.hpp"

#include <algorithm>

namespace sherd::byzantine {
namespace {

struct Item {
  Path path{};
  /// Zeros until it is asked for.
  mutable Digest digest{};
  std::shared_ptr<Entry> entry;
};

size_t digit_of(const Path& path, size_t depth) {
  return depth % 2 == 0 ? path[depth / 2] >> 4 : path[depth / 2] & 0xf;
}

/// These three spare nearly all calls of memcmp.
bool same(const Path& left, const Path& right) { return __builtin_memcmp(left.data(), right.data(), sizeof left) == 0; }

bool is_known(const Digest& digest) {
  static constexpr Digest zeros{};
  return __builtin_memcmp(digest.data(), zeros.data(), sizeof digest) != 0;
}

bool precedes(const Path& left, const Path& right) {
  const auto start = [](const Path& path) { return __builtin_bswap64(load<uint64_t>(path.data())); };
  return start(left) != start(right) ? start(left) < start(right) : !same(left, right) && left < right;
}

template <typename Items>
auto place_in(Items& leaf, const Path& path) {
  return std::ranges::lower_bound(leaf, path, precedes, &Item::path);
}

void prefetch(const void* start, size_t bytes) {
  constexpr size_t cache_line = 64;
  for (size_t at = 0; at < bytes + cache_line - 1; at += cache_line)
    __builtin_prefetch(static_cast<const char*>(start) + at);
}

/// make_shared puts the count of owners just before the object.
void prefetch_count(const void* object) {
  if (object != nullptr) __builtin_prefetch(static_cast<const char*>(object) - sizeof(uint64_t), 1);
}

}  // namespace

struct Trie::Node {
  size_t count = 0;
  /// Just one of the two is not empty.
  std::vector<std::shared_ptr<Node>> fork;
  std::vector<Item> leaf;
  mutable Digest digest{};

  explicit Node(size_t entries = 0) : count(entries) {}
  Node(const Node&) = default;
  Node& operator=(const Node&) = delete;
  ~Node() { prefetch_counts(); }

  /// Copying or dropping a node changes all these, and each atomic change would wait for its own line.
  void prefetch_counts() const {
    for (const std::shared_ptr<Node>& branch : fork) prefetch_count(branch.get());
    for (const Item& item : leaf) prefetch_count(item.entry.get());
  }

  /// Makes it one that no other trie shares, to be changed.
  static Node& own(std::shared_ptr<Node>& node) {
    if (node == nullptr) node = std::make_shared<Node>();
    if (node.use_count() != 1) {
      node->prefetch_counts();
      node = std::make_shared<Node>(*node);
    }
    node->digest = {};
    return *node;
  }

  static std::shared_ptr<Entry> put(std::shared_ptr<Node>& place, size_t depth, Item item) {
    Node& node = own(place);
    if (node.fork.empty()) {
      const auto at = place_in(node.leaf, item.path);
      if (at != node.leaf.end() && same(at->path, item.path)) return std::exchange(*at, std::move(item)).entry;
      node.leaf.insert(at, std::move(item));
      if (++node.count > leaf_entries) node.split(depth);
      return nullptr;
    }
    const size_t digit = digit_of(item.path, depth);
    std::shared_ptr<Entry> replaced = put(node.fork[digit], depth + 1, std::move(item));
    if (replaced == nullptr) ++node.count;
    return replaced;
  }

  void split(size_t depth) {
    fork.resize(fan);
    for (Item& item : std::exchange(leaf, {})) {
      const size_t digit = digit_of(item.path, depth);
      put(fork[digit], depth + 1, std::move(item));
    }
  }

  static std::shared_ptr<Entry> erase(std::shared_ptr<Node>& place, size_t depth, const Path& path) {
    Node& node = own(place);
    std::shared_ptr<Entry> erased;
    if (node.fork.empty()) {
      const auto at = place_in(node.leaf, path);
      erased = std::move(at->entry);
      node.leaf.erase(at);
    } else {
      erased = erase(node.fork[digit_of(path, depth)], depth + 1, path);
    }
    if (--node.count == leaf_entries) node.join();
    if (node.count == 0) place.reset();
    return erased;
  }

  /// None of its branches has enough entries to be a fork.
  void join() {
    for (const std::shared_ptr<Node>& branch : std::exchange(fork, {})) {
      if (branch != nullptr) leaf.insert(leaf.end(), branch->leaf.begin(), branch->leaf.end());
    }
  }

  static Digest hash(const Node* node) {
    if (node == nullptr) return {};
    if (is_known(node->digest)) return node->digest;
    for (const std::shared_ptr<Node>& branch : node->fork) {
      if (branch != nullptr) prefetch(branch.get(), sizeof(Node));
    }
    for (const Item& item : node->leaf) {
      if (!is_known(item.digest)) prefetch(item.entry.get(), sizeof(Entry));
    }
    std::array<Digest, std::max(fan, leaf_entries)> parts{};
    size_t count = 0;
    for (const std::shared_ptr<Node>& branch : node->fork) parts[count++] = hash(branch.get());
    for (const Item& item : node->leaf) {
      if (!is_known(item.digest)) item.digest = item.entry->digest();
      parts[count++] = item.digest;
    }
    return node->digest = node->fork.empty() ? digest_of("leaf", flat(std::span(parts).first(count)))
                                             : digest_of_fork(std::span(parts).first(count));
  }

  static ByteView flat(std::span<const Digest> digests) {
    return {reinterpret_cast<const uint8_t*>(digests.data()), digests.size_bytes()};
  }
};

const Entry* Trie::find(const Path& path) const {
  const Node* node = root_.get();
  for (size_t depth = 0; node != nullptr && !node->fork.empty(); ++depth)
    node = node->fork[digit_of(path, depth)].get();
  if (node == nullptr) return nullptr;
  const auto at = place_in(node->leaf, path);
  return at != node->leaf.end() && same(at->path, path) ? at->entry.get() : nullptr;
}

/// All the paths go down one level at a time, so that their waits for memory overlap.
void Trie::fetch(std::span<const Path> paths) const {
  std::array<const Node*, warm_paths> nodes{};
  nodes.fill(root_.get());
  for (size_t depth = 0, deeper = 1; root_ != nullptr && std::exchange(deeper, 0) != 0; ++depth) {
    const auto is_fork = [&](size_t index) { return nodes[index] != nullptr && !nodes[index]->fork.empty(); };
    for (size_t index = 0; index < paths.size(); ++index) {
      if (is_fork(index)) __builtin_prefetch(&nodes[index]->fork[digit_of(paths[index], depth)]);
    }
    for (size_t index = 0; index < paths.size(); ++index) {
      if (!is_fork(index)) continue;
      nodes[index] = nodes[index]->fork[digit_of(paths[index], depth)].get();
      if (nodes[index] != nullptr) prefetch(nodes[index], sizeof(Node));
      ++deeper;
    }
  }
  for (const Node* node : std::span(nodes).first(paths.size())) {
    if (node != nullptr) prefetch(node->leaf.data(), node->leaf.size() * sizeof(Item));
  }
  std::array<const Entry*, warm_paths> entries{};
  for (size_t index = 0; index < paths.size(); ++index) {
    if (nodes[index] == nullptr) continue;
    const auto at = place_in(nodes[index]->leaf, paths[index]);
    if (at != nodes[index]->leaf.end()) prefetch(entries[index] = at->entry.get(), sizeof(Entry));
  }
  for (const Entry* entry : std::span(entries).first(paths.size())) {
    if (entry != nullptr && entry->record() != nullptr) __builtin_prefetch(entry->record()->bare.data());
  }
}

Entry& Trie::edit(const Path& path) {
  Node* node = &Node::own(root_);
  for (size_t depth = 0; !node->fork.empty(); ++depth) node = &Node::own(node->fork[digit_of(path, depth)]);
  const auto at = place_in(node->leaf, path);
  SHERD_ASSERT(at != node->leaf.end() && same(at->path, path));
  if (at->entry.use_count() != 1) at->entry = std::make_shared<Entry>(*at->entry);
  at->digest = {};
  return *at->entry;
}

std::shared_ptr<const Entry> Trie::put(Entry entry) {
  const Path path = entry.path;
  return Node::put(root_, 0, {path, {}, std::make_shared<Entry>(std::move(entry))});
}

std::shared_ptr<const Entry> Trie::erase(const Path& path) {
  return find(path) != nullptr ? Node::erase(root_, 0, path) : nullptr;
}

Digest Trie::digest() const { return Node::hash(root_.get()); }

Digest Trie::digest_of_fork(std::span<const Digest> branches) { return digest_of("fork", Node::flat(branches)); }

Trie Trie::at(const Route& route) const {
  const std::shared_ptr<Node>* node = &root_;
  for (const uint8_t digit : route) {
    if (*node == nullptr || digit >= (*node)->fork.size()) return {};
    node = &(*node)->fork[digit];
  }
  return Trie(*node);
}

Branch Trie::top() const {
  Branch top;
  if (root_ == nullptr) return top;
  for (const std::shared_ptr<Node>& branch : root_->fork) top.fork.push_back(Node::hash(branch.get()));
  for (const Item& item : root_->leaf) top.leaf.push_back(item.entry->without_shares());
  return top;
}

Trie Trie::leaf_of(const std::vector<Entry>& entries) {
  SHERD_ASSERT(!entries.empty() && entries.size() <= leaf_entries);
  auto node = std::make_shared<Node>(entries.size());
  // The digest does not cover shares, so any that came with them could be false.
  for (const Entry& entry : entries)
    node->leaf.push_back({entry.path, {}, std::make_shared<Entry>(entry.without_shares())});
  return Trie(std::move(node));
}

Trie Trie::fork_of(const std::vector<Trie>& branches) {
  SHERD_ASSERT(branches.size() == fan);
  auto node = std::make_shared<Node>();
  for (const Trie& branch : branches) {
    node->fork.push_back(branch.root_);
    node->count += branch.root_ != nullptr ? branch.root_->count : 0;
  }
  return Trie(std::move(node));
}

Trie::Cursor::Cursor(const Trie& trie) : root_(trie.root_) {
  if (root_ != nullptr) way_.emplace_back(root_.get(), 0);
}

const Entry* Trie::Cursor::next() {
  while (!way_.empty()) {
    const Node& node = *way_.back().first;
    const size_t index = way_.back().second++;
    if (index < node.leaf.size()) return node.leaf[index].entry.get();
    if (index >= node.fork.size()) {
      way_.pop_back();
    } else if (node.fork[index] != nullptr) {
      way_.emplace_back(node.fork[index].get(), 0);
    }
  }
  return nullptr;
}

}  // namespace sherd::byzantine
