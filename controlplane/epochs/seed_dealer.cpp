#include "controlplane/epochs/seed_dealer.hpp"

#include <algorithm>

namespace sherd {

std::vector<DealtEntry> SeedDealer::deal(const Plaintext& change) {
  std::vector<DealtEntry> entries;
  const size_t total = change.bytes.size();
  for (size_t offset = 0; offset < total; offset += limits::entry_bytes) {
    const Plaintext piece{change.bytes.slice(offset, std::min(limits::entry_bytes, total - offset))};
    const Scheme scheme = choose_scheme(cluster_.scheme, cluster_.threshold, piece.bytes.size());
    entries.push_back(chained({{.kind = kind_of_piece(offset, total), .scheme = scheme},
                               piece,
                               Dealing::fresh(scheme, cluster_.threshold, piece, coefficients_, randomness_)}));
  }
  return entries;
}

DealtEntry SeedDealer::finish() {
  return chained({.header = {.kind = EntryKind::manifest, .public_body = encode(Manifest{cluster_.epoch, base_})}});
}

DealtEntry SeedDealer::chained(DealtEntry entry) {
  entry.header.id = {reached_.slot + 1, base_.tip.origin};
  entry.header.prev = reached_.tip;
  entry.header.secret_bytes = static_cast<uint32_t>(entry.secret.bytes.size());
  advance(reached_, entry.header);
  return entry;
}

StoredEntry SeedDealer::share_of(const DealtEntry& entry, const Member& voter) {
  SHERD_ASSERT(voter.votes());
  return {.chosen = true, .header = entry.header, .share = entry.dealing ? entry.dealing->share_for(voter.x) : Share{}};
}

}  // namespace sherd
