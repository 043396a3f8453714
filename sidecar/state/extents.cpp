#include "sidecar/state/extents.hpp"

#include <xxhash.h>

namespace sherd::sidecar {

std::optional<Bytes> ExtentPlace::cut_from(const std::function<ByteView(Slot)>& plaintext_of) const {
  Buffer joined;
  joined.reserve(size);
  size_t skip = offset;
  for (Slot slot = entry.slot; slot <= last_slot(); ++slot, skip = 0) {
    const ByteView piece = plaintext_of(slot);
    if (piece.size() < skip) return std::nullopt;
    joined.append(piece.subspan(skip, std::min(piece.size() - skip, size - joined.size())));
  }
  if (joined.size() != size || XXH3_64bits(joined.data(), size) != checksum) return std::nullopt;
  return Bytes(std::move(joined));
}

void Extents::put(ExtentId id, const EntryId& first, size_t offset, ByteView bytes) {
  ExtentPlace& place = places_[id];
  bytes_ += bytes.size() - place.size;
  place = {.entry = {first.slot + offset / limits::entry_bytes, first.origin},
           .offset = static_cast<uint32_t>(offset % limits::entry_bytes),
           .size = static_cast<uint32_t>(bytes.size()),
           .checksum = XXH3_64bits(bytes.data(), bytes.size())};
}

void Extents::erase(ExtentId id) {
  if (const auto erased = places_.extract(id)) bytes_ -= erased.mapped().size;
}

const ExtentPlace* Extents::find(ExtentId id) const {
  const auto found = places_.find(id);
  return found == places_.end() ? nullptr : &found->second;
}

void Extents::move_to(const EntryId& base) {
  for (auto& [id, place] : places_) place.entry = {base.slot + place.entry.slot.value, base.origin};
}

bool Extents::operator==(const Extents& other) const {
  return std::ranges::equal(places_, other.places_, [](const auto& one, const auto& another) {
    return one.first == another.first && one.second.checksum == another.second.checksum;
  });
}

}  // namespace sherd::sidecar
