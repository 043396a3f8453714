// The whole state of a Byzantine store as of one slot, and the questions that it answers. A copy is cheap.
#pragma once

#include "protocol/byzantine/trie.hpp"

namespace sherd::byzantine {

struct Snapshot {
  Core core;
  Trie trie;

  static Snapshot blank(const Council& council);
  static Digest digest_of_parts(const Core& core, const Digest& root);
  /// What a checkpoint signs.
  Digest digest() const { return digest_of_parts(core, trie.digest()); }

  /// Each is null if there is none.
  const Record* record(const Path& path) const;
  const Sharing* sharing(SharingId id) const;
  const SessionState* session(const SessionKey& key) const;

  /// An absent key has one too, so a condition can be on its absence.
  Version version_of_absent(KeyspaceId keyspace, const Tag& tag) const;
  /// The number of the session's next request. Nothing if it is over, or can never begin.
  std::optional<uint64_t> next_of(const Council& council, const SessionKey& owner) const;
  /// Whether a request can never take effect, now or at any later slot.
  bool is_spent(const Council& council, const Header& header) const;

  /// Its keyspace and its rights are settled by the caller.
  Reading read(const Council& council, KeyspaceId keyspace, const Read& read) const;
};

uint8_t rights_of(const Policy& policy, const Client& client, const std::string& keyspace);
/// False if there would be too many.
bool set_rule(Policy& policy, const Rule& rule);

}  // namespace sherd::byzantine
