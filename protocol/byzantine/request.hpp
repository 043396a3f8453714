// What a client asks of a Byzantine cluster. The nodes order headers. Each gets the body, and its own shares, straight
// from the client.
#pragma once

#include "protocol/byzantine/council.hpp"
#include "protocol/partition/dealer_messages.hpp"

namespace sherd::byzantine {

using partition::Action;
using partition::Kind;
using partition::Lookup;
using partition::Result;
using partition::Session;
using partition::Step;
using partition::Sum;
using partition::Tag;
using partition::Version;

/// As its certificate has it.
struct Client {
  /// A node is a client only to contribute to the coin.
  enum class Role : uint8_t { tenant = 1, administrator = 2, node = 3 };
  Role role = Role::tenant;
  std::string name;

  auto operator<=>(const Client&) const = default;
  static auto fields(auto& self) { return std::tie(self.role, self.name); }
};

struct SessionKey {
  Client client;
  Session session;

  auto operator<=>(const SessionKey&) const = default;
  static auto fields(auto& self) { return std::tie(self.client, self.session); }
};

/// A session's first request, and only that. It takes effect once the slot at which the session was born is executed,
/// unless a session born that late or later has expired.
struct Begin {
  static auto fields(auto&) { return std::tie(); }
};

/// Unlike in the partitioned log, a step on an integer has no body.
inline bool keeps_body(const Step& step) { return step.has_body() && !step.has_element(); }

/// Transactions whose bodies are encrypted under a key that is drawn for them, and shared verifiably.
struct Write {
  std::vector<Step> steps;
  /// The steps' bodies, end to end. See apply_keystream().
  Bytes ciphertext;
  /// Exactly if there are bodies.
  std::optional<verifiable::Transcript> key;
  /// Pedersen's, one for each step that has an element. At most limits::committed_integers.
  std::vector<Commitment> integers;
  static auto fields(auto& self) { return std::tie(self.steps, self.ciphertext, self.key, self.integers); }
};

/// Transactions in plain Shamir shares, as in the partitioned log. Such a share cannot be recovered, so this is ordered
/// only once all 3f + 1 nodes hold theirs. Only under Checking::quorum.
struct BareWrite {
  std::vector<Step> steps;
  static auto fields(auto& self) { return std::tie(self.steps); }
};

/// With at most limits::dealing_keys tags in all.
struct Read {
  std::vector<Lookup> lookups;
  std::vector<Sum> sums;
  static auto fields(auto& self) { return std::tie(self.lookups, self.sums); }
};

/// Each asks for 32 random bytes. This from the council's threshold PRF.
struct ThresholdDraw {
  static auto fields(auto&) { return std::tie(); }
};

/// And this from secrets that f + 1 nodes have contributed.
struct AgreedDraw {
  static auto fields(auto&) { return std::tie(); }
};

/// Of a random secret, under Pedersen. From a node, whose session is all zeros and needs no Begin.
struct Contribution {
  Commitment commitment;
  static auto fields(auto& self) { return std::tie(self.commitment); }
};

/// What a client may do in a keyspace. Any right lets it read the keyspace's tag key.
enum Right : uint8_t {
  may_read = 1,
  /// Any step, and so also the making of the tag key.
  may_write = 2,
  /// Action::add, with no condition.
  may_add = 4,
  may_draw = 8,
  all_rights = 15,
};

/// Without one, a tenant has every right in the keyspace of its own name, and none elsewhere. An administrator has all.
struct Rule {
  std::string tenant;
  std::string keyspace;
  uint8_t rights = 0;

  bool operator==(const Rule&) const = default;
  static auto fields(auto& self) { return std::tie(self.tenant, self.keyspace, self.rights); }
};

struct Policy {
  /// In the order of their tenants, and then of their keyspaces.
  std::vector<Rule> rules;
  /// What the records may take on each node.
  uint64_t memory_limit = 1 * GiB;
  static auto fields(auto& self) { return std::tie(self.rules, self.memory_limit); }
};

/// From an administrator. One with nothing in it only asks for the Policy.
struct Decree {
  /// Replaces any for the same tenant and keyspace. One that says what would hold without it is not kept.
  std::optional<Rule> rule;
  std::optional<uint64_t> memory_limit;
  static auto fields(auto& self) { return std::tie(self.rule, self.memory_limit); }
};

using Operation = std::variant<Begin, Write, BareWrite, Read, ThresholdDraw, AgreedDraw, Contribution, Decree>;
/// An operation's index.
enum class Purpose : uint8_t { begin, write, bare_write, read, threshold_draw, agreed_draw, contribution, decree };

struct Body {
  /// The client has the outcomes up to here, which is at most limits::open_dealings behind.
  uint64_t acknowledged = 0;
  /// Tells two dealings apart that would otherwise look alike.
  std::array<uint8_t, 16> nonce{};
  /// A name of 1 to limits::name_bytes.
  std::string keyspace;
  Operation operation;

  Purpose purpose() const { return static_cast<Purpose>(operation.index()); }
  static auto fields(auto& self) { return std::tie(self.acknowledged, self.nonce, self.keyspace, self.operation); }
};

inline constexpr size_t most_body_bytes = limits::dealing_bytes + 1536 * KiB;

/// One node's shares of a request.
struct Shares {
  /// Of a BareWrite.
  partition::Shares bare;
  /// Of a Write that has a key.
  std::optional<verifiable::Holding> key;
  /// Of a Write's integers, or of a Contribution.
  std::vector<Opening> openings;
  static auto fields(auto& self) { return std::tie(self.bare, self.key, self.openings); }
};

struct Header {
  SessionKey owner;
  /// From 1. A session's requests take effect in this order. Of several with one number, one does.
  uint64_t sequence = 0;
  Purpose purpose = Purpose::begin;
  /// Of the encoded body, and of a BareWrite's shares.
  uint32_t bytes = 0;
  Digest body{};

  Digest id() const { return digest_of("request", encode(*this).view()); }
  auto operator<=>(const Header&) const = default;
  static auto fields(auto& self) { return std::tie(self.owner, self.sequence, self.purpose, self.bytes, self.body); }
};

Digest digest_of_body(ByteView encoded);
/// The header of a request, if it is within all limits and its shares are of the right number and size. Nothing is
/// verified. `body` is what `encoded` decodes to.
std::optional<Header> admit(const Council& council, const SessionKey& owner, uint64_t sequence, ByteView encoded,
                            const Body& body, const Shares& shares);

/// Encrypts or decrypts one step's body, with XChaCha20. `offset` is that of the body in its Write.
void apply_keystream(const verifiable::Exponent& key, uint32_t offset, MutableBytes body);

}  // namespace sherd::byzantine
