#include "protocol/byzantine/vault.hpp"

#include <algorithm>

namespace sherd::byzantine {

Bytes Deposited::bare_body(uint32_t offset, uint32_t bytes) const {
  if (!shares || size_t{offset} + bytes > shares->bare.bodies.bytes.size()) return {};
  // A slice would keep the whole request in memory.
  return Bytes::copy_of(shares->bare.bodies.bytes.view().subspan(offset, bytes));
}

std::optional<Element> Deposited::bare_element(uint32_t offset) const {
  return shares && offset < shares->bare.elements.size() ? std::optional(shares->bare.elements[offset]) : std::nullopt;
}

std::optional<verifiable::Holding> Deposited::holding(Use use, uint32_t offset) const {
  if (!shares) return std::nullopt;
  if (use == Use::key) return shares->key;
  return offset < shares->openings.size() ? std::optional(verifiable::Holding{shares->openings[offset]}) : std::nullopt;
}

const Deposited* Vault::find(const Digest& id) const {
  const auto found = deposits_.find(id);
  return found != deposits_.end() ? &found->second : nullptr;
}

const Deposited* Vault::find(const Source& source) const {
  Digest least{};
  std::ranges::copy(source.request, least.begin());
  const auto found = deposits_.lower_bound(least);
  return found != deposits_.end() && Source::of(found->first, source.offset) == source ? &found->second : nullptr;
}

size_t Vault::charged_to(const Client& client) const {
  const auto found = charges_.find(client);
  return found != charges_.end() ? found->second : 0;
}

size_t Vault::weight() const {
  size_t bytes = 0;
  for (const auto& [client, charge] : charges_) bytes += charge;
  return bytes;
}

const Deposited& Vault::put(Deposited deposit) {
  saw_agreed_draw_ |= deposit.header.purpose == Purpose::agreed_draw;
  const Digest id = deposit.id;
  if (const auto held = deposits_.find(id); held != deposits_.end())
    return held->second.shares ? held->second : held->second = std::move(deposit);
  charges_[deposit.header.owner.client] += charge_for(deposit.header);
  return deposits_.emplace(id, std::move(deposit)).first->second;
}

void Vault::drop_spent(const Council& council, const Snapshot& stable) {
  std::erase_if(deposits_, [&](const auto& each) {
    const Header& header = each.second.header;
    if (!stable.is_spent(council, header)) return false;
    size_t& charge = charges_[header.owner.client];
    charge -= charge_for(header);
    if (charge == 0) charges_.erase(header.owner.client);
    return true;
  });
}

}  // namespace sherd::byzantine
