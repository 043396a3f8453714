#include "protocol/partition/record.hpp"

#include <algorithm>

namespace sherd::partition {

bool Record::held() const {
  return body.held() && std::ranges::all_of(terms, [](const Term& term) { return term.share.has_value(); });
}

std::optional<Element> Record::sum() const {
  Element total;
  for (const Term& term : terms) {
    if (!term.share) return std::nullopt;
    total = total + *term.share;
  }
  return total;
}

Record Record::without_shares() const {
  Record bare{version, kind, {body.source, body.bytes}};
  for (const Term& term : terms) bare.terms.push_back({term.source});
  return bare;
}

size_t Record::weight_of(size_t body_bytes, size_t terms) {
  constexpr size_t record_overhead = 192;
  constexpr size_t term_overhead = 48;
  return record_overhead + body_bytes + terms * term_overhead;
}

}  // namespace sherd::partition
