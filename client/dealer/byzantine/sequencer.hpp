// A dealer's session with a Byzantine cluster. It numbers requests, and sends them again and again until f + 1 nodes
// give one verdict, or say that the session is over. Requests take effect once, and in the order of their numbers.
#pragma once

#include <deque>

#include "client/dealer/byzantine/council_lines.hpp"
#include "client/dealer/byzantine/parcel.hpp"

namespace sherd::dealer {

class Sequencer {
 public:
  struct Request {
    Parcel parcel;
    /// Gets a verdict of the shape that the request calls for, or null if none will ever be known.
    std::function<void(const byzantine::Verdict*)> conclude;
    size_t results = 1;
    size_t bytes = 0;
  };

  Sequencer(CouncilLines& lines, Randomness& randomness, const Settings& settings)
      : lines_(lines), randomness_(randomness), settings_(settings), council_(*settings.council) {}

  /// From now on it keeps a session.
  void begin() { needed_ = true; }
  /// Whether a request of that size would go out at once.
  bool has_room(size_t bytes) const;
  /// The number that the next will have.
  uint64_t next() const { return newest() + 1; }
  void deal(Request request, Instant now);
  /// Deals something else under a number that has no verdict yet. Just one of the two takes effect, and the verdict may
  /// be of either's shape.
  void replace(uint64_t sequence, Parcel parcel, size_t results, Instant now);

  void take(NodeId from, const byzantine::Outcome& outcome, Instant now);
  void poll(Instant now);
  Instant deadline() const;

  const std::optional<partition::Session>& session() const { return session_; }
  /// The first number that has no verdict, and since when it has been.
  uint64_t oldest() const { return acknowledged_ + 1; }
  Instant oldest_since() const { return oldest_since_; }
  /// Of late, and only of requests that no backup can hold up.
  Duration round_trip() const { return round_trip_; }
  /// The last try to begin a session was turned down.
  bool turned_down() const { return turned_down_; }

 private:
  struct Open {
    Request request;
    /// Of each way in which it was dealt: the purpose, and the number of results.
    std::vector<std::pair<byzantine::Purpose, size_t>> shapes;
    Bytes body;
    /// Nothing for what was first a BareWrite.
    std::optional<Instant> timed_from;
    /// In the order of the seats: the connection on which it was sent, and the hash of the verdict that came.
    std::vector<uint64_t> sent_on;
    std::vector<byzantine::Digest> verdicts;
    NodeSet answered;
    std::optional<byzantine::Digest> agreed;
  };

  void start_session(Instant now);
  void end_session();
  void hear_of_end(NodeId from);
  void seal(Open& open);
  void settle(Open& open, uint64_t sequence, const byzantine::Verdict& verdict, Instant now);
  void transmit();
  uint64_t newest() const { return acknowledged_ + open_.size(); }

  CouncilLines& lines_;
  Randomness& randomness_;
  const Settings& settings_;
  const byzantine::Council& council_;
  bool needed_ = false;
  std::optional<partition::Session> session_;
  bool begun_ = false;
  bool turned_down_ = false;
  Instant begin_at_{};
  /// Consecutive, from the first that has no verdict.
  std::deque<Open> open_;
  size_t open_bytes_ = 0;
  uint64_t acknowledged_ = 0;
  /// The last few before those, against which late verdicts are checked.
  std::deque<byzantine::Digest> past_;
  /// Those that have said that the session is over, each with the newest number at the time.
  std::vector<std::pair<NodeId, uint64_t>> ends_;
  Instant oldest_since_{};
  Instant resend_at_ = never;
  Duration round_trip_{};
};

}  // namespace sherd::dealer
