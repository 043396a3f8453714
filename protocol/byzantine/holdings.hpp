// What the state of a Byzantine store is made of. Its shares differ from node to node, so they are no part of any
// digest, and may be filled in late, even in an entry that a checkpoint has frozen.
#pragma once

#include "protocol/byzantine/dealer_messages.hpp"

namespace sherd::byzantine {

/// From 1, in the order in which they were made.
using SharingId = Tagged<struct SharingIdTag, uint64_t>;

/// Where in a request a share was dealt. All zeros for a sum of several.
struct Source {
  /// The start of the request's id.
  std::array<uint8_t, 16> request{};
  /// Of a body among the request's bytes, or of an integer among its integers.
  uint32_t offset = 0;

  static Source of(const Digest& id, uint32_t offset);
  bool operator==(const Source&) const = default;
  static auto fields(auto& self) { return std::tie(self.request, self.offset); }
};

enum class Use : uint8_t { key = 1, integer = 2, contribution = 3 };

/// One verifiably shared secret.
struct Sharing {
  Use use = Use::key;
  /// But for a key, it has only the commitment.
  verifiable::Transcript transcript;
  Source source;
  /// The records whose bodies are under this key. For other uses, one.
  uint32_t users = 0;
  /// Of an integer: its term's last.
  Version version;
  mutable std::optional<verifiable::Holding> share;

  static auto agreed(auto& self) { return std::tie(self.use, self.transcript, self.source, self.users, self.version); }
  static auto fields(auto& self) { return std::tuple_cat(agreed(self), std::tie(self.share)); }
};

/// The sum of all that was added to an integer in one way, from the first version to the last.
struct BareTerm {
  Version first;
  Version last;
  Source source;
  mutable std::optional<Element> share;
  static auto fields(auto& self) { return std::tie(self.first, self.last, self.source, self.share); }
};

struct CommittedTerm {
  Version first;
  Version last;
  SharingId sharing;
  static auto fields(auto& self) { return std::tie(self.first, self.last, self.sharing); }
};

struct Record {
  Version version;
  Kind kind = Kind::absent;
  /// An integer keeps no body.
  uint32_t body_bytes = 0;
  Source source;
  /// Zero if the body is in bare shares.
  SharingId key;
  /// The ciphertext, or else this node's share, which is empty if it is lacking.
  mutable Bytes body;
  /// An integer is their sum. Enough nodes hold each, but not always the same ones, so they stay apart until a survey
  /// shows that enough hold them all.
  std::vector<BareTerm> bare;
  std::vector<CommittedTerm> committed;

  static auto fields(auto& self) {
    return std::tie(self.version, self.kind, self.body_bytes, self.source, self.key, self.body, self.bare,
                    self.committed);
  }
};

struct SessionState {
  SessionKey key;
  uint64_t last = 0;
  /// Those that the client may not have heard of, up to the last.
  std::vector<Verdict> verdicts;
  static auto fields(auto& self) { return std::tie(self.key, self.last, self.verdicts); }
};

/// An entry's place in the trie: 16 bytes that are evenly spread, the id of a keyspace, and a Shelf.
using Path = std::array<uint8_t, 25>;

enum class Shelf : uint8_t {
  record = 1,
  /// A Record with only a version, which is that of all the absent keys whose tags start like its path.
  absence = 2,
  sharing = 3,
  session = 4,
};

/// A keyspace's name stands for this in a path.
using KeyspaceId = partition::TenantId;

Path path_of_record(KeyspaceId keyspace, const Tag& tag);
Path path_of_absence(KeyspaceId keyspace, const Tag& tag);
Path path_of(SharingId sharing);
Path path_of(const SessionKey& session);
SharingId sharing_at(const Path& path);

/// A value on the heap. Most entries are records, which are a third of the size of a sharing.
template <typename T>
class Boxed {
 public:
  Boxed(T value = {}) : value_(std::make_unique<T>(std::move(value))) {}
  Boxed(const Boxed& other) : Boxed(*other) {}
  Boxed(Boxed&&) noexcept = default;
  Boxed& operator=(const Boxed& other) {
    if (this != &other) *this = Boxed(other);
    return *this;
  }
  Boxed& operator=(Boxed&&) noexcept = default;

  T& operator*() const { return *value_; }
  static auto fields(auto& self) { return std::tie(*self); }

 private:
  std::unique_ptr<T> value_;
};

inline constexpr size_t entry_weight = 320;
inline constexpr size_t term_weight = 64;
inline constexpr size_t sharing_weight = 2 * entry_weight;

struct Entry {
  Path path{};
  std::variant<Record, Boxed<Sharing>, SessionState> holding;

  /// Each is null if it holds something else.
  const Record* record() const { return std::get_if<Record>(&holding); }
  const Sharing* sharing() const { return holding.index() == 1 ? &*std::get<1>(holding) : nullptr; }
  const SessionState* session() const { return std::get_if<SessionState>(&holding); }

  Entry without_shares() const;
  /// Of all but its shares.
  Digest digest() const;
  /// About what it takes in memory, and the same on every node.
  size_t weight() const;
  static auto fields(auto& self) { return std::tie(self.path, self.holding); }
};

/// The way to a branch of the trie: the first hex digits of all the paths under it, one to a byte.
using Route = std::vector<uint8_t>;

/// A fork has the digests of its 16 branches, with zeros for an empty one. A leaf has its entries, in order.
struct Branch {
  std::vector<Digest> fork;
  std::vector<Entry> leaf;
  static auto fields(auto& self) { return std::tie(self.fork, self.leaf); }
};

/// One node's contributions to the agreed coin.
struct Contributions {
  uint64_t last = 0;
  /// Those not yet used, oldest first.
  std::vector<SharingId> ready;
  static auto fields(auto& self) { return std::tie(self.last, self.ready); }
};

/// All of the state that is not in the trie.
struct Core {
  Slot executed;
  Version latest{1};
  SharingId last_sharing;
  /// A session that was born before this cannot begin.
  Slot horizon;
  /// Terms up to these versions may be folded.
  Version bare_folded;
  Version committed_folded;
  Policy policy;
  /// In the order of the seats.
  std::vector<Contributions> contributions;
  /// Of the requests since the last checkpoint.
  uint64_t recent_bytes = 0;

  static auto fields(auto& self) {
    return std::tie(self.executed, self.latest, self.last_sharing, self.horizon, self.bare_folded,
                    self.committed_folded, self.policy, self.contributions, self.recent_bytes);
  }
};

/// What enough surveys allow: terms up to these versions are folded, and these sessions end.
struct Tidying {
  Version bare_through;
  Version committed_through;
  std::vector<SessionKey> expired;

  bool operator==(const Tidying&) const = default;
  static auto fields(auto& self) { return std::tie(self.bare_through, self.committed_through, self.expired); }
};

inline constexpr size_t requests_per_batch = 32;
/// A batch's last request may take it past this.
inline constexpr size_t bytes_per_batch = 4 * MiB;
/// Of one client in a survey, and of all in a tidying.
inline constexpr size_t sessions_per_survey = 32;

/// What fills a slot. A request that is not its session's next, when its turn comes, is void.
struct Batch {
  std::vector<Header> requests;
  std::optional<Tidying> tidying;

  Digest digest() const { return digest_of("batch", encode(*this).view()); }
  static auto fields(auto& self) { return std::tie(self.requests, self.tidying); }
};

/// Within the limits that bound what a peer can make a node keep. These take anything at all.
bool well_formed(const SessionKey& session);
bool well_formed(const Batch& batch);

/// Those that a batch needs. Each serves all its draws of that kind.
struct Coins {
  std::optional<Digest> threshold;
  std::optional<Digest> agreed;

  bool operator==(const Coins&) const = default;
  static auto fields(auto& self) { return std::tie(self.threshold, self.agreed); }
};

}  // namespace sherd::byzantine
