// inherit_shares(). A sum that was folded elsewhere is worked out from the node's own terms, if it has them all.
#include <algorithm>

#include "protocol/byzantine/state.hpp"
#include "protocol/byzantine/sums.hpp"

namespace sherd::byzantine {
namespace {

/// Those that were folded into `sum`. Empty unless they reach from its first version to its last. A fold takes all the
/// terms of one version or none, and starts with a record's first.
template <typename Term>
std::span<const Term> parts_of(const Term& sum, const std::vector<Term>& own) {
  const auto end = std::ranges::find_if(own, [&](const Term& term) { return term.last > sum.last; });
  if (end == own.begin() || own.front().first != sum.first || std::prev(end)->last != sum.last) return {};
  return {own.begin(), end};
}

std::optional<Element> share_of(const BareTerm& term, const Record* own, const Vault& vault) {
  if (const Deposited* request = vault.find(term.source); request != nullptr && request->shares)
    return request->bare_element(term.source.offset);
  if (own == nullptr) return std::nullopt;
  if (term.source != Source{}) {
    const auto same_version = std::ranges::equal_range(own->bare, term.last, {}, &BareTerm::last);
    const auto found = std::ranges::find(same_version, term.source, &BareTerm::source);
    return found != same_version.end() ? found->share : std::nullopt;
  }
  BareSum sum;
  for (const BareTerm& part : parts_of(term, own->bare)) sum.take(part.share);
  return sum.any ? sum.share : std::nullopt;
}

void inherit_committed_sum(const Council& council, const CommittedTerm& term, const Sharing& sharing,
                           const Record& record, const Snapshot& own) {
  CommittedSum sum(council.pedersen());
  for (const CommittedTerm& part : parts_of(term, record.committed)) {
    const Sharing* held = own.sharing(part.sharing);
    if (held == nullptr) return;
    sum.take(*held);
  }
  if (sum.share && sum.commitment == sharing.transcript.commitment) sharing.share = {*sum.share};
}

void inherit(const Council& council, const Entry& entry, const Snapshot& later, const Snapshot& own,
             const Vault& vault) {
  const Record& record = *entry.record();
  const auto before = [&] { return own.record(entry.path); };
  if (record.body.size() != record.body_bytes) {
    if (const Record* old = before(); old != nullptr && old->source == record.source) record.body = old->body;
    if (const Deposited* request = record.body.empty() ? vault.find(record.source) : nullptr)
      record.body = request->bare_body(record.source.offset, record.body_bytes);
  }
  for (const BareTerm& term : record.bare) {
    if (!term.share) term.share = share_of(term, before(), vault);
  }
  if (record.committed.empty()) return;
  const Sharing& first = *later.sharing(record.committed.front().sharing);
  if (!first.share && first.source == Source{} && before() != nullptr)
    inherit_committed_sum(council, record.committed.front(), first, *before(), own);
}

void inherit(const Sharing& sharing, const Sharing* own, const Vault& vault) {
  if (own != nullptr) sharing.share = own->share;
  if (const Deposited* request = sharing.share ? nullptr : vault.find(sharing.source))
    sharing.share = request->holding(sharing.use, sharing.source.offset);
}

}  // namespace

void inherit_shares(const Council& council, const Snapshot& later, const Snapshot& own, const Vault& vault) {
  for (Trie::Cursor cursor(later.trie); const Entry* entry = cursor.next();) {
    if (entry->record() != nullptr) inherit(council, *entry, later, own, vault);
    if (const Sharing* sharing = entry->sharing(); sharing != nullptr && !sharing->share)
      inherit(*sharing, own.sharing(sharing_at(entry->path)), vault);
  }
}

}  // namespace sherd::byzantine
