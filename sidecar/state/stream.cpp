#include "sidecar/state/stream.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t most_erased_at_once = 1024;
constexpr std::string_view heaps_key = "G";

std::string heap_key(uint64_t number) { return std::string("g").append(Word(number)); }

/// Returns true if the list is gone.
bool erase_some(Draft& draft, const std::string& key) {
  const Database& streams = draft.keyspace()[records::streams];
  for (size_t erased = 0; erased < most_erased_at_once && streams.find(key) != nullptr; ++erased) {
    const Element first = streams.find(key)->collection().at(0);
    const ExtentId id = ExtentName::in(first).id;
    draft.erase_element(records::streams, key, first.name);
    draft.erase_extent(id);
  }
  return streams.find(key) == nullptr;
}

}  // namespace

void drop_extents(Draft& draft, const std::string& key) {
  const Item* list = draft.keyspace()[records::streams].find(key);
  if (list == nullptr) return;
  const uint64_t number = draft.count_up(records::streams, stream_numbers_key);
  draft.move(records::streams, *list, records::streams, heap_key(number));
  draft.put_element(records::streams, heaps_key, Type::list, {Word(number)});
}

bool sweep_extents(Draft& draft) {
  const Database& streams = draft.keyspace()[records::streams];
  const Item* heaps = streams.size() == 0 ? nullptr : streams.find(heaps_key);
  if (heaps == nullptr) return false;
  const uint64_t number = heaps->collection().at(0).label();
  if (erase_some(draft, heap_key(number))) draft.erase_element(records::streams, heaps_key, Word(number));
  return true;
}

}  // namespace sherd::sidecar
