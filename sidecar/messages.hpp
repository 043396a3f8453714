// What a requester and the leader's executor say to each other, on one node or through the relay.
//
// Each sending of a request is an attempt. An attempt gets at most one answer, and a refusal speaks for that attempt
// alone. Answers name the client, since a restarted node may be handed those meant for its previous process.
#pragma once

#include <optional>
#include <variant>

#include "base/secrets.hpp"
#include "protocol/resp/reply_writer.hpp"
#include "sidecar/origin.hpp"
#include "sidecar/state/operations.hpp"

namespace sherd::sidecar {

/// Asks for a session. Asking again while it lasts gives the same one.
struct Register {
  ClientId client{};

  static auto fields(auto& self) { return std::tie(self.client); }
};

struct Registered {
  ClientId client{};
  SessionNumber session;

  static auto fields(auto& self) { return std::tie(self.client, self.session); }
};

/// Consecutive commands of one connection.
struct Request {
  ClientId client{};
  /// Zero if they are all reads. Otherwise the outcome is logged, even if nothing changed.
  SessionNumber session;
  Sequence sequence;
  /// The client has finished with every lower sequence.
  Sequence floor;
  uint32_t attempt = 0;
  resp::Version version = resp::Version::resp2;
  /// What the requester has set aside for the replies. They exceed it by no more than one short reply.
  uint32_t reply_room = 0;
  /// See command_list.hpp.
  Bytes commands;
  /// Follows the other fields, and only if it is not the default, so that a leader of an earlier release understands
  /// every request that it could execute.
  Origin origin;

  bool logged() const { return session != SessionNumber(); }
  static auto fields(auto& self) {
    return std::tie(self.client, self.session, self.sequence, self.floor, self.attempt, self.version, self.reply_room,
                    self.commands);
  }
};

struct Answer {
  ClientId client{};
  Sequence sequence;
  Outcome outcome;
  /// If not zero, the next command did not run because its reply needs this much room.
  uint32_t wanted_room = 0;

  static auto fields(auto& self) { return std::tie(self.client, self.sequence, self.outcome, self.wanted_room); }
};

struct NoAnswer {
  enum class Reason : uint8_t {
    /// The attempt did not run: the node does not lead, or its queue is full.
    refused,
    /// The attempt did not run, and the session has ended for good.
    unknown_session,
    /// The node stopped leading while it held the answer. What it proposed may yet be chosen.
    abandoned,
    /// The attempt did not run, and no write will until the voters have more disk space.
    disks_full,
  };

  ClientId client{};
  /// Zero for a registration.
  Sequence sequence;
  uint32_t attempt = 0;
  Reason reason = Reason::refused;

  static auto fields(auto& self) { return std::tie(self.client, self.sequence, self.attempt, self.reason); }
};

/// Only the sender of a relayed message learns that it was dropped. This passes the news on.
struct AnswersLost {
  static auto fields(auto&) { return std::tie(); }
};

/// Sent after a loss, and returned at once. Its return shows that what was queued ahead, both ways, has got through.
struct Probe {
  static auto fields(auto&) { return std::tie(); }
};

struct ProbeReturned {
  static auto fields(auto&) { return std::tie(); }
};

/// A key for which a client of this node was blocked may now have an element. It is sent once for any number of them.
struct Stir {
  std::string awaited;

  static auto fields(auto& self) { return std::tie(self.awaited); }
};

/// A Notice comes this way only to a store-only node, which sees no changes.
using Message =
    std::variant<Register, Registered, Request, Answer, NoAnswer, AnswersLost, Probe, ProbeReturned, Stir, Notice>;

Plaintext encode_message(const Message& message);
/// Nothing unless it is well formed, down to a request's commands.
std::optional<Message> decode_message(const Plaintext& relayed);
/// About what it takes in memory.
size_t size_of(const Message& message);

}  // namespace sherd::sidecar
