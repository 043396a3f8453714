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
#include "sidecar/copier.hpp"
#include "sidecar/courier.hpp"
#include "sidecar/settings.hpp"
#include "sidecar/snapshotter.hpp"
#include "sidecar/state/draft.hpp"

namespace sherd::sidecar {

class Executor {
 public:
  Executor(const SidecarSettings& settings, State& state, SidecarRings& rings, Courier& courier)
      : settings_(settings),
        state_(state),
        log_(rings.requests),
        courier_(courier),
        open_(state.keyspace),
        snapshotter_(settings, state.keyspace, sessions_),
        copier_(settings, state.keyspace, sessions_, rings) {}

  void serve(Ballot ballot);
  /// Rolls back to the committed state, and tells every waiting requester.
  void step_down();
  /// Throws Error if the change is damaged.
  void on_committed(const Committed& committed);
  void on_confirmed(const Confirmed& confirmed);
  void on_compacted();
  /// Empties the state at once. What it held is freed over the next polls, at least as fast as the state refills.
  void start_over();
  /// The state is now that of a new log's seed.
  void on_seeded();
  void on_disk_space(const DiskSpace& space) { short_of_space_ = serving_ && space.short_of_space; }

  void on_question(NodeId origin, std::variant<Register, Request> question, Instant now);
  void on_probe(NodeId origin, Instant now);
  void on_loss(NodeId peer, Instant now);

  /// Executes waiting requests, closes the batch if the pipeline has room, and takes a snapshot further. Returns true
  /// if it did anything.
  bool poll(Instant now);
  Instant deadline() const { return report_losses_at_; }

  /// Whether the state is all that is committed, and no more.
  bool holds_committed_state() const;

 private:
  struct Question {
    NodeId origin;
    std::variant<Register, Request> body;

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
    size_t size() const { return draft.change().size() + proposal.bytes.size() + held_bytes; }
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
    /// If not zero, the copy that is known to be committed and current once this is released.
    uint64_t confirms_copy = 0;
  };

  bool execute_waiting();
  std::optional<Message> answer(NodeId origin, const Register& registration);
  std::optional<Message> answer(NodeId origin, const Request& request);
  template <typename Edit>
  void edit_sessions(const Edit& edit);

  bool pipeline_has_room() const;
  bool close_batch();
  bool advance_snapshot();
  bool advance_copy();
  void release(const std::deque<Batch>::iterator& batch);
  void release_confirmed();
  void abandon(Batch& batch);
  bool shed(size_t bytes);
  bool report_losses(Instant now);

  const SidecarSettings& settings_;
  /// Its keyspace runs ahead of the log, and its sessions do not.
  State& state_;
  Ring<SidecarRequest>& log_;
  Courier& courier_;

  std::optional<Ballot> serving_;
  /// The sessions as of the open batch. They are few, so the leader keeps a second copy instead of an undo list.
  Sessions sessions_;
  /// First come, first served. When it is full, questions are refused.
  std::deque<Question> waiting_;
  size_t waiting_bytes_ = 0;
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
  std::deque<Keyspace> discarded_;

  std::map<NodeId, Instant> last_asked_;
  NodeSet losses_;
  Instant report_losses_at_ = never;
};

}  // namespace sherd::sidecar
