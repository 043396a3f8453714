// Gets this node's requests executed by whichever node leads, and resends them until they are answered or too late.
//
// A write keeps its session and sequence for as long as any attempt at it may have run, so it takes effect at most
// once. It is said not to have been applied only if every attempt at it was refused.
#pragma once

#include <map>
#include <vector>

#include "base/clock.hpp"
#include "sidecar/courier.hpp"

namespace sherd::sidecar {

struct Submission {
  uint64_t connection = 0;
  Bytes commands;
  uint32_t count = 0;
  bool writes = false;
  resp::Version version = resp::Version::resp2;
  uint32_t reply_room = 0;
  Origin origin;
};

enum class Failure { not_applied, uncertain, disks_full };

struct Completion {
  uint64_t connection = 0;
  std::variant<Answer, Failure> result;
};

class Requester {
 public:
  Requester(const ClientId& client, Duration request_deadline, Courier& courier, SidecarGauges& gauges);

  /// Exactly one Completion follows, unless it is cancelled. A connection submits one at a time, which bounds them.
  Sequence submit(Submission submission, Instant now);
  void cancel(Sequence sequence) { pending_.erase(sequence); }
  std::vector<Completion> take_completions() { return std::exchange(completions_, {}); }

  /// A zero ballot if no node is known to lead.
  void on_leader(Ballot ballot);
  void on_registered(const Registered& registered);
  void on_answer(Answer answer, Instant now);
  void on_no_answer(const NoAnswer& no_answer, Instant now);
  /// Messages to or from `peer` may have been lost.
  void on_loss(NodeId peer, Instant now);
  void on_probe_returned();

  /// Fails what is overdue and resends what is due. Returns true if it did either.
  bool poll(Instant now);
  Instant deadline() const;
  /// The latest that it was given.
  SessionNumber session() const { return session_; }
  NodeId leader() const { return leader_.node; }

 private:
  struct Pending {
    Submission submission;
    Instant deadline;
    SessionNumber session;
    uint32_t attempts = 0;
    uint32_t refusals = 0;
    /// No attempt is on its way that can be counted on for an answer.
    bool due = true;
    /// Its attempt or the answer may have been lost. It is due once a probe returns.
    bool in_doubt = false;

    bool may_have_run() const { return submission.writes && refusals < attempts; }
  };
  using PendingMap = std::map<Sequence, Pending>;

  void send(Sequence sequence, Pending& pending);
  void send_all_due();
  void retry_soon(Instant now);
  void on_session_ended(PendingMap::iterator request);
  void finish(PendingMap::iterator request, std::variant<Answer, Failure> result);

  ClientId client_;
  Duration request_deadline_;
  Courier& courier_;
  SidecarGauges& gauges_;

  Ballot leader_;
  /// The highest number ever granted, and whether that session is thought to last.
  SessionNumber session_;
  bool registered_ = false;
  bool registration_due_ = true;
  bool probe_due_ = false;

  Sequence last_sequence_;
  /// In order of sequence, which is also the order of deadline.
  PendingMap pending_;
  std::vector<Completion> completions_;
  Instant retry_at_ = never;
  Duration retry_delay_;
};

}  // namespace sherd::sidecar
