// What passes between a dealer and a voter, each in one Partitioned frame of a control stream. A dealer connects to
// every voter that it can reach.
#pragma once

#include <string>
#include <variant>

#include "protocol/charter.hpp"
#include "protocol/partition/record.hpp"

namespace sherd::partition {

inline constexpr uint8_t version = 1;
inline constexpr size_t dealer_frame_bytes = limits::dealing_bytes + 2 * MiB;
/// That of an administrator's certificate, unless it asks for another.
inline constexpr std::string_view default_tenant = "default";

/// Random, and the same on all of one dealer's connections. It tells a voter where to answer a read.
using DealerToken = std::array<uint8_t, 16>;

struct DealerGreeting {
  DealerToken token{};
  /// A tenant's certificate allows only its own name, or none.
  std::string tenant;
  static auto fields(auto& self) { return std::tie(self.token, self.tenant); }
};

/// How far one process had brought its journal.
struct Recollection {
  Epoch epoch;
  uint64_t incarnation = 0;
  uint64_t progress = 0;
  static auto fields(auto& self) { return std::tie(self.epoch, self.incarnation, self.progress); }
};

struct PeerGreeting {
  ClusterId cluster{};
  FolderId folder{};
  static auto fields(auto& self) { return std::tie(self.cluster, self.folder); }
};

/// From a dealer of a Byzantine cluster.
struct CouncilGreeting {
  /// As byzantine::Council::id() gives it.
  ClusterId council{};
  DealerToken token{};
  static auto fields(auto& self) { return std::tie(self.council, self.token); }
};

/// From a dealer to its replica of the CRDTs: see protocol/crdt/dealer_messages.hpp.
struct ReplicaGreeting {
  /// It names the session, and is drawn anew for each node.
  DealerToken token{};
  /// As in a DealerGreeting.
  std::string tenant;
  /// The node has welcomed this session before.
  bool resumes = false;
  static auto fields(auto& self) { return std::tie(self.token, self.tenant, self.resumes); }
};

/// The first frame from whoever dials. A node that does not take it answers with a Refusal, and closes.
struct Greeting {
  uint8_t speaks = version;
  std::variant<DealerGreeting, PeerGreeting, CouncilGreeting, ReplicaGreeting> from;
  static auto fields(auto& self) { return std::tie(self.speaks, self.from); }
};

// From a dealer.

/// To every voter, at least twice a second. It is answered with a Bulletin, and keeps the session from expiring.
struct Ping {
  Session session;
  static auto fields(auto& self) { return std::tie(self.session); }
};

/// To every voter, in the order of the sequence numbers. Until it has its Outcome, it is sent again on each new
/// connection, to each new leader, and to all after a second without progress.
struct Deal {
  /// An encoded Docket.
  Bytes docket;
  Shares shares;
  /// How many voters it was first sent to. A fast round needs more of them than a classic one.
  uint8_t reach = 0;
  static auto fields(auto& self) { return std::tie(self.docket, self.shares, self.reach); }
};

struct Lookup {
  Tag tag{};
  /// Otherwise only a veiled record's body is sent.
  bool wants_value = true;
  static auto fields(auto& self) { return std::tie(self.tag, self.wants_value); }
};

/// An absent key counts as zero.
struct Sum {
  std::vector<Tag> added;
  std::vector<Tag> subtracted;
  static auto fields(auto& self) { return std::tie(self.added, self.subtracted); }
};

/// To the leader, which passes it on in the order of its log. So each voter that keeps up answers as of the same slot.
/// The answers of one ticket and ballot count once a Q2 has given them. It may be lost, and a retry has a new ticket.
struct Read {
  uint64_t ticket = 0;
  /// The voters that are to send shares, or none for all.
  std::vector<NodeId> holders;
  /// With at most limits::dealing_keys tags in all.
  std::vector<Lookup> lookups;
  std::vector<Sum> sums;
  /// Only for an administrator: each of the holders whose Answer is `current` goes on to send Listings.
  bool everything = false;
  static auto fields(auto& self) {
    return std::tie(self.ticket, self.holders, self.lookups, self.sums, self.everything);
  }
};

using FromDealer = std::variant<Ping, Deal, Read>;

// To a dealer.

/// Follows the greeting and each Ping, and comes unasked when `epoch` or `leading` changes.
struct Bulletin {
  /// The one that the partitioned log is in, as far as this node knows. Zero if it knows of none.
  Epoch epoch;
  /// Of that epoch. Only the first time that this connection hears of it.
  std::optional<Charter> charter;
  /// The sender's ballot if it leads and serves, and otherwise zero.
  Ballot leading;
  Slot applied;
  /// The trusted nodes that these shut out must be neither believed nor dealt to.
  std::vector<std::string> fences;
  /// What keeps the log from starting, if this node knows of anything but a lack of quorum.
  std::string obstacle;
  static auto fields(auto& self) {
    return std::tie(self.epoch, self.charter, self.leading, self.applied, self.fences, self.obstacle);
  }
};

/// From the leader, once the dealing and all earlier slots are applied.
struct Outcome {
  Session session;
  uint64_t sequence = 0;
  /// The session is over. None of its dealings takes effect from now on, and it is not known which did before.
  bool expired = false;
  /// One for each transaction.
  std::vector<Result> results;
  static auto fields(auto& self) { return std::tie(self.session, self.sequence, self.expired, self.results); }
};

struct Sighting {
  Version version;
  Kind kind = Kind::absent;
  /// False if this voter lacks a share that was asked for.
  bool held = false;
  /// Of a string that was wanted, or of a veiled record.
  Share body;
  /// Of an integer that was wanted.
  Element integer;
  static auto fields(auto& self) { return std::tie(self.version, self.kind, self.held, self.body, self.integer); }
};

struct Total {
  bool wrong_type = false;
  /// Nothing if this voter lacks a term.
  std::optional<Element> share;
  static auto fields(auto& self) { return std::tie(self.wrong_type, self.share); }
};

/// Says that the sender has promised nothing higher than the ballot.
struct Answer {
  uint64_t ticket = 0;
  Epoch epoch;
  Ballot ballot;
  /// It is among the holders, and has applied exactly what the leader had. Otherwise the rest is empty.
  bool current = false;
  /// The bodies would pass limits::dealing_bytes, so the lists are empty.
  bool too_large = false;
  std::vector<Sighting> sightings;
  std::vector<Total> totals;
  static auto fields(auto& self) {
    return std::tie(self.ticket, self.epoch, self.ballot, self.current, self.too_large, self.sightings, self.totals);
  }
};

/// Together, those of one ticket give every tenant's records as of that read, each once and in no order, tombstones
/// included. If the sender cannot finish, it closes the connection.
struct Listing {
  uint64_t ticket = 0;
  std::vector<Listed> records;
  bool last = false;
  static auto fields(auto& self) { return std::tie(self.ticket, self.records, self.last); }
};

using ToDealer = std::variant<Bulletin, Outcome, Answer, Listing>;

}  // namespace sherd::partition
