// A client's unfinished calls: which is sent next, what its reply means, and whether it may have run.
//
// Once. Every attempt at a write has the same session and sequence. It gets new ones only if no attempt can have run.
// Order. A node runs a sequence only after the one before, or once the floor has passed that one. A write is not sent
//   while an earlier read is unanswered, and when a call must be sent again, so must the reads behind it.
// Failed. A write has failed only if each attempt was refused. To keep it so for as long as can be, no write goes to a
//   node that has not yet shown that it has a quorum, and a node is left only when its last reply is in.
#pragma once

#include <set>

#include "client/call.hpp"

namespace sherd::client {

class Pipeline {
 public:
  /// Whether the bounds on pending calls leave room for this one.
  bool has_room(const Call& call) const;
  void add(const std::shared_ptr<Call>& call);
  bool idle() const { return calls_.empty(); }

  /// Queues all that may be sent now. Says whether there was any.
  bool send(Connection& connection);
  /// Throws an Error if the node is to be left.
  void on_reply(Reply reply);
  void on_disconnect();
  /// Without waiting for the reply.
  void end_session(Connection& connection) const;

  bool awaits_reply() const { return !flights_.empty(); }
  /// Whether replies are awaited, but only for calls that are past their deadlines.
  bool awaits_in_vain() const;
  /// Whether a node has served a call since this was last asked.
  bool take_progress() { return std::exchange(progress_, false); }

  Instant deadline() const { return deadlines_.empty() ? never : deadlines_.begin()->first; }
  void expire(Instant now, std::string_view why);
  /// A write that may have run is uncertain instead.
  void fail_all(sherd_status status, std::string_view why);

  /// Finished calls that have a callback.
  std::deque<std::shared_ptr<Call>>& due() { return due_; }

 private:
  enum class Purpose : uint8_t { call, table, session, quorum };
  struct Flight {
    Purpose purpose;
    /// The call that was sent, or that waits for the answer.
    std::shared_ptr<Call> call;
  };

  bool send_next(Connection& connection);
  bool prepare(Connection& connection, Purpose purpose, const std::shared_ptr<Call>& call);
  void on_prepared(const Flight& flight, const Reply& reply);
  void on_read_reply(Call& call, Reply reply);
  void on_write_reply(Call& call, Reply reply);
  void on_no_quorum(Call& call, const Reply& reply);
  void rewind();
  void answer(Call& call, Reply reply);
  void fail(Call& call, sherd_status status, std::string_view why);
  void finish(Call& call, sherd_status status);

  /// By number.
  std::map<uint64_t, std::shared_ptr<Call>> calls_;
  std::set<std::pair<Instant, uint64_t>> deadlines_;
  size_t bytes_ = 0;
  uint64_t last_number_ = 0;
  std::deque<std::shared_ptr<Call>> due_;
  bool progress_ = false;

  /// Empty while there is none.
  std::string session_;
  uint64_t last_sequence_ = 0;
  bool session_ended_ = false;

  // The rest is about the present connection.
  std::deque<Flight> flights_;
  uint64_t last_sent_ = 0;
  size_t reads_in_flight_ = 0;
  std::optional<CommandKinds> kinds_;
  bool quorum_shown_ = false;
  /// Nothing more is sent until every reply is in. Then all starts again from the oldest call...
  bool rewinding_ = false;
  /// ...on another node, if this says why.
  std::string reason_to_leave_;
};

}  // namespace sherd::client
