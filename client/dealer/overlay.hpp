// A job's own copy of the keys that it names. Commands run against it, and what they did becomes one transaction, on
// condition that nothing which was read has changed.
#pragma once

#include <unordered_map>

#include "client/dealer/draft.hpp"
#include "client/dealer/inquiries.hpp"
#include "client/dealer/tagger.hpp"

namespace sherd::dealer {

/// What must be known of a key beforehand.
enum class Need : uint8_t { nothing, presence, value };

struct Cell {
  /// The last is a string whose body does not read back.
  enum class Type : uint8_t { absent, string, integer, damaged };

  partition::Tag tag{};
  std::string_view key;
  Need need = Need::nothing;
  /// It is written back whether it changes or not.
  bool veils = false;

  /// As it was read.
  partition::Kind kind = partition::Kind::absent;
  partition::Version version;
  /// The version at its last change. To be written back is none.
  partition::Version unchanged_since;
  /// It was read as a veiled record that holds nothing.
  bool placeholder = false;

  Type type = Type::absent;
  std::string_view text;
  /// Nothing if what was stored is too large to be one, or is no number at all.
  std::optional<Element> integer;
  bool written = false;
  /// What `text` may point into.
  Plaintext body;
  std::string digits;

  void set(std::string_view value);
  void set(Element value);
  void erase();
};

class Overlay {
 public:
  /// Before the read. The key must outlive its use.
  void name(const partition::Tag& tag, std::string_view key, Need need, bool veils);
  std::vector<partition::Lookup> lookups() const;
  /// One for each of those.
  void fill(std::span<const Finding> findings);

  Cell& operator[](const partition::Tag& tag) { return cells_[places_.at(tag)]; }
  /// It has no transaction if there is nothing to write.
  Draft draft(bool even_unchanged) const;

 private:
  std::vector<Cell> cells_;
  std::unordered_map<partition::Tag, size_t, TagHash> places_;
};

}  // namespace sherd::dealer
