#include "protocol/entry.hpp"

#include "base/codec.hpp"
#include "protocol/charter.hpp"

namespace sherd {
namespace {

bool public_body_fits_kind(const EntryHeader& header) {
  if (header.kind == EntryKind::manifest) {
    const std::optional<Manifest> manifest = manifest_of(header);
    return manifest && manifest->base.slot < header.slot();
  }
  if (header.kind == EntryKind::stop) return decode<SeedId>(header.public_body).has_value();
  if (header.kind == EntryKind::activate) {
    const std::optional<Charter> charter = decode<Charter>(header.public_body);
    return charter && well_formed(*charter);
  }
  const size_t bytes = header.public_body.size();
  return header.kind == EntryKind::fence ? bytes != 0 && bytes <= limits::name_bytes : bytes == 0;
}

}  // namespace

bool well_formed(const EntryHeader& header) {
  const bool has_secret = header.kind >= EntryKind::change && header.kind <= EntryKind::last_piece;
  return header.kind >= EntryKind::no_op && header.kind <= EntryKind::abort &&
         (header.scheme == Scheme::shamir || header.scheme == Scheme::ssms) && header.prev.slot < header.slot() &&
         has_secret == (header.secret_bytes != 0) && header.secret_bytes <= limits::entry_bytes &&
         header.public_body.size() <= limits::entry_public_bytes && public_body_fits_kind(header);
}

bool advance(Milestone& reached, const EntryHeader& header) {
  SHERD_ASSERT(header.slot() == reached.slot + 1);
  reached.slot = header.slot();
  if (header.prev != reached.tip) return false;
  reached.tip = header.id;
  if (header.kind == EntryKind::fence) reached.fences.emplace_back(text_of(header.public_body.view()));
  return true;
}

std::optional<Manifest> manifest_of(const EntryHeader& header) {
  return header.kind == EntryKind::manifest ? decode<Manifest>(header.public_body) : std::nullopt;
}

bool well_formed(const StoredEntry& entry, unsigned threshold) {
  return well_formed(entry.header) && entry.share.bytes.size() == share_size(entry.header, threshold);
}

bool well_formed(const Page& page, unsigned threshold) {
  Slot previous;
  for (const StoredEntry& entry : page.entries) {
    if (!well_formed(entry, threshold) || entry.header.slot() <= previous) return false;
    previous = entry.header.slot();
  }
  return page.first <= page.last;
}

}  // namespace sherd
