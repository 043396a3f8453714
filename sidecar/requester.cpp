#include "sidecar/requester.hpp"

#include <algorithm>

namespace sherd::sidecar {
namespace {

constexpr Duration first_retry_delay = 2ms;
constexpr Duration longest_retry_delay = 200ms;

}  // namespace

Requester::Requester(const ClientId& client, Duration request_deadline, Courier& courier, SidecarGauges& gauges)
    : client_(client),
      request_deadline_(request_deadline),
      courier_(courier),
      gauges_(gauges),
      retry_delay_(first_retry_delay) {}

Sequence Requester::submit(Submission submission, Instant now) {
  const Sequence sequence = ++last_sequence_;
  const auto added = pending_.emplace_hint(
      pending_.end(), sequence, Pending{.submission = std::move(submission), .deadline = now + request_deadline_});
  send(sequence, added->second);
  return sequence;
}

void Requester::send(Sequence sequence, Pending& pending) {
  if (leader() == NodeId()) return;
  if (pending.submission.writes && !pending.may_have_run()) {
    if (!registered_) return;
    pending.session = session_;
  }
  pending.due = pending.in_doubt = false;
  courier_.send(leader(), Request{.client = client_,
                                  .session = pending.session,
                                  .sequence = sequence,
                                  .floor = pending_.begin()->first,
                                  .attempt = ++pending.attempts,
                                  .version = pending.submission.version,
                                  .reply_room = pending.submission.reply_room,
                                  .commands = pending.submission.commands,
                                  .origin = pending.submission.origin});
}

void Requester::send_all_due() {
  retry_at_ = never;
  if (leader() == NodeId()) return;
  if (!registered_ && std::exchange(registration_due_, false)) courier_.send(leader(), Register{client_});
  if (std::exchange(probe_due_, false)) courier_.send(leader(), Probe{});
  for (auto& [sequence, pending] : pending_) {
    if (pending.due) send(sequence, pending);
  }
}

void Requester::retry_soon(Instant now) {
  if (retry_at_ != never) return;
  retry_at_ = now + retry_delay_;
  retry_delay_ = std::min(2 * retry_delay_, longest_retry_delay);
}

void Requester::on_leader(Ballot ballot) {
  if (ballot == leader_) return;
  leader_ = ballot;
  retry_delay_ = first_retry_delay;
  registration_due_ = true;
  probe_due_ = false;
  for (auto& [sequence, pending] : pending_) pending.due = true;
  send_all_due();
}

void Requester::on_loss(NodeId peer, Instant now) {
  if (peer != leader() || (registered_ && pending_.empty())) return;
  // Only a probe goes for now: a stream that is down or backed up would drop the requests too.
  registration_due_ = probe_due_ = true;
  for (auto& [sequence, pending] : pending_) pending.in_doubt = true;
  retry_soon(now);
}

void Requester::on_probe_returned() {
  for (auto& [sequence, pending] : pending_) {
    if (pending.in_doubt) send(sequence, pending);
  }
}

void Requester::on_registered(const Registered& registered) {
  if (registered.client != client_ || registered.session <= session_) return;
  session_ = registered.session;
  registered_ = true;
  send_all_due();
}

void Requester::on_answer(Answer answer, Instant now) {
  const auto request = pending_.find(answer.sequence);
  if (answer.client != client_ || request == pending_.end()) return;
  if (answer.outcome.executed > request->second.submission.count) return;
  retry_delay_ = first_retry_delay;
  gauges_.commands.add(answer.outcome.executed);
  gauges_.time(now - (request->second.deadline - request_deadline_));
  finish(request, std::move(answer));
}

void Requester::on_no_answer(const NoAnswer& no_answer, Instant now) {
  if (no_answer.client != client_) return;
  if (no_answer.sequence == Sequence()) {
    registration_due_ = true;
    return retry_soon(now);
  }
  const auto request = pending_.find(no_answer.sequence);
  if (request == pending_.end()) return;
  Pending& pending = request->second;
  if (no_answer.reason != NoAnswer::Reason::abandoned) ++pending.refusals;
  // A later attempt is on its way, and will get an answer of its own.
  if (no_answer.attempt != pending.attempts) return;
  if (no_answer.reason == NoAnswer::Reason::disks_full && !pending.may_have_run()) {
    return finish(request, Failure::disks_full);
  }
  pending.due = true;
  if (no_answer.reason == NoAnswer::Reason::unknown_session) on_session_ended(request);
  retry_soon(now);
}

void Requester::on_session_ended(PendingMap::iterator request) {
  if (registered_ && request->second.session == session_) {
    registered_ = false;
    registration_due_ = true;
  }
  // The record of an earlier attempt went with the session, so under a new one the write could run twice.
  if (request->second.may_have_run()) finish(request, Failure::uncertain);
}

void Requester::finish(PendingMap::iterator request, std::variant<Answer, Failure> result) {
  if (std::holds_alternative<Failure>(result)) gauges_.failures.add();
  completions_.push_back({request->second.submission.connection, std::move(result)});
  pending_.erase(request);
}

bool Requester::poll(Instant now) {
  if (now < deadline()) return false;
  while (!pending_.empty() && pending_.begin()->second.deadline <= now) {
    finish(pending_.begin(), pending_.begin()->second.may_have_run() ? Failure::uncertain : Failure::not_applied);
  }
  if (retry_at_ <= now) send_all_due();
  return true;
}

Instant Requester::deadline() const {
  return pending_.empty() ? retry_at_ : std::min(retry_at_, pending_.begin()->second.deadline);
}

}  // namespace sherd::sidecar
