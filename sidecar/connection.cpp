#include "sidecar/connection.hpp"

#include <fmt/core.h>

#include "sidecar/command_list.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t request_bytes = 1 * MiB;
constexpr size_t read_ahead_bytes = 1 * MiB;
constexpr size_t turn_bytes = 1 * MiB;
/// This much each of input, request and replies never waits for a budget, so small commands pass any crowd.
constexpr size_t allowance_bytes = 16 * KiB;
constexpr size_t most_likely_reply_bytes = 2 * MiB;
/// A client that moves less than this is as good as stalled.
constexpr size_t progress_bytes = 128 * KiB;
constexpr Duration longest_linger = 30s;
/// A lingering connection closes once the client has been silent for this long.
constexpr Duration linger_silence = 500ms;

constexpr std::string_view no_quorum_error =
    "NOQUORUM no leader with a quorum answered in time; the command was not applied";
constexpr std::string_view uncertain_error =
    "UNCERTAIN contact with the leader or its quorum was lost; the command may have been applied, or may yet be";
constexpr std::string_view disks_full_error =
    "NOQUORUM the disks of too many nodes are full; the command was not applied. Free some space, and writes resume";

/// A web page can make a browser post to a loopback port, and the body's lines would run as inline commands.
bool is_http(std::string_view name) { return is_word(name, "post") || is_word(name, "host:"); }

}  // namespace

Connection::Connection(uint64_t id, std::unique_ptr<Stream> stream, ConnectionContext& context, Instant now)
    : stream_(std::move(stream)),
      context_(context),
      client_{.id = id, .authenticated = !context.settings.needs_password()},
      opened_at_(now),
      last_input_(now),
      dialogue_(context.commons, client_, context.settings, context.report, output_),
      memory_(context.memory, id),
      transit_(context.transit, id) {}

Connection::~Connection() {
  if (outstanding_) context_.requester.cancel(outstanding_->sequence);
}

Connection::Next Connection::serve(Instant now) {
  if (dismissed_) return Next::close;
  read(now);
  execute(now);
  if (phase_ != Phase::open) input_.take(input_.size());
  input_.compact();
  const size_t unread = output_.size();
  write();
  settle_accounts();
  watch_for_stall(now);
  const Next next = next_step(now);
  // With fewer replies unread, it may no longer need what it is in line for.
  return next == Next::wait && memory_.waiting() && output_.size() != unread ? Next::again : next;
}

void Connection::on_new_users() {
  // Whoever came in by the node's own password, or by its lack of one, is a default user whose id is zero.
  const User before = client_.user ? *client_.user : User{.name = std::string(default_user)};
  const User* now = context_.settings.users.find(before.name);
  if (!client_.authenticated || (!client_.user && now == nullptr)) return;
  if (now != nullptr && now->id == before.id) {
    client_.become(now);
  } else {
    dismissed_ = true;
  }
}

void Connection::on_notice(const Notice& notice) {
  const size_t unread = output_.memory_bytes();
  const bool hoards = congested_ && unread > allowance_bytes && context_.memory.overspent();
  dismissed_ |= unread > limits::unread_message_bytes || hoards;
  if (!dismissed_ && phase_ == Phase::open) dialogue_.on_notice(notice);
}

void Connection::on_session_lost() {
  dialogue_.on_session_lost();
  on_notices_lost();
}

std::optional<ClientReport> Connection::describe(Instant now) const {
  if (dismissed_) return std::nullopt;
  return ClientReport{.client = client_,
                      .address = stream_->peer_address().text(),
                      .age = now - opened_at_,
                      .idle = now - last_input_,
                      .last_command = last_command_,
                      .blocked = dialogue_.blocked(),
                      .subscriptions = dialogue_.subscriptions(),
                      .queued = dialogue_.queued(),
                      .input_bytes = input_.size(),
                      .output_bytes = output_.size(),
                      .memory_bytes = memory_.held()};
}

Instant Connection::deadline() const {
  if (phase_ != Phase::lingering) return dialogue_.deadline();
  return output_.empty() ? std::min(linger_until_, last_input_ + linger_silence) : linger_until_;
}

bool Connection::accepts_commands() const {
  const size_t most = client_.authenticated ? limits::unread_reply_bytes : limits::unauthenticated_reply_bytes;
  return phase_ == Phase::open && !outstanding_ && output_.size() < most && !dialogue_.waits();
}

bool Connection::reads_ahead() const {
  if (stream_->ended()) return false;
  return input_.size() < allowance_bytes ||
         (client_.authenticated && input_.size() < read_ahead_bytes && context_.memory.can_spare(read_ahead_bytes));
}

bool Connection::needs_rest_of_command() const {
  return !stream_->ended() && starved_ && run_.count == 0 && accepts_commands();
}

void Connection::read(Instant now) {
  drained_ = false;
  for (size_t total = 0; total < turn_bytes && !drained_;) {
    MutableBytes space = context_.read_space.span();
    if (reads_ahead()) {
      if (!context_.memory.can_spare(space.size())) space = space.first(allowance_bytes - input_.size());
    } else if (!needs_rest_of_command() || !memory_.admit(space.size())) {
      break;
    }
    // Once a read has filled all of the shared space, more is likely to follow, and it goes straight to its place.
    const size_t count = total < context_.read_space.size() ? read_through(space) : read_in_place(space.size());
    drained_ = count == 0;
    if (drained_) break;
    starved_ = false;
    last_input_ = now;
    total += count;
    moved_bytes_ += count;
    context_.work_bytes += count;
    context_.traffic.input_bytes += count;
  }
}

size_t Connection::read_through(MutableBytes space) {
  const size_t count = stream_->read(space);
  input_.back().append(space.first(count));
  return count;
}

size_t Connection::read_in_place(size_t most) {
  Buffer& input = input_.back();
  const size_t before = input.size();
  const size_t count = stream_->read({input.extend(most), most});
  input.resize(before + count);
  return count;
}

void Connection::write() {
  congested_ = false;
  if (output_.empty()) return;
  const ByteView offered = output_.front().first(std::min(output_.front().size(), turn_bytes));
  const size_t count = stream_->write(offered);
  congested_ = count < offered.size();
  context_.work_bytes += count;
  context_.traffic.output_bytes += count;
  moved_bytes_ += count;
  output_.take(count);
}

void Connection::settle_accounts() {
  memory_.settle(input_.size() + run_.commands.size() + reply_room_ + output_.memory_bytes() +
                 dialogue_.memory_bytes());
  const bool repaid = memory_.overdraft_spent()
                          ? output_.memory_bytes() <= allowance_bytes
                          : run_.count == 0 && memory_.held() - dialogue_.memory_bytes() <= allowance_bytes;
  if (repaid) memory_.end_overdraft();
  transit_.settle(outstanding_ ? outstanding_->transit_bytes : 0);
}

void Connection::watch_for_stall(Instant now) {
  const bool awaits_input = needs_rest_of_command() && !memory_.waiting();
  const bool holding = input_.size() + output_.memory_bytes() > allowance_bytes;
  if (!holding || (output_.empty() && !awaits_input)) {
    stalled_since_ = never;
  } else if (stalled_since_ == never || moved_bytes_ >= progress_bytes) {
    stalled_since_ = now;
    moved_bytes_ = 0;
  }
}

Connection::Next Connection::next_step(Instant now) const {
  if (!stream_->failure().empty()) return Next::close;
  if (phase_ == Phase::lingering && now >= linger_until_) return Next::close;
  // An element that it popped now would be lost.
  if (stream_->ended() && dialogue_.blocked()) return Next::close;
  if (output_.empty()) {
    if (phase_ == Phase::closing) return Next::close;
    if (phase_ == Phase::lingering && (stream_->ended() || now - last_input_ >= linger_silence)) return Next::close;
    if (stream_->ended() && starved_ && run_.count == 0 && !dialogue_.waits()) return Next::close;
  }
  const bool in_line = memory_.waiting() || transit_.waiting();
  const bool can_read = !drained_ && (reads_ahead() || (needs_rest_of_command() && !in_line));
  const bool can_execute = accepts_commands() && (run_.count != 0 || !starved_) && !in_line;
  const bool can_write = !output_.empty() && !congested_;
  return can_read || can_execute || can_write ? Next::again : Next::wait;
}

void Connection::execute(Instant now) {
  if (dialogue_.waits() && !(stream_->ended() && dialogue_.blocked())) begin_solo(dialogue_.resume(now));
  if (!accepts_commands() || (run_.count == 0 && starved_)) return;
  if (reply_room_ == 0 && output_.memory_bytes() > allowance_bytes && !memory_.admit(allowance_bytes)) return;
  if (run_.count == 0) take_commands(now);
  if (accepts_commands() && run_.count != 0) submit(now);
}

void Connection::take_commands(Instant now) {
  resp::ParsedCommand& parsed = context_.parsed;
  Buffer list;
  std::string error;
  const size_t output_before = output_.size();
  const size_t most_output = context_.memory.can_spare(turn_bytes) ? turn_bytes : allowance_bytes;
  size_t taken = 0;
  while (taken < request_bytes && output_.size() - output_before < most_output && accepts_commands() && !run_.solo) {
    const size_t most = client_.authenticated ? limits::command_bytes : limits::unauthenticated_command_bytes;
    const resp::Parse status = parser_.parse(text_of(input_.view()), parsed, most);
    if (status != resp::Parse::complete) {
      starved_ = status == resp::Parse::incomplete;
      if (!starved_ && run_.count == 0) reject_input(status, now);
      break;
    }
    // A request that fits the allowance never waits, so while large ones may, small commands do not add up to one.
    if (run_.count != 0 && list.size() + 2 * parsed.size > allowance_bytes &&
        !context_.transit.can_spare(request_bytes))
      break;
    if (!parsed.arguments.empty()) {
      const Command* command = resolve_command(parsed.arguments, error);
      if (command != nullptr) last_command_ = command->name;
      if (command != nullptr && client_.rights.restricted()) {
        error = find_denial(client_.rights, *command, parsed.arguments);
        if (!error.empty()) command = nullptr;
      }
      const bool admitted = client_.authenticated || (command != nullptr && command->has(Command::no_auth));
      const bool spoken = admitted && dialogue_.intercepts(command);
      if (spoken && run_.count == 0) {
        converse(command, error, now);
      } else if (!spoken && command != nullptr && command->uses_keyspace() && client_.authenticated &&
                 parsed.size > overdue_bytes_) {
        if (list.empty()) list.reserve(std::min(input_.size(), request_bytes));
        append_command(list, parsed.arguments);
        ++run_.count;
        run_.writes += command->logged() ? 1 : 0;
        run_.checks_rights |= command->has(Command::checks_rights);
      } else if (run_.count == 0) {
        answer_here(command, error);
      } else {
        // Its reply must follow the run's. It stays in the input, to be parsed again then.
        break;
      }
      ++context_.traffic.commands;
    }
    input_.take(parsed.size);
    overdue_bytes_ -= std::min(overdue_bytes_, parsed.size);
    taken += parsed.size;
  }
  context_.work_bytes += taken;
  if (run_.solo) return;
  // The budget is charged for a request's size, so room that was reserved in vain must not stay with it.
  const bool oversized = list.capacity() > 2 * list.size() + allowance_bytes;
  run_.commands = oversized ? Bytes::copy_of(list.view()) : Bytes(std::move(list));
}

void Connection::converse(const Command* command, std::string_view error, Instant now) {
  std::optional<Solo> solo = dialogue_.take(command, error, context_.parsed.arguments, now);
  if (client_.quitting) phase_ = Phase::closing;
  if (solo && context_.parsed.size > overdue_bytes_) return begin_solo(std::move(solo));
  memory_.spend_overdraft();
  if (solo && dialogue_.on_failure()) reply().error(no_quorum_error);
}

void Connection::begin_solo(std::optional<Solo> solo) {
  if (!solo) return;
  run_ = {.commands = std::move(solo->command), .count = 1, .writes = solo->logged ? 1U : 0U, .checks_rights = true};
  run_.solo = std::move(solo);
}

void Connection::answer_here(const Command* command, std::string_view error) {
  const Arguments arguments = context_.parsed.arguments;
  resp::ReplyWriter writer = reply();
  memory_.spend_overdraft();
  if (command == nullptr) {
    if (is_http(arguments[0])) phase_ = Phase::closing;
    return writer.error(error);
  }
  if (!client_.authenticated && !command->has(Command::no_auth)) return writer.error("NOAUTH Authentication required.");
  if (command->uses_keyspace()) return writer.error(no_quorum_error);
  LocalCall call{arguments, writer, client_, context_.settings, context_.report};
  command->handlers.here(call);
  if (client_.quitting) phase_ = Phase::closing;
}

void Connection::reject_input(resp::Parse status, Instant now) {
  const bool oversized = status == resp::Parse::over_limit;
  reply().error(fmt::format("ERR Protocol error: {}{}", context_.parsed.problem,
                            oversized && !client_.authenticated ? " (this connection has not authenticated)" : ""));
  phase_ = oversized ? Phase::lingering : Phase::closing;
  last_input_ = now;
  linger_until_ = now + longest_linger;
}

Submission Connection::next_submission() const {
  Submission submission{client_.id, run_.commands, run_.count, run_.writes != 0, client_.version};
  if (run_.resumed && submission.writes) {
    // Reads that go alone are not logged, whatever their size.
    uint32_t reads = 0;
    size_t end = 0;
    for (CommandCursor cursor(run_.commands.view()); !cursor.next_is_write(); ++reads) end = cursor.position();
    if (reads != 0) submission = {client_.id, run_.commands.slice(0, end), reads, false, client_.version};
  }
  submission.origin.database = client_.database;
  if (run_.checks_rights) submission.origin.rights = client_.rights;
  if (run_.solo) {
    submission.origin.holder = run_.solo->holder;
    submission.origin.waiting = run_.solo->waiting;
  }
  return submission;
}

void Connection::submit(Instant now) {
  if (run_.wanted_room > std::max(reply_room_, allowance_bytes)) {
    if (!memory_.admit(run_.wanted_room)) return;
    reply_room_ = run_.wanted_room;
  }
  // Otherwise, without a quorum, each in the line would wait out a deadline of its own in turn.
  if (run_.timeouts_before.value_or(context_.timeouts) != context_.timeouts) return fail(Failure::not_applied);
  Submission submission = next_submission();
  const size_t sent_bytes = submission.commands.size() > allowance_bytes ? submission.commands.size() : 0;
  if (sent_bytes + reply_room_ != 0 && !transit_.admit(sent_bytes + reply_room_)) {
    run_.timeouts_before = context_.timeouts;
    return;
  }
  run_.timeouts_before.reset();
  const size_t likely = likely_reply_bytes_;
  if (likely > allowance_bytes && context_.memory.can_spare(likely) &&
      context_.transit.can_spare(sent_bytes + likely)) {
    reply_room_ = std::max(reply_room_, likely);
  }
  submission.reply_room = static_cast<uint32_t>(std::max(reply_room_, allowance_bytes));
  const uint32_t count = submission.count;
  outstanding_ = {context_.requester.submit(std::move(submission), now), count, sent_bytes + reply_room_};
}

void Connection::complete(const std::variant<Answer, Failure>& result, Instant now) {
  SHERD_ASSERT(outstanding_);
  const size_t unread = output_.size();
  const bool solo = run_.solo.has_value();
  if (const auto* answer = std::get_if<Answer>(&result)) {
    advance(*answer, now);
  } else if (std::get<Failure>(result) == Failure::disks_full) {
    run_.resumed = run_.disks_full = true;
  } else {
    ++context_.timeouts;
    fail(std::get<Failure>(result));
  }
  if (run_.disks_full) refuse_leading_writes();
  // A dialogue may reply much later, or already have.
  if (output_.size() != unread || (solo && run_.count == 0)) memory_.spend_overdraft();
  transit_.end_overdraft();
  reply_room_ = 0;
  outstanding_.reset();
}

void Connection::advance(const Answer& answer, Instant now) {
  const Bytes& replies = answer.outcome.replies;
  run_.solo&& answer.outcome.executed != 0 ? dialogue_.on_answer(replies, now) : output_.append(replies);
  drop_from_run(answer.outcome.executed);
  if (run_.count != 0) run_.wanted_room = answer.wanted_room;
  const size_t fading = likely_reply_bytes_ - likely_reply_bytes_ / 8;
  likely_reply_bytes_ = std::clamp(2 * (replies.size() + answer.wanted_room), fading, most_likely_reply_bytes);
}

void Connection::refuse(std::string_view error) {
  if (!run_.solo || dialogue_.on_failure()) reply().error(error);
}

void Connection::refuse_leading_writes() {
  uint32_t writes = 0;
  for (CommandCursor cursor(run_.commands.view()); !cursor.done() && cursor.next_is_write(); ++writes) {
    refuse(disks_full_error);
  }
  if (writes != 0) drop_from_run(writes);
}

void Connection::drop_from_run(uint32_t count) {
  if (count == run_.count) {
    run_ = {};
    return;
  }
  CommandCursor cursor(run_.commands.view());
  for (uint32_t index = 0; index < count; ++index) run_.writes -= cursor.next_is_write() ? 1 : 0;
  run_.commands = run_.commands.slice(cursor.position(), run_.commands.size() - cursor.position());
  run_.count -= count;
  run_.wanted_room = 0;
  run_.resumed = true;
}

void Connection::fail(Failure failure) {
  CommandCursor cursor(run_.commands.view());
  for (uint32_t index = 0; index < run_.count; ++index) {
    const bool uncertain =
        cursor.next_is_write() && failure == Failure::uncertain && outstanding_ && index < outstanding_->count;
    refuse(uncertain ? uncertain_error : no_quorum_error);
  }
  run_ = {};
  reply_room_ = 0;
  overdue_bytes_ = input_.size();
}

}  // namespace sherd::sidecar
