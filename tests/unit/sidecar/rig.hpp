// Three sidecars around a scripted stand-in for consensus and the relay. It keeps the contract of
// protocol/sidecar_messages.hpp, and the test decides what is chosen, who hears of it, and what is lost.
#pragma once

#include <deque>
#include <list>
#include <string>
#include <vector>

#include "sidecar/sidecar.hpp"
#include "sidecar/state/state.hpp"
#include "tests/sim/memory_stream.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::test {

inline constexpr NodeId t1{1};
inline constexpr NodeId t2{2};
/// Store-only.
inline constexpr NodeId t3{3};
inline constexpr NodeId u1{4};

using Replies = std::vector<std::string>;

std::string command(const std::vector<std::string>& arguments);
std::string bulk(std::string_view value);
/// The first word of each reply.
Replies codes(const Replies& replies);

class RedisClient {
 public:
  explicit RedisClient(std::unique_ptr<sim::MemoryStream> stream) : stream_(std::move(stream)) {}

  void send(std::string_view bytes) { unsent_ += bytes; }
  /// Takes the whole replies that have arrived.
  Replies replies();
  /// Returns true if any bytes moved.
  bool pump();
  size_t unsent() const { return unsent_.size() - sent_; }
  bool closed() const { return stream_->ended(); }
  void stop_sending() { stream_->stop_sending(); }

  bool reading = true;

 private:
  std::unique_ptr<sim::MemoryStream> stream_;
  std::string unsent_;
  size_t sent_ = 0;
  std::string received_;
};

class Rig {
 public:
  struct Letter {
    NodeId from;
    Relayed relayed;
  };

  explicit Rig(SidecarSettings settings = {}, uint64_t seed = 1);

  RedisClient& connect(NodeId node, const std::shared_ptr<sim::Wire>& wire = std::make_shared<sim::Wire>());
  /// Sends an inline command, settles, and returns all that came back.
  std::string ask(RedisClient& client, std::string_view line);
  Replies exchange(RedisClient& client, std::string_view bytes);

  /// Polls one node once, and takes what it put in its rings.
  bool step(NodeId node);
  /// Runs until nothing more happens without time passing.
  void settle();
  /// Lets time pass, waking the nodes only at their deadlines.
  void wait(Duration time);

  /// `node` serves in a new ballot, in which the first `recovered` undecided requests turn out chosen. Only it knows.
  void promote(NodeId node, size_t recovered = 0);
  /// Tells a node who leads. Until then, an old leader goes on serving.
  void inform(NodeId node);
  /// Promotes, informs everyone and settles.
  void elect(NodeId node, size_t recovered = 0);
  /// Nobody leads, and everyone knows. What was undecided may still be recovered.
  void lose_quorum();
  /// A new process, which replays the log from the last snapshot.
  void restart(NodeId node);
  /// Makes a node that is not serving replay the log from the last snapshot, if there is one.
  void start_over(NodeId node);
  void tell_of_space(bool short_of_space) { at(ballot_.node).events.emplace_back(DiskSpace{short_of_space}); }
  /// Commits or confirms the leader's oldest undecided request.
  void decide_one();
  void catch_up(NodeId node);
  void relay_one();
  /// Drops the oldest letter, and tells its sender.
  void lose_one();

  Sidecar& sidecar(NodeId node) { return *at(node).sidecar; }
  SidecarRings& rings(NodeId node) { return *at(node).rings; }
  const sidecar::State& state(NodeId node);
  Ballot ballot() const { return ballot_; }

  /// Whether settle() does these.
  bool deciding = true;
  bool relaying = true;
  /// It hears nothing of what is committed.
  NodeId lagging;
  Instant now;
  /// What the nodes' clocks show when `now` is zero, in milliseconds, and how far each is ahead of that.
  static constexpr int64_t unix_time = 1'800'000'000'000;
  std::map<NodeId, int64_t> skew;
  /// How much a clock gains each time that it is read, which makes any work look slow.
  int64_t clock_step = 0;
  std::deque<SidecarRequest> undecided;
  std::deque<Letter> letters;
  std::vector<Committed> log;
  /// The committed snapshots, each as a stretch of `log`.
  struct Snapshot {
    size_t first = 0;
    size_t end = 0;
  };
  std::vector<Snapshot> snapshots;

 private:
  struct Node {
    sim::MemoryListener listener;
    std::unique_ptr<SidecarRings> rings;
    std::unique_ptr<Sidecar> sidecar;
    std::deque<SidecarEvent> events;
    std::deque<RelayEvent> relay_events;
    size_t delivered = 0;
    size_t snapshots_delivered = 0;
    Ballot serving;
  };

  Node& at(NodeId node) { return nodes_.at(node.value - 1U); }
  void choose(const SidecarRequest& request);

  SidecarSettings settings_;
  sim::SeededRandomness randomness_;
  Cluster cluster_;
  std::array<Node, 3> nodes_;
  std::list<RedisClient> clients_;
  Ballot ballot_;
  uint32_t round_ = 0;
  size_t snapshot_first_ = 0;
};

}  // namespace sherd::test
