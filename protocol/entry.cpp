#include "protocol/entry.hpp"

namespace sherd {

bool well_formed(const EntryHeader& header) {
  const bool has_secret = header.kind >= EntryKind::change;
  return header.kind >= EntryKind::no_op && header.kind <= EntryKind::last_piece &&
         (header.scheme == Scheme::shamir || header.scheme == Scheme::ssms) && header.prev.slot < header.slot() &&
         has_secret == (header.secret_bytes != 0) && header.secret_bytes <= limits::entry_bytes &&
         header.public_body.size() <= limits::entry_public_bytes;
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
