#include "protocol/byzantine/snapshot.hpp"

#include <algorithm>

namespace sherd::byzantine {
namespace {

template <typename Rules>
auto place_of(Rules& rules, const std::string& tenant, const std::string& keyspace) {
  const auto place = std::ranges::lower_bound(rules, std::tie(tenant, keyspace), {},
                                              [](const Rule& rule) { return std::tie(rule.tenant, rule.keyspace); });
  return std::pair(place, place != rules.end() && place->tenant == tenant && place->keyspace == keyspace);
}

uint8_t rights_without_rule(const std::string& tenant, const std::string& keyspace) {
  return tenant == keyspace ? all_rights : 0;
}

}  // namespace

Snapshot Snapshot::blank(const Council& council) {
  Snapshot blank;
  blank.core.contributions.resize(council.size());
  return blank;
}

Digest Snapshot::digest_of_parts(const Core& core, const Digest& root) {
  Buffer bytes;
  Writer{bytes}(core, root);
  return digest_of("state", bytes.view());
}

const Record* Snapshot::record(const Path& path) const {
  const Entry* entry = trie.find(path);
  return entry != nullptr ? entry->record() : nullptr;
}

const Sharing* Snapshot::sharing(SharingId id) const {
  const Entry* entry = trie.find(path_of(id));
  return entry != nullptr ? entry->sharing() : nullptr;
}

const SessionState* Snapshot::session(const SessionKey& key) const {
  const Entry* entry = trie.find(path_of(key));
  return entry != nullptr ? entry->session() : nullptr;
}

Version Snapshot::version_of_absent(KeyspaceId keyspace, const Tag& tag) const {
  const Record* absence = record(path_of_absence(keyspace, tag));
  return absence != nullptr ? absence->version : Version(1);
}

std::optional<uint64_t> Snapshot::next_of(const Council& council, const SessionKey& owner) const {
  if (owner.client.role == Client::Role::node) {
    const NodeId node = council.find(owner.client.name);
    if (node == NodeId{} || owner.session != Session{}) return std::nullopt;
    return core.contributions[node.value - 1U].last + 1;
  }
  if (const SessionState* known = session(owner)) return known->last + 1;
  return owner.session.born < core.horizon ? std::nullopt : std::optional<uint64_t>(1);
}

bool Snapshot::is_spent(const Council& council, const Header& header) const {
  const std::optional<uint64_t> next = next_of(council, header.owner);
  return !next || header.sequence < *next;
}

uint8_t rights_of(const Policy& policy, const Client& client, const std::string& keyspace) {
  if (client.role != Client::Role::tenant) return client.role == Client::Role::administrator ? all_rights : 0;
  const auto [place, found] = place_of(policy.rules, client.name, keyspace);
  return found ? place->rights : rights_without_rule(client.name, keyspace);
}

bool set_rule(Policy& policy, const Rule& rule) {
  auto [place, found] = place_of(policy.rules, rule.tenant, rule.keyspace);
  if (found) place = policy.rules.erase(place);
  if (rule.rights == rights_without_rule(rule.tenant, rule.keyspace)) return true;
  if (policy.rules.size() >= limits::access_rules) return false;
  policy.rules.insert(place, rule);
  return true;
}

}  // namespace sherd::byzantine
