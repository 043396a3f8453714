// What passes between the nodes of a Byzantine cluster. TLS tells the receiver who sent each. Whatever it must be able
// to show to a third node is also signed, with Ed25519, and has a statement() that says over what.
#pragma once

#include "protocol/byzantine/dealer_messages.hpp"
#include "protocol/byzantine/holdings.hpp"
#include "sharing/verifiable/blinding.hpp"

namespace sherd::byzantine {

inline constexpr size_t headers_per_attestation = 16;

// What may be ordered.

/// The signer had these requests from their clients, has verified its shares, and has them and the bodies on disk.
struct Attestation {
  std::vector<Header> headers;
  Endorsement by;

  Digest statement(const Council& council) const { return council.statement("attestation", headers); }
  static auto fields(auto& self) { return std::tie(self.headers, self.by); }
};

struct Survey {
  /// The signer has on disk its shares of all the terms of that kind up to these versions, or else never will.
  Version bare_through;
  Version committed_through;
  /// In order: sessions of which it has not heard for the dealer timeout.
  std::vector<SessionKey> silent;
  Endorsement by;

  Digest statement(const Council& council) const {
    return council.statement("survey", bare_through, committed_through, silent);
  }
  static auto fields(auto& self) { return std::tie(self.bare_through, self.committed_through, self.silent, self.by); }
};

/// Why a batch may be ordered. Sent by itself, it is what the sender has been waiting for the primary to order.
struct Evidence {
  std::vector<Attestation> attestations;
  /// Those from which the batch's tidying follows.
  std::vector<Survey> surveys;
  static auto fields(auto& self) { return std::tie(self.attestations, self.surveys); }
};

// One slot.

struct PrePrepare {
  View view;
  Slot slot;
  Batch batch;
  Evidence evidence;
  static auto fields(auto& self) { return std::tie(self.view, self.slot, self.batch, self.evidence); }
};

/// From every node, the primary too, once it has the batch on disk.
struct Prepare {
  View view;
  Slot slot;
  Digest batch{};
  Signature signature{};

  Digest statement(const Council& council) const { return council.statement("prepare", view, slot, batch); }
  static auto fields(auto& self) { return std::tie(self.view, self.slot, self.batch, self.signature); }
};

/// The sender has 2f + 1 Prepares for it on disk. Nobody is ever shown one, so it is not signed.
struct Commit {
  View view;
  Slot slot;
  Digest batch{};
  static auto fields(auto& self) { return std::tie(self.view, self.slot, self.batch); }
};

/// Sent only once the slot is decided and all earlier ones are executed, so that the coin's use is settled first.
struct CoinShares {
  Slot slot;
  std::optional<verifiable::PrfPart> part;
  /// One for each contribution that the slot uses up. Nothing where the sender has no share.
  std::vector<std::optional<Opening>> openings;
  static auto fields(auto& self) { return std::tie(self.slot, self.part, self.openings); }
};

// Checkpoints.

/// The sender has executed that far, on disk.
struct Checkpoint {
  Slot slot;
  Digest state{};
  Signature signature{};

  Digest statement(const Council& council) const { return council.statement("checkpoint", slot, state); }
  static auto fields(auto& self) { return std::tie(self.slot, self.state, self.signature); }
};

/// 2f + 1 Checkpoints. That of slot zero needs none.
struct Stable {
  Slot slot;
  Digest state{};
  std::vector<Endorsement> endorsements;

  bool holds(const Council& council) const {
    return slot == Slot{} ? endorsements.empty()
                          : council.is_quorum(Checkpoint{slot, state}.statement(council), endorsements);
  }
  static auto fields(auto& self) { return std::tie(self.slot, self.state, self.endorsements); }
};

// Views.

/// 2f + 1 Prepares.
struct Prepared {
  View view;
  Slot slot;
  Batch batch;
  std::vector<Endorsement> endorsements;
  static auto fields(auto& self) { return std::tie(self.view, self.slot, self.batch, self.endorsements); }
};

/// To the view's primary. The sender votes in no earlier view from now on.
struct ViewChange {
  View view;
  Stable stable;
  /// Its latest for each slot after that, in order.
  std::vector<Prepared> prepared;
  Endorsement by;

  Digest statement(const Council& council) const { return council.statement("view change", view, stable, prepared); }
  static auto fields(auto& self) { return std::tie(self.view, self.stable, self.prepared, self.by); }
};

/// From the view's primary. Each node works out from these 2f + 1 what the view begins with.
struct NewView {
  View view;
  std::vector<ViewChange> changes;
  static auto fields(auto& self) { return std::tie(self.view, self.changes); }
};

/// Every heartbeat, and whenever the view or the wish changes.
struct Pulse {
  View view;
  bool begun = false;
  /// The view that the sender would rather be in, if higher. It binds it to nothing.
  View wish;
  Slot executed;
  Slot stable;
  /// It has executed nothing for a heartbeat, though it has cause to. Peers send again all that it may have missed.
  bool stalled = false;
  static auto fields(auto& self) {
    return std::tie(self.view, self.begun, self.wish, self.executed, self.stable, self.stalled);
  }
};

// Catching up.

/// The sender knows this to be decided. Word from f + 1 is as good as a quorum of Commits. Until the sender has
/// executed it, it has no coins.
struct Executed {
  Slot slot;
  Batch batch;
  Coins coins;
  static auto fields(auto& self) { return std::tie(self.slot, self.batch, self.coins); }
};

/// By the ids of their headers. Each that the receiver has is answered.
struct WantBodies {
  std::vector<Digest> requests;
  static auto fields(auto& self) { return std::tie(self.requests); }
};

struct FetchedBody {
  Digest request{};
  Bytes body;
  static auto fields(auto& self) { return std::tie(self.request, self.body); }
};

/// With no branches, it asks for a Manifest. Otherwise, for branches of that manifest's trie.
struct WantState {
  uint64_t ticket = 0;
  std::vector<Route> branches;
  static auto fields(auto& self) { return std::tie(self.ticket, self.branches); }
};

struct Manifest {
  uint64_t ticket = 0;
  Stable stable;
  Core core;
  Digest root{};
  static auto fields(auto& self) { return std::tie(self.ticket, self.stable, self.core, self.root); }
};

/// Those asked for, in order: all of them, or at least a mebibyte. Their entries have no shares.
struct Branches {
  uint64_t ticket = 0;
  std::vector<Branch> branches;
  static auto fields(auto& self) { return std::tie(self.ticket, self.branches); }
};

using Consensus =
    std::variant<Attestation, Survey, Evidence, PrePrepare, Prepare, Commit, CoinShares, Checkpoint, Stable, ViewChange,
                 NewView, Pulse, Executed, WantBodies, FetchedBody, WantState, Manifest, Branches>;

// Recovering shares. Whoever asks is the target, and can only ever get its own point.

inline constexpr size_t sharings_per_recovery = 8;

struct WantHelp {
  uint64_t ticket = 0;
  std::vector<SharingId> sharings;
  static auto fields(auto& self) { return std::tie(self.ticket, self.sharings); }
};

struct Help {
  uint64_t ticket = 0;
  /// One for each sharing. Nothing where the sender has no means.
  std::vector<std::optional<verifiable::Contribution>> contributions;
  static auto fields(auto& self) { return std::tie(self.ticket, self.contributions); }
};

struct Wanted {
  SharingId id;
  Use use = Use::key;

  bool operator==(const Wanted&) const = default;
  static auto fields(auto& self) { return std::tie(self.id, self.use); }
};

/// To each of the blinders: f + 1 nodes, in order, of which the sender is none.
struct WantBlinds {
  uint64_t ticket = 0;
  std::vector<NodeId> blinders;
  std::vector<Wanted> sharings;

  bool operator==(const WantBlinds&) const = default;
  static auto fields(auto& self) { return std::tie(self.ticket, self.blinders, self.sharings); }
};

/// From a blinder to every node but the target.
struct Blinds {
  NodeId target;
  WantBlinds request;
  /// One for each sharing.
  std::vector<verifiable::Blind> blinds;
  static auto fields(auto& self) { return std::tie(self.target, self.request, self.blinds); }
};

/// To the target, from a node that has every blinder's Blinds for the very same request.
struct BlindedHelp {
  uint64_t ticket = 0;
  /// One for each sharing. Nothing where the sender has no share.
  std::vector<std::optional<verifiable::Blinded>> sums;
  static auto fields(auto& self) { return std::tie(self.ticket, self.sums); }
};

using Mending = std::variant<WantHelp, Help, WantBlinds, Blinds, BlindedHelp>;

/// A Deal is the sender's Contribution.
using PeerMessage = std::variant<Consensus, Mending, Deal>;

}  // namespace sherd::byzantine
