#include "client/pipeline.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd::client {
namespace {

constexpr size_t most_calls = 64 * 1024;
constexpr size_t most_bytes = 256 * MiB;
/// What is sent becomes uncertain if the node dies, and a node remembers each reply until the floor passes it.
constexpr size_t most_flights = 1024;
constexpr size_t most_unsent_bytes = 256 * KiB;

bool lacks_quorum(const Reply& reply) { return reply.is_error("NOQUORUM") || reply.is_error("UNCERTAIN"); }

/// These come from the node that was asked, before anyone looks for an earlier attempt.
bool is_turned_away(const Reply& reply) {
  return reply.is_error("NOPERM") || reply.is_error("NOAUTH") || reply.is_error("ERR unknown command") ||
         reply.is_error("ERR Protocol error:");
}

/// A script may write, and then give an error with any code. Only the node's very words show that it did not run.
bool is_scripts_own(const Call& call, const Reply& reply) {
  return call.name.starts_with("eval") && reply.is_error() && !reply.is_error("NOPERM this user has no permissions") &&
         !reply.is_error("NOAUTH Authentication required.");
}

sherd_status status_of(const Call& call, const Reply& reply) {
  if (!reply.is_error()) return SHERD_OK;
  if (is_scripts_own(call, reply)) return SHERD_ERROR;
  if (reply.is_error("NOPERM") || reply.is_error("NOAUTH")) return SHERD_DENIED;
  if (reply.is_error("FENCED")) return SHERD_FENCED;
  if (reply.is_error("POSITION")) return SHERD_POSITION;
  if (reply.is_error("TRIMMED")) return SHERD_TRIMMED;
  if (reply.is_error("NOSTREAM")) return SHERD_NOT_FOUND;
  return SHERD_ERROR;
}

}  // namespace

bool Pipeline::has_room(const Call& call) const {
  return calls_.size() < most_calls && bytes_ + call.words.bytes.size() <= most_bytes;
}

void Pipeline::add(const std::shared_ptr<Call>& call) {
  call->number = ++last_number_;
  // Both nodes are allocated before either is inserted, so that running out of memory changes nothing.
  decltype(deadlines_) deadline{{call->deadline, call->number}};
  calls_.emplace_hint(calls_.end(), call->number, call);
  deadlines_.merge(deadline);
  bytes_ += call->words.bytes.size();
}

bool Pipeline::send(Connection& connection) {
  bool any = false;
  while (!rewinding_ && flights_.size() < most_flights && connection.unsent_bytes() < most_unsent_bytes &&
         send_next(connection)) {
    any = true;
  }
  return any;
}

bool Pipeline::send_next(Connection& connection) {
  const auto next = calls_.upper_bound(last_sent_);
  if (next == calls_.end()) return false;
  const std::shared_ptr<Call> call = next->second;
  if (call->kind == Kind::unknown) {
    if (!kinds_) return prepare(connection, Purpose::table, call);
    call->kind = kinds_->of(call->name, call->subcommand);
  }
  if (call->kind == Kind::blocking) {
    fail(*call, SHERD_INVALID,
         fmt::format("libsherd does not carry {}: a command that blocks cannot be made to run exactly once. Use its "
                     "form that does not block, or a Redis client",
                     call->name));
    return true;
  }
  if (call->kind == Kind::write) {
    if (reads_in_flight_ != 0) return false;
    if (session_.empty()) return prepare(connection, Purpose::session, call);
    if (!quorum_shown_) return prepare(connection, Purpose::quorum, call);
    if (call->sequence == 0) call->sequence = ++last_sequence_;
    ++call->open_attempts;
    // With no read in flight, the oldest call is a write that has its sequence.
    const uint64_t floor = calls_.begin()->second->sequence;
    connection.send({"ONCE.RUN", session_, std::to_string(call->sequence), std::to_string(floor)}, call->words);
  } else {
    ++reads_in_flight_;
    connection.send(call->words);
  }
  flights_.push_back({Purpose::call, call});
  last_sent_ = call->number;
  return true;
}

bool Pipeline::prepare(Connection& connection, Purpose purpose, const std::shared_ptr<Call>& call) {
  if (!flights_.empty()) return false;
  if (purpose == Purpose::table) connection.send({"COMMAND"});
  if (purpose == Purpose::session) connection.send({"ONCE.OPEN"});
  // No session has this id. It is a write that changes nothing, and that any writer may make.
  if (purpose == Purpose::quorum) connection.send({"ONCE.CLOSE", "0"});
  flights_.push_back({purpose, call});
  return true;
}

void Pipeline::on_reply(Reply reply) {
  if (flights_.empty()) throw Error("it sent a reply that nothing asked for");
  const Flight flight = std::move(flights_.front());
  flights_.pop_front();
  Call& call = *flight.call;
  if (flight.purpose != Purpose::call) {
    on_prepared(flight, reply);
  } else if (call.kind == Kind::write) {
    on_write_reply(call, std::move(reply));
  } else {
    on_read_reply(call, std::move(reply));
  }
  if (!rewinding_ || !flights_.empty()) return;
  if (!reason_to_leave_.empty()) throw Error("{}", reason_to_leave_);
  rewind();
}

void Pipeline::on_prepared(const Flight& flight, const Reply& reply) {
  if (lacks_quorum(reply)) return on_no_quorum(*flight.call, reply);
  if (flight.purpose == Purpose::quorum) {
    quorum_shown_ = true;
  } else if (reply.is_error()) {
    fail(*flight.call, status_of(*flight.call, reply), reply.text);
  } else if (flight.purpose == Purpose::table) {
    if (reply.elements.empty()) throw Error("it lists no commands");
    kinds_.emplace(reply);
  } else {
    session_ = reply.type == SHERD_TYPE_INTEGER ? std::to_string(reply.integer) : reply.text;
    if (session_.empty()) throw Error("it gave no session");
    quorum_shown_ = true;
  }
}

void Pipeline::on_read_reply(Call& call, Reply reply) {
  --reads_in_flight_;
  if (lacks_quorum(reply)) return on_no_quorum(call, reply);
  if (!rewinding_) answer(call, std::move(reply));
}

void Pipeline::on_write_reply(Call& call, Reply reply) {
  if (lacks_quorum(reply)) {
    if (reply.is_error("NOQUORUM")) --call.open_attempts;
    on_no_quorum(call, reply);
  } else if (reply.is_error("NOSESSION") || reply.is_error("EARLY")) {
    --call.open_attempts;
    rewinding_ = true;
    // A call that was given up may be below the floor, which says nothing about the session.
    session_ended_ |= reply.is_error("NOSESSION") && call.pending();
  } else if (is_turned_away(reply)) {
    --call.open_attempts;
    fail(call, status_of(call, reply), reply.text);
  } else {
    answer(call, std::move(reply));
  }
}

void Pipeline::on_no_quorum(Call& call, const Reply& reply) {
  // Every node would say the same, until someone frees space.
  if (reply.is_error("NOQUORUM the disks") && call.open_attempts == 0) return fail(call, SHERD_FAILED, reply.text);
  rewinding_ = true;
  reason_to_leave_ = "it has no leader with a quorum";
}

void Pipeline::on_disconnect() {
  flights_.clear();
  reads_in_flight_ = 0;
  // The next node may be of a later release, with more commands.
  kinds_.reset();
  quorum_shown_ = false;
  reason_to_leave_.clear();
  rewind();
}

void Pipeline::rewind() {
  rewinding_ = false;
  last_sent_ = 0;
  if (!std::exchange(session_ended_, false)) return;
  session_.clear();
  last_sequence_ = 0;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const std::shared_ptr<Call> call = next++->second;
    call->sequence = 0;
    // The record of its earlier attempt went with the session, so under a new one it could run twice.
    if (call->open_attempts != 0) fail(*call, SHERD_UNCERTAIN, "the session ended before the reply was had");
  }
}

void Pipeline::end_session(Connection& connection) const {
  if (!session_.empty()) connection.send({"ONCE.CLOSE", session_});
}

bool Pipeline::awaits_in_vain() const {
  return awaits_reply() && std::ranges::none_of(flights_, [](const Flight& flight) {
           return flight.purpose != Purpose::call || flight.call->pending();
         });
}

void Pipeline::expire(Instant now, std::string_view why) {
  while (deadline() <= now) fail(*calls_.at(deadlines_.begin()->second), SHERD_FAILED, why);
}

void Pipeline::fail_all(sherd_status status, std::string_view why) {
  while (!calls_.empty()) fail(*calls_.begin()->second, status, why);
}

void Pipeline::answer(Call& call, Reply reply) {
  progress_ = true;
  if (!call.pending()) return;
  const sherd_status status = status_of(call, reply);
  if (status == SHERD_OK) {
    call.reply = std::move(reply);
  } else {
    call.problem = std::move(reply.text);
  }
  finish(call, status);
}

void Pipeline::fail(Call& call, sherd_status status, std::string_view why) {
  if (!call.pending()) return;
  call.problem = why;
  if (call.open_attempts != 0) {
    call.problem += ". The write may have been applied";
    return finish(call, SHERD_UNCERTAIN);
  }
  finish(call, status);
}

void Pipeline::finish(Call& call, sherd_status status) {
  const auto entry = calls_.find(call.number);
  if (call.callback != nullptr) due_.push_back(entry->second);
  deadlines_.erase({call.deadline, call.number});
  bytes_ -= call.words.bytes.size();
  std::string().swap(call.words.bytes);
  call.status = status;
  calls_.erase(entry);
}

}  // namespace sherd::client
