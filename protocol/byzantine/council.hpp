// The 3f + 1 nodes of a Byzantine cluster, and the public keys by which all that they say is checked. Every node and
// every dealer has the same constitution from its own files, and never takes one from a peer.
#pragma once

#include <string>

#include "base/codec.hpp"
#include "protocol/identifiers.hpp"
#include "sharing/verifiable/signatures.hpp"
#include "sharing/verifiable/vssr.hpp"

namespace sherd::byzantine {

using verifiable::Commitment;
using verifiable::Digest;
using verifiable::digest_of;
using verifiable::Opening;
using verifiable::Signature;

/// Counts primaries, from 0.
using View = Tagged<struct ViewTag, uint64_t>;

enum class Checking : uint8_t {
  /// Every write has commitments, so that not even its dealer can make two readers disagree.
  commitments = 1,
  /// Dealers are trusted to deal truly, and may leave the commitments out while all the nodes are up.
  quorum = 2,
};

/// For the keys under which values are encrypted. Integers can be guessed, so they always have Pedersen's.
enum class KeyScheme : uint8_t { pedersen = 1, kzg = 2 };

struct Seat {
  std::string name;
  verifiable::PublicKey key{};
  static auto fields(auto& self) { return std::tie(self.name, self.key); }
};

inline constexpr uint8_t newest_edition = 2;

struct Constitution {
  ClusterId cluster{};
  Checking checking = Checking::commitments;
  KeyScheme key_scheme = KeyScheme::pedersen;
  /// A node's id, and its x, is its place here counted from 1.
  std::vector<Seat> seats;
  /// Of threshold 2f + 1.
  verifiable::PrfPublic coin;
  /// Empty under Pedersen.
  Bytes kzg_setup;
  /// The most slots between two checkpoints.
  uint32_t checkpoint_slots = 32;
  /// Of the rules by which requests are executed, which a cluster keeps for life. It is stored as its file's version.
  uint8_t edition = newest_edition;

  static auto fields(auto& self) {
    return std::tie(self.cluster, self.checking, self.key_scheme, self.seats, self.coin, self.kzg_setup,
                    self.checkpoint_slots);
  }
};

/// What one node alone knows.
struct Secrets {
  verifiable::SigningKey signing{};
  verifiable::Exponent coin{};
  static auto fields(auto& self) { return std::tie(self.signing, self.coin); }
};

/// Both outlive whatever is given them.
struct Suite {
  const verifiable::Group* group = &verifiable::ristretto255();
  const verifiable::Signatures* signatures = &verifiable::ed25519();
};

struct Endorsement {
  NodeId node;
  Signature signature{};
  static auto fields(auto& self) { return std::tie(self.node, self.signature); }
};

inline uint8_t x_of(NodeId node) { return static_cast<uint8_t>(node.value); }

class Council {
 public:
  /// Throws Error if the constitution is not sound, or needs KZG and this build has none.
  explicit Council(Constitution constitution, Suite suite = {});

  const Constitution& constitution() const { return constitution_; }
  /// A hash of the whole constitution.
  const ClusterId& id() const { return id_; }
  unsigned size() const { return static_cast<unsigned>(constitution_.seats.size()); }
  unsigned faults() const { return size() / 3; }
  /// Any two have a correct node in common.
  unsigned quorum() const { return 2 * faults() + 1; }
  /// At least one of so many is correct.
  unsigned witnesses() const { return faults() + 1; }
  NodeSet everyone() const { return everyone_; }
  bool has(NodeId node) const { return node.value >= 1 && node.value <= size(); }
  const std::string& name_of(NodeId node) const { return constitution_.seats.at(node.value - 1U).name; }
  /// Zero if there is none.
  NodeId find(std::string_view name) const;
  NodeId primary_of(View view) const { return NodeId(static_cast<uint16_t>(view.value % size() + 1)); }
  /// Votes reach no further than this past the stable checkpoint.
  uint64_t window() const { return uint64_t{4} * constitution_.checkpoint_slots; }

  /// A tidying leaves alone an integer with no more bare terms than this. Its next addition folds them, when it has to
  /// be copied and hashed anyway.
  size_t kept_bare_terms() const { return constitution_.edition == 1 ? 1 : 4; }

  const verifiable::Group& group() const { return *suite_.group; }
  const verifiable::Vss& pedersen() const { return *pedersen_; }
  const verifiable::Vssr& keys() const { return keys_; }
  const verifiable::Point& coin_key(NodeId node) const { return coin_keys_.at(node.value - 1U); }
  bool belong_to(const Secrets& secrets, NodeId node) const;

  /// What is signed. It is of no use in another cluster, or for another purpose.
  template <typename... Values>
  Digest statement(std::string_view domain, const Values&... values) const {
    Buffer bytes;
    Writer{bytes}(id_, values...);
    return digest_of(domain, bytes.view());
  }
  Signature sign(const Secrets& secrets, const Digest& statement) const;
  /// These two take any node at all.
  bool verify(const Digest& statement, const Endorsement& endorsement) const;
  /// Exactly 2f + 1 distinct nodes have signed.
  bool is_quorum(const Digest& statement, std::span<const Endorsement> endorsements) const;

 private:
  Constitution constitution_;
  Suite suite_;
  ClusterId id_{};
  NodeSet everyone_;
  std::unique_ptr<verifiable::Vss> pedersen_;
  std::unique_ptr<verifiable::Vss> kzg_;
  verifiable::Vssr keys_;
  std::vector<verifiable::Point> coin_keys_;
};

}  // namespace sherd::byzantine
