// A Merkle trie of entries. Its shape and its digest depend on the entries alone, and not on how they came.
//
// A copy costs nothing: the two share their branches, and a change copies only the way to its entry. So a checkpoint
// can be frozen, served and written out while execution goes on, and a digest costs only what has changed since the
// last.
#pragma once

#include "protocol/byzantine/holdings.hpp"

namespace sherd::byzantine {

class Trie {
  struct Node;

 public:
  static constexpr size_t fan = 16;
  /// A branch with more entries than this is a fork.
  static constexpr size_t leaf_entries = 16;

  /// About as many paths as the cache keeps warm.
  static constexpr size_t warm_paths = 64;

  Trie() = default;

  const Entry* find(const Path& path) const;
  /// Brings the entries of the first few items into the processor's cache, and gives the rest. It changes nothing.
  template <typename Item, typename PathOf>
  std::span<const Item> warm(std::span<const Item> items, PathOf path_of) const {
    std::array<Path, warm_paths> paths{};
    const size_t count = std::min(items.size(), warm_paths);
    for (size_t index = 0; index < count; ++index) paths[index] = path_of(items[index]);
    fetch(std::span(paths).first(count));
    return items.subspan(count);
  }
  /// The entry must be there. Valid until the next call.
  Entry& edit(const Path& path);
  /// These two give the entry that was there, if any.
  std::shared_ptr<const Entry> put(Entry entry);
  std::shared_ptr<const Entry> erase(const Path& path);

  /// Zeros if it is empty.
  Digest digest() const;

  /// Empty if there is no such branch. It takes any route at all.
  Trie at(const Route& route) const;
  /// Its top, without shares.
  Branch top() const;
  static Digest digest_of_fork(std::span<const Digest> branches);
  /// Parts of a trie whose digest is known. They are only sound once they match it.
  static Trie leaf_of(const std::vector<Entry>& entries);
  static Trie fork_of(const std::vector<Trie>& branches);

  /// Reads a trie as it was when the cursor was made.
  class Cursor {
   public:
    explicit Cursor(const Trie& trie);
    /// Null at the end.
    const Entry* next();

   private:
    std::shared_ptr<const Node> root_;
    std::vector<std::pair<const Node*, size_t>> way_;
  };

 private:
  explicit Trie(std::shared_ptr<Node> root) : root_(std::move(root)) {}
  void fetch(std::span<const Path> paths) const;

  std::shared_ptr<Node> root_;
};

}  // namespace sherd::byzantine
