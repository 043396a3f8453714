// The replicated memory of which writes have run, and what they answered. It changes only through the log.
//
// A session's number comes from a counter and is never given twice, so a request that was delayed past the end of its
// session cannot run under a later one, where its first run is not remembered.
#pragma once

#include <array>
#include <map>
#include <vector>

#include "base/bytes.hpp"
#include "protocol/identifiers.hpp"

namespace sherd::sidecar {

/// Drawn at each process start.
using ClientId = std::array<uint8_t, 16>;
/// From 1. Zero is no session.
using SessionNumber = Tagged<struct SessionNumberTag, uint64_t>;
/// Counts a client's requests, from 1.
using Sequence = Tagged<struct SequenceTag, uint64_t>;

/// What came of a request: its first `executed` commands ran, and the others never will under this sequence.
struct Outcome {
  uint32_t executed = 0;
  Bytes replies;

  bool operator==(const Outcome&) const = default;
  static auto fields(auto& self) { return std::tie(self.executed, self.replies); }
};

/// Starts a session under the next number, and ends the node's earlier one.
struct OpenSession {
  NodeId node;
  ClientId client{};

  static auto fields(auto& self) { return std::tie(self.node, self.client); }
};

/// Remembers an outcome, and forgets those below `floor`.
struct RecordOutcome {
  SessionNumber session;
  Sequence sequence;
  Sequence floor;
  Outcome outcome;

  static auto fields(auto& self) { return std::tie(self.session, self.sequence, self.floor, self.outcome); }
};

/// Every session, without its outcomes.
struct SessionTable {
  struct Row {
    SessionNumber number;
    NodeId node;
    ClientId client{};
    Sequence floor;

    static auto fields(auto& self) { return std::tie(self.number, self.node, self.client, self.floor); }
  };

  SessionNumber latest;
  std::vector<Row> rows;

  static auto fields(auto& self) { return std::tie(self.latest, self.rows); }
};

struct Session {
  NodeId node;
  ClientId client{};
  /// The client has finished with every lower sequence.
  Sequence floor;
  std::map<Sequence, Outcome> outcomes;

  bool operator==(const Session&) const = default;
};

class Sessions {
 public:
  /// Null if it has ended, or never began.
  const Session* find(SessionNumber number) const;
  /// Null unless it is remembered.
  const Outcome* find(SessionNumber number, Sequence sequence) const;
  /// Zero if the client has no session.
  SessionNumber number_of(const ClientId& client) const;
  SessionTable table() const;
  /// About what the outcomes take.
  size_t memory_bytes() const { return memory_bytes_; }

  void apply(const OpenSession& open);
  /// Does nothing if there is no such session.
  void apply(const RecordOutcome& record);
  /// Replaces the sessions. Those that it lists keep their outcomes.
  void apply(const SessionTable& table);

  bool operator==(const Sessions&) const = default;

 private:
  void forget_below(Session& session, Sequence floor);
  void recount();

  std::map<SessionNumber, Session> sessions_;
  SessionNumber latest_;
  size_t memory_bytes_ = 0;
};

}  // namespace sherd::sidecar
