#include "protocol/byzantine/pool.hpp"

namespace sherd::byzantine {
namespace {

constexpr size_t headers_of_a_node = 16 * 1024;

}  // namespace

bool Pool::take(const Attestation& attestation, Trust trust) {
  const NodeId signer = attestation.by.node;
  const std::vector<Header>& headers = attestation.headers;
  if (!council_.has(signer) || headers.size() > headers_per_attestation ||
      !std::ranges::all_of(headers, [](const Header& header) { return well_formed(header.owner); }))
    return false;
  std::shared_ptr<const Attestation> kept;
  for (const Header& header : headers) {
    const auto known = backers_.find(header);
    if (known != backers_.end() ? known->second.contains(signer) || is_certified(header) : state_.is_spent(header))
      continue;
    if (kept == nullptr) {
      if (trust == Trust::none && !council_.verify(attestation.statement(council_), attestation.by)) return false;
      kept = std::make_shared<const Attestation>(attestation);
    }
    Backers& backers = backers_[header];
    backers.emplace(signer, kept);
    if (backers.size() == needed_for(header)) certified_.insert(header);
    recent_[signer].push_back(header);
  }
  return true;
}

void Pool::trim() {
  for (auto& [signer, recent] : recent_) {
    for (; recent.size() > headers_of_a_node; recent.pop_front()) withdraw(signer, recent.front());
  }
}

/// One that is certified stays. Correct nodes hold it against its client's quota, which bounds those.
void Pool::withdraw(NodeId signer, const Header& header) {
  const auto known = backers_.find(header);
  if (known == backers_.end() || is_certified(header)) return;
  known->second.erase(signer);
  if (known->second.empty()) backers_.erase(known);
}

void Pool::show(const Header& header, Evidence& evidence) const {
  for (const auto& [signer, attestation] : backers_.at(header)) {
    const auto is_it = [&by = attestation->by](const Attestation& shown) {
      return shown.by.node == by.node && shown.by.signature == by.signature;
    };
    if (std::ranges::none_of(evidence.attestations, is_it)) evidence.attestations.push_back(*attestation);
  }
}

Pool::Certified Pool::next_session(Certified request) const {
  const SessionKey& owner = request->owner;
  const auto last = certified_.lower_bound({owner, UINT64_MAX});
  return std::find_if(last, certified_.end(), [&](const Header& header) { return header.owner != owner; });
}

const Header* Pool::find(const SessionKey& owner, uint64_t sequence) const {
  const auto found = certified_.lower_bound({owner, sequence});
  return found != certified_.end() && found->owner == owner && found->sequence == sequence ? &*found : nullptr;
}

std::vector<Header> Pool::due() const {
  std::vector<Header> all;
  for (auto first = certified_.begin(); first != certified_.end(); first = next_session(first)) {
    const Header* next = find(first->owner, state_.next_of(first->owner).value_or(0));
    if (next != nullptr && state_.is_in_turn(*next)) all.push_back(*next);
  }
  return all;
}

std::vector<Header> Pool::choose(std::span<const Batch* const> ahead) {
  if (certified_.empty()) return {};
  std::set<std::pair<SessionKey, uint64_t>> under_way;
  size_t agreed_coins = 0;
  for (const Batch* batch : ahead) {
    for (const Header& header : batch->requests) under_way.emplace(header.owner, header.sequence);
    agreed_coins += std::ranges::count(batch->requests, Purpose::agreed_draw, &Header::purpose) != 0 ? 1 : 0;
  }

  std::vector<const SessionKey*> owners;
  for (auto first = certified_.begin(); first != certified_.end(); first = next_session(first))
    owners.push_back(&first->owner);
  std::ranges::rotate(owners,
                      std::ranges::find_if(owners, [&](const SessionKey* owner) { return *owner > last_served_; }));

  std::vector<Header> chosen;
  size_t bytes = 0;
  for (const SessionKey* owner : owners) {
    const std::optional<uint64_t> next = state_.next_of(*owner);
    for (uint64_t sequence = next.value_or(0); next; ++sequence) {
      if (under_way.contains({*owner, sequence})) continue;
      const Header* header = find(*owner, sequence);
      if (header == nullptr || (sequence == *next && !state_.admits(*header)) ||
          (header->purpose == Purpose::agreed_draw && !state_.has_contributions(agreed_coins)))
        break;
      if (chosen.size() == requests_per_batch || bytes >= bytes_per_batch) return chosen;
      chosen.push_back(*header);
      bytes += header->bytes;
      last_served_ = *owner;
    }
  }
  return chosen;
}

void Pool::drop_spent(const SessionKey& owner) {
  const std::optional<uint64_t> next = state_.next_of(owner);
  for (auto each = backers_.lower_bound({owner}); each != backers_.end() && each->first.owner == owner;) {
    if (next && each->first.sequence >= *next) break;
    certified_.erase(each->first);
    each = backers_.erase(each);
  }
}

void Pool::drop_spent() {
  std::erase_if(backers_, [&](const auto& each) { return state_.is_spent(each.first); });
  std::erase_if(certified_, [&](const Header& header) { return !backers_.contains(header); });
}

}  // namespace sherd::byzantine
