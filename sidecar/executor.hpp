// Keeps this node's state. A follower applies what is committed; a leader also executes requests ahead of the log.
//
// The leader gathers requests into a batch, proposes their diff, and holds their answers. Batches are released in
// order, each once it is committed, or confirmed if it has no diff. So no answer, not even a read's or an error,
// shows anything that may be rolled back or that a newer leader has overwritten.
//
// A snapshot's steps go between the batches. They hold no answers and change nothing, so reads pass them.
#pragma once

#include <deque>
#include <map>

#include "base/clock.hpp"
#include "sidecar/commands/call.hpp"
#include "sidecar/copier.hpp"
#include "sidecar/courier.hpp"
#include "sidecar/extent_reader.hpp"
#include "sidecar/seed.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/sleepers.hpp"
#include "sidecar/snapshotter.hpp"
#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

class Executor {
 public:
  struct Wiring {
    SidecarRings& rings;
    Courier& courier;
    WallClock clock;
    Dice dice;
    /// Gets each notice once it is committed.
    std::function<void(const Notice&, bool leading)> take_notice;
  };

  Executor(const SidecarSettings& settings, State& state, Wiring wiring);

  void set_quorum(size_t voters) { facilities_.replicas = static_cast<int64_t>(voters) - 1; }
  void serve(Ballot ballot);
  /// Rolls back to the committed state, and tells every waiting requester.
  void step_down();
  /// Throws Error if the change is damaged.
  void on_committed(const Committed& committed);
  void on_confirmed(const Confirmed& confirmed);
  void on_compacted();
  /// Empties the state at once. What it held is freed over the next polls, at least as fast as the state refills.
  void start_over();
  /// The epoch has ended, and the log in which the extents lay is to be erased. If `seed` is given, the state is that
  /// of the next log's seed. Returns false if it has started over instead, as it must unless it knows their new places.
  bool end_epoch(const std::optional<Seed>& seed);
  void on_disk_space(const DiskSpace& space) { short_of_space_ = serving_ && space.short_of_space; }

  void on_question(NodeId origin, std::variant<Register, Request> question, Instant now);
  void on_probe(NodeId origin, Instant now);
  void on_loss(NodeId peer, Instant now);

  /// Executes waiting requests, closes the batch if the pipeline has room, and takes a snapshot further. Returns true
  /// if it did anything.
  bool poll(Instant now);
  Instant deadline() const;

  /// Zero unless it leads and the session lasts.
  NodeId node_of(SessionNumber number) const {
    const Session* session = sessions_.find(number);
    return session == nullptr ? NodeId() : session->node;
  }
  /// Whether the state is all that is committed, and no more.
  bool holds_committed_state() const;

 private:
  struct Question {
    NodeId origin;
    std::variant<Register, Request> body;
    Instant asked_at;

    size_t size() const;
    NoAnswer no_answer(NoAnswer::Reason reason) const;
  };

  struct Held {
    NodeId origin;
    Message answer;
    /// Sent in its place if the batch is rolled back.
    NoAnswer otherwise;
  };

  struct Batch {
    explicit Batch(Keyspace& keyspace) : draft(keyspace) {}
    size_t size() const { return draft.weight() + proposal.bytes.size() + held_bytes; }
    bool idle() const { return held.empty() && draft.change().empty(); }
    bool proposed() const { return !proposal.bytes.empty(); }
    bool edits() const { return proposed() && !snapshot_step; }

    Draft draft;
    std::vector<std::variant<OpenSession, RecordOutcome>> session_edits;
    /// Not sent until this batch and every earlier one is committed or confirmed.
    std::vector<Held> held;
    size_t held_bytes = 0;
    /// Once closed it has one of these.
    Plaintext proposal;
    uint64_t ticket = 0;
    bool snapshot_step = false;
    bool has_aftermath = false;
    /// If not zero, the copy that is known to be committed and current once this is released.
    uint64_t confirms_copy = 0;
  };

  bool execute_waiting();
  std::optional<Message> answer(const Question& question, const Register& registration);
  std::optional<Message> answer(const Question& question, const Request& request);
  std::optional<Answer> run(NodeId origin, const Request& request);
  bool resume_deferred(bool extents_came);
  bool expire_keys(bool allowed);
  template <typename Edit>
  void edit_sessions(const Edit& edit);

  bool pipeline_has_room() const;
  bool close_batch();
  bool advance_snapshot();
  bool advance_copy();
  void release(const std::deque<Batch>::iterator& batch);
  void release_confirmed();
  void abandon(Batch& batch);
  bool report_losses(Instant now);

  const SidecarSettings& settings_;
  /// Its keyspace runs ahead of the log, and its sessions do not.
  State& state_;
  Ring<SidecarRequest>& log_;
  Courier& courier_;
  std::function<void(const Notice&, bool leading)> take_notice_;
  ExtentReader extents_;
  Facilities facilities_;
  Instant now_;
  /// Read once for all the requests of a turn.
  UnixTime unix_time_ = 0;

  std::optional<Ballot> serving_;
  /// The sessions as of the open batch. They are few, so the leader keeps a second copy instead of an undo list.
  Sessions sessions_;
  /// First come, first served. When it is full, questions are refused.
  std::deque<Question> waiting_;
  size_t waiting_bytes_ = 0;
  /// Reads that wait for extents, while others pass them. At most one for each connection.
  std::vector<Question> deferred_;
  Sleepers sleepers_;
  std::vector<Draft::Arrival> arrivals_;
  Instant expire_at_ = never;
  Batch open_;
  std::deque<Batch> closed_;
  size_t closed_bytes_ = 0;
  /// How many of the closed batches are a snapshot's.
  size_t closed_steps_ = 0;
  uint64_t last_ticket_ = 0;
  uint64_t confirmed_ticket_ = 0;
  bool short_of_space_ = false;

  Snapshotter snapshotter_;
  Copier copier_;
  bool whole_ = true;

  std::map<NodeId, Instant> last_asked_;
  NodeSet losses_;
  Instant report_losses_at_ = never;
};

}  // namespace sherd::sidecar
