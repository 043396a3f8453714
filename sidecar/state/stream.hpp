// A stream, as it is kept in records::streams. Its name has one letter before it:
//
//   h  a string, the encoded StreamHead
//   r  a list of its records, each an ExtentName under its position as the label
//   s  the same for the parts of its snapshot, by index
//   t  the same for the parts that are staged
//
// The string "#" is the last number that was given to a writer, a snapshot or a heap. A heap, "g" and its number, is a
// list that has been dropped, and whose extents the leader erases bit by bit. The list "G" has the heaps' numbers.
#pragma once

#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

struct StreamHead {
  uint64_t writer = 0;
  uint64_t last = 0;
  uint64_t record_bytes = 0;
  uint64_t snapshot = 0;
  uint64_t snapshot_position = 0;
  uint64_t snapshot_bytes = 0;

  static auto fields(auto& self) {
    return std::tie(self.writer, self.last, self.record_bytes, self.snapshot, self.snapshot_position,
                    self.snapshot_bytes);
  }
};

struct ExtentName {
  ExtentId id = 0;
  uint32_t size = 0;

  static ExtentName in(const Element& element) { return decode<ExtentName>(bytes_of(element.value)).value(); }
  static auto fields(auto& self) { return std::tie(self.id, self.size); }
};

enum class StreamPart : char { head = 'h', records = 'r', snapshot = 's', staged = 't' };

inline constexpr std::string_view stream_numbers_key = "#";

/// Erases a list of extents, if there is one. However long it is, this is quick.
void drop_extents(Draft& draft, const std::string& key);
/// Erases some of what has been dropped. False if there was nothing.
bool sweep_extents(Draft& draft);

/// For reading. It looks up what it is asked, so it stays valid through edits.
class StreamView {
 public:
  StreamView(const Keyspace& keyspace, std::string_view name) : streams_(keyspace[records::streams]), name_(name) {}

  std::string key(StreamPart part) const { return static_cast<char>(part) + name_; }
  /// Nothing if there is no such stream.
  std::optional<StreamHead> head() const {
    const Item* item = streams_.find(key(StreamPart::head));
    return item == nullptr ? std::nullopt : decode<StreamHead>(bytes_of(item->value()));
  }
  /// Null if it is empty.
  const Collection* list(StreamPart part) const {
    const Item* item = streams_.find(key(part));
    return item == nullptr ? nullptr : &item->collection();
  }
  size_t count(StreamPart part) const { return list(part) == nullptr ? 0 : list(part)->size(); }

 private:
  const Database& streams_;
  std::string name_;
};

/// Sorted.
inline std::vector<std::string_view> stream_names(const Keyspace& keyspace) {
  std::vector<std::string_view> names;
  keyspace[records::streams].for_each([&](const Item& item) {
    if (item.key().starts_with(static_cast<char>(StreamPart::head))) names.push_back(item.key().substr(1));
  });
  std::ranges::sort(names);
  return names;
}

}  // namespace sherd::sidecar
