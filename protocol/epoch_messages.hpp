// The control messages that came with version 2: between epochs, and from an administrator.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "protocol/charter.hpp"
#include "protocol/entry.hpp"

namespace sherd {

/// The latest charter that the sender knows to be activated. On an errand it is answered with the receiver's. It also
/// takes the place of a Hello to a node of an earlier epoch.
struct Tidings {
  /// None from a node that has yet to hear of any.
  std::optional<Charter> charter;
  /// A Q2 of that epoch has durably recorded it, so earlier shares may go.
  bool settled = false;
  /// The sender holds no share of an earlier epoch.
  bool erased = false;
  static auto fields(auto& self) { return std::tie(self.charter, self.settled, self.erased); }
};

/// Asks a member of the next epoch to make room for a seed. The charter is a draft, without the seed's end.
struct SeedOffer {
  Charter charter;
  static auto fields(auto& self) { return std::tie(self.charter); }
};

/// Consecutive entries of a seed, with the receiver's own shares.
struct SeedEntries {
  SeedId seed;
  std::vector<StoredEntry> entries;
  static auto fields(auto& self) { return std::tie(self.seed, self.entries); }
};

/// Sent once there is room, and then whenever more is durable.
struct SeedHeld {
  SeedId seed;
  Slot through;
  /// If not empty, the sender takes no more of this seed.
  std::string problem;
  static auto fields(auto& self) { return std::tie(self.seed, self.through, self.problem); }
};

/// Its leader will never activate this seed.
struct SeedAbandoned {
  SeedId seed;
  static auto fields(auto& self) { return std::tie(self.seed); }
};

/// Answers each request below but DetailsRequest.
struct Reply {
  /// Empty on success.
  std::string problem;
  std::string text;
  static auto fields(auto& self) { return std::tie(self.problem, self.text); }
};

/// To the leader. Once begun, the change goes on without its caller.
struct ChangeRequest {
  Wish wish;
  static auto fields(auto& self) { return std::tie(self.wish); }
};

/// To the node that is to lead.
struct LeadRequest {
  static auto fields(auto&) { return std::tie(); }
};

/// To the leader. BackupPieces follow, and then the Reply. Applied to an empty state, their changes give the whole
/// state as it was at one instant between the request and the reply.
struct BackupRequest {
  static auto fields(auto&) { return std::tie(); }
};

struct BackupPiece {
  Plaintext bytes;
  bool ends_change = false;
  static auto fields(auto& self) { return std::tie(self.bytes.bytes, self.ends_change); }
};

/// Work on a node's credentials and users. Trusted nodes also pass some kinds on to their peers, which do not reply.
struct Chore {
  enum class Kind : uint8_t {
    /// Both take authorities' certificates, in PEM.
    trust_also = 1,
    trust_only = 6,
    /// Gives the public half of a new key, followed by the node's present certificate.
    draw_key = 2,
    /// Takes a certificate for that key.
    install = 3,
    /// Takes serial numbers, one on each line, and gives all that are revoked. Passed on.
    revoke = 4,
    /// Takes a users file, which replaces one of a lower revision, and gives the one in force. Passed on.
    users = 5,
  };
  Kind kind = Kind::revoke;
  std::string text;
  static auto fields(auto& self) { return std::tie(self.kind, self.text); }
};

struct DetailsRequest {
  static auto fields(auto&) { return std::tie(); }
};

/// Of the last change that a node has led.
struct ChangeProgress {
  enum class Step : uint8_t { none, gathering, dealing, stopping, activating, failed };
  Step step = Step::none;
  Epoch epoch;
  /// Of plaintext: what a new Q2 holds, and an estimate of the whole.
  uint64_t done_bytes = 0;
  uint64_t total_bytes = 0;
  std::string problem;
  static auto fields(auto& self) {
    return std::tie(self.step, self.epoch, self.done_bytes, self.total_bytes, self.problem);
  }
};

struct CredentialFacts {
  std::string serial;
  /// Fingerprints: of the key that signed this node's certificate, and of each authority that it trusts.
  std::string issuer;
  std::vector<std::string> authorities;
  /// The earliest end among its certificate and its authorities.
  uint64_t expires_unix_seconds = 0;
  static auto fields(auto& self) {
    return std::tie(self.serial, self.issuer, self.authorities, self.expires_unix_seconds);
  }
};

enum class Membership : uint8_t { member = 1, awaited = 2, removed = 3 };

struct Details {
  Tidings tidings;
  Membership membership = Membership::member;
  /// It leads, or follows a leader that serves.
  bool ready = false;
  std::vector<std::string> fences;
  ChangeProgress change;
  CredentialFacts credentials;
  /// Its clients' requests, by how long they took. See latency_bound().
  std::vector<uint64_t> latencies;
  /// From a leader: the voters whose votes reach it.
  std::vector<NodeId> answering;
  static auto fields(auto& self) {
    return std::tie(self.tidings, self.membership, self.ready, self.fences, self.change, self.credentials,
                    self.latencies, self.answering);
  }
};

}  // namespace sherd
