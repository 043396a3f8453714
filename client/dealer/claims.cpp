#include "client/dealer/claims.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr size_t party_keys = limits::dealing_keys / 2;
constexpr size_t party_bytes = 2 * MiB;
constexpr unsigned losses_until_wary = 2;

}  // namespace

Claims::Standing Claims::standing(Tags tags) const {
  Standing standing = Standing::free;
  for (const partition::Tag& tag : tags) {
    if (held_.contains(tag) || awaited_.contains(tag)) return Standing::taken;
    if (gathering_.contains(tag)) standing = Standing::gathering;
  }
  return standing;
}

bool Claims::gather(Run& run, Tags tags) {
  std::vector<size_t> hosts;
  bool brings_keys = false;
  for (const partition::Tag& tag : tags) {
    const auto found = gathering_.find(tag);
    brings_keys |= found == gathering_.end();
    if (found != gathering_.end() && std::ranges::count(hosts, found->second) == 0) hosts.push_back(found->second);
  }
  size_t keys = run.keys;
  size_t bytes = run.dealt_bytes;
  bool wary = run.losses >= losses_until_wary;
  for (const size_t host : hosts) {
    const Party& party = parties_[host];
    keys += party.keys;
    bytes += party.dealt_bytes;
    wary |= party.wary;
    if (run.alone || party.runs[0].alone || keys > party_keys || bytes > party_bytes) return false;
    if (wary && (brings_keys || hosts.size() > 1)) return false;
  }

  const size_t place = hosts.empty() ? parties_.size() : hosts[0];
  Party& party = hosts.empty() ? parties_.emplace_back() : parties_[place];
  for (const size_t host : hosts) {
    if (host == place) continue;
    Party other = std::exchange(parties_[host], {});
    std::ranges::move(other.runs, std::back_inserter(party.runs));
    for (const partition::Tag& tag : other.tags) gathering_[party.tags.emplace_back(tag)] = place;
  }
  for (const partition::Tag& tag : tags) {
    if (gathering_.try_emplace(tag, place).second) party.tags.push_back(tag);
  }
  party.runs.push_back(std::move(run));
  party.keys = keys;
  party.dealt_bytes = bytes;
  party.wary = wary;
  return true;
}

std::vector<Party> Claims::close() {
  std::erase_if(parties_, [](const Party& party) { return party.runs.empty(); });
  for (const Party& party : parties_) {
    for (const partition::Tag& tag : party.tags) {
      gathering_.erase(tag);
      held_.insert(tag);
    }
  }
  return std::exchange(parties_, {});
}

void Claims::release(Tags tags) {
  for (const partition::Tag& tag : tags) held_.erase(tag);
}

}  // namespace sherd::dealer
