#include "protocol/partition/entry.hpp"

#include <sodium/crypto_generichash.h>

#include "base/codec.hpp"

namespace sherd::partition {

bool Folded::fits(const Record* record) const {
  return record != nullptr && count != 0 && record->terms.size() >= count && record->terms.front().source == first &&
         record->terms[count - 1].source == last;
}

Entry Entry::of(const Command& command) {
  Entry entry{.encoded = encode(command)};
  crypto_generichash(entry.id.data(), entry.id.size(), entry.encoded.data(), entry.encoded.size(), nullptr, 0);
  return entry;
}

Command Entry::command() const { return decode<Command>(encoded).value_or(NoOp{}); }

Share Deposit::body(uint32_t offset, uint32_t bytes) const {
  const Bytes& all = shares.bodies.bytes;
  if (size_t{offset} + bytes > all.size()) return {};
  // A slice would keep all of the dealing in memory for as long as any one record lives.
  const bool most_of_it = bytes >= 64 * KiB && bytes > all.size() / 2;
  return {most_of_it ? all.slice(offset, bytes) : Bytes::copy_of(all.view().subspan(offset, bytes))};
}

std::optional<Element> Deposit::element(uint32_t offset) const {
  return offset < shares.elements.size() ? std::optional(shares.elements[offset]) : std::nullopt;
}

std::optional<Docket> docket_of(const Command& command) {
  const auto* dealt = std::get_if<Dealt>(&command);
  std::optional<Docket> docket = dealt != nullptr ? decode<Docket>(dealt->docket) : std::nullopt;
  if (docket && !well_formed(*docket)) docket.reset();
  return docket;
}

}  // namespace sherd::partition
