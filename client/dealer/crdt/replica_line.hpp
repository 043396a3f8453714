// A dealer's session with its replica. Calls are carried out in the order in which they were made, and an update at
// most once, however often the connection breaks. Only the member of that name is called, as the roster has it.
#pragma once

#include <deque>

#include "base/randomness.hpp"
#include "client/dealer/crdt/task.hpp"
#include "client/dealer/line.hpp"
#include "client/dealer/roster.hpp"
#include "client/dealer/settings.hpp"

namespace sherd::dealer {

class ReplicaLine {
 public:
  /// Gets each call's answer, or null if it will never be known.
  using Receiver = std::function<void(const std::shared_ptr<Task>&, crdt::Verb, const crdt::Answer*)>;

  ReplicaLine(ControlNetwork& network, Randomness& randomness, const Settings& settings, const Roster& roster,
              Receiver receiver);

  bool receive(Instant now);
  bool flush(Instant now);
  Instant deadline() const;

  bool is_open() const { return welcomed_; }
  /// Whether a call would go out at once. That is the only bound on them.
  bool has_room() const;
  /// Why it is not open.
  std::string obstacle() const;
  /// Empty unless the latest charter has no member of that name.
  std::string misnaming() const;

  /// Before the first call on a counter.
  void set_modulus(const Bytes& modulus) { modulus_ = modulus; }
  void call(crdt::Call call, std::shared_ptr<Task> task);

 private:
  struct Flight {
    crdt::Call call;
    std::shared_ptr<Task> task;
  };

  /// Leaves no line while the roster has no such member.
  void choose_address(Instant now);
  /// Closes the line to any other.
  bool check_peer();
  void hear(const crdt::Welcome& welcome);
  void hear(const crdt::Answers& answers);
  void drop_overtaken_reads();
  void lose_session();
  bool send_calls();

  ControlNetwork& network_;
  Randomness& randomness_;
  const Settings& settings_;
  const Roster& roster_;
  Receiver receiver_;
  partition::ReplicaGreeting greeting_;
  std::optional<Line> line_;
  /// Connections that have ended, and why the last did.
  uint64_t breaks_ = 0;
  std::string failure_;
  Instant dial_at_{};
  bool welcomed_ = false;
  Bytes modulus_;

  /// The calls that have no answer. The first `sent_` have gone out on this connection.
  std::deque<Flight> flights_;
  size_t sent_ = 0;
  size_t flight_bytes_ = 0;
  /// Counts of the session's updates.
  uint64_t answered_updates_ = 0;
  uint64_t sent_updates_ = 0;
};

}  // namespace sherd::dealer
