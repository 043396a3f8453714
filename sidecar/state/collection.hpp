// A hash, list, set or sorted set. Each is a set of named elements, so one pair of operations edits any of them, and an
// edit never depends on the other elements:
//
//   type        name                         value
//   hash        the field                    its value
//   set         the member                   empty
//   sorted set  the member                   its score, a double
//   list        a u64 label, rising in turn  the element
//
// Elements lie in balanced trees, so no edit moves many, and every call here but a walk takes logarithmic time. Their
// order is the same on every node: a sorted set's by score and member, a list's by label, and the others' by a hash.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "base/codec.hpp"

namespace sherd::sidecar {

/// The number is the type on disk.
enum class Type : uint8_t { string = 0, hash = 1, list = 2, set = 3, sorted_set = 4 };

/// A label, a score or any other number, as a name or a value.
class Word {
 public:
  explicit Word(uint64_t number) { std::memcpy(bytes_.data(), &number, bytes_.size()); }
  explicit Word(double score) : Word(std::bit_cast<uint64_t>(score)) {}
  operator std::string_view() const { return {bytes_.data(), bytes_.size()}; }

  static uint64_t number_in(std::string_view bytes) {
    SHERD_ASSERT(bytes.size() >= sizeof(uint64_t));
    return load<uint64_t>(bytes_of(bytes).data());
  }

 private:
  std::array<char, sizeof(uint64_t)> bytes_{};
};

/// Valid until that element is edited.
struct Element {
  std::string_view name;
  std::string_view value;

  uint64_t label() const { return Word::number_in(name); }
  double score() const { return std::bit_cast<double>(Word::number_in(value)); }
};

/// Whether a collection of that type may hold it.
bool fits_type(Type type, const Element& element);

class Collection {
 public:
  /// What an element costs beyond its name and value. A sorted set's costs twice this.
  static constexpr size_t element_overhead_bytes = 80;

  /// How far one copy of the state has got with this collection. It is kept here so that it survives a rename.
  struct CopyMark {
    uint64_t copy = 0;
    /// The last that was copied. A place would not do: any number of names can be made to share one.
    std::optional<std::string> name;
    bool done = false;
  };

  explicit Collection(Type type);
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  ~Collection();

  Type type() const { return type_; }
  size_t size() const;
  size_t memory_bytes() const { return memory_bytes_; }
  std::optional<Element> find(std::string_view name) const;

  /// Ranks count from zero.
  Element at(size_t rank) const;
  size_t rank_of(const Element& present) const;
  /// The rank of the first element that fails the test. Those that pass must all come before it.
  size_t partition_point(const std::function<bool(const Element&)>& test) const;

  /// Returns false to stop. It must not edit this collection.
  using Visitor = std::function<bool(const Element&)>;
  /// From that rank on, if there is one.
  void walk(size_t rank, const Visitor& visit) const;
  void walk_back(size_t rank, const Visitor& visit) const;

  /// Visits from a place until told to stop, and perhaps a little further, and returns the place after that. A scan
  /// starts at zero and ends there. It meets once every element that is present throughout, on whichever node it goes
  /// on. Places are below 2^53, except in a list, where they are labels.
  uint64_t scan(uint64_t place, const Visitor& visit) const;

  /// Visits in a scan's order, from the start or after a name that need not be present. True if it reached the end.
  bool scan_after(const std::optional<std::string>& name, const Visitor& visit) const;

  /// Either may be a view of an element of this collection.
  void put(const Element& element);
  void erase(std::string_view name);
  /// Erases elements until at least `bytes` are freed or none is left.
  void shed(size_t bytes);

  bool operator==(const Collection& other) const;

  mutable CopyMark copy_mark;

 private:
  struct Trees;

  Type type_;
  size_t memory_bytes_ = 0;
  std::unique_ptr<Trees> trees_;
};

}  // namespace sherd::sidecar
