#include "sidecar/connection.hpp"

#include <fmt/core.h>

#include "sidecar/command_list.hpp"

namespace sherd::sidecar {
namespace {

constexpr size_t request_bytes = 1 * MiB;
constexpr size_t usual_request_bytes = 16 * KiB;
constexpr size_t read_ahead_bytes = 1 * MiB;
constexpr size_t turn_bytes = 1 * MiB;
constexpr Duration longest_linger = 30s;

constexpr std::string_view no_quorum_error =
    "NOQUORUM no leader with a quorum answered in time; the command was not applied";
constexpr std::string_view uncertain_error =
    "UNCERTAIN contact with the leader or its quorum was lost; the command may have been applied, or may yet be";
constexpr std::string_view disks_full_error =
    "NOQUORUM the disks of too many nodes are full; the command was not applied. Free some space, and writes resume";

/// A web page can make a browser post to a loopback port, and the body's lines would run as inline commands.
bool is_http(std::string_view name) { return is_word(name, "post") || is_word(name, "host:"); }

}  // namespace

Connection::Connection(uint64_t id, std::unique_ptr<Stream> stream, ConnectionContext& context)
    : stream_(std::move(stream)), context_(context), client_{.id = id, .authenticated = !context.settings.password} {}

Connection::~Connection() {
  if (outstanding_) context_.requester.cancel(outstanding_->sequence);
}

Connection::Next Connection::serve(Instant now) {
  read(now);
  if (accepts_commands() && run_.count == 0 && !starved_) take_commands(now);
  if (accepts_commands() && run_.count != 0) submit(now);
  if (phase_ != Phase::open) input_.take(input_.size());
  input_.compact();
  write();
  return next_step(now);
}

bool Connection::accepts_commands() const {
  const size_t most = client_.authenticated ? limits::unread_reply_bytes : limits::unauthenticated_reply_bytes;
  return phase_ == Phase::open && !outstanding_ && output_.size() < most;
}

bool Connection::wants_input() const {
  const size_t ahead = client_.authenticated ? read_ahead_bytes : limits::unauthenticated_command_bytes;
  return !stream_->ended() && (input_.size() < ahead || starved_);
}

void Connection::read(Instant now) {
  drained_ = false;
  for (size_t total = 0; total < turn_bytes && wants_input() && !drained_;) {
    const size_t count = stream_->read(context_.read_space.span());
    drained_ = count == 0;
    if (drained_) break;
    input_.back().append(context_.read_space.view().first(count));
    starved_ = false;
    last_input_ = now;
    total += count;
    context_.work_bytes += count;
  }
}

void Connection::write() {
  congested_ = false;
  if (output_.empty()) return;
  const ByteView offered = output_.view().first(std::min(output_.size(), turn_bytes));
  const size_t count = stream_->write(offered);
  congested_ = count < offered.size();
  context_.work_bytes += count;
  output_.take(count);
  output_.compact();
}

Connection::Next Connection::next_step(Instant now) const {
  if (!stream_->failure().empty()) return Next::close;
  if (phase_ == Phase::lingering && now >= linger_until_) return Next::close;
  if (output_.empty()) {
    if (phase_ == Phase::closing) return Next::close;
    if (phase_ == Phase::lingering && (stream_->ended() || now - last_input_ >= linger_silence)) return Next::close;
    if (stream_->ended() && starved_ && run_.count == 0) return Next::close;
  }
  const bool can_read = !drained_ && wants_input();
  const bool can_execute = accepts_commands() && (run_.count != 0 || !starved_);
  const bool can_write = !output_.empty() && !congested_;
  if (can_read || can_execute || can_write) return Next::again;
  return phase_ == Phase::lingering ? Next::linger : Next::wait;
}

void Connection::take_commands(Instant now) {
  resp::ParsedCommand& parsed = context_.parsed;
  Buffer list;
  std::string error;
  const size_t output_before = output_.size();
  size_t taken = 0;
  while (taken < request_bytes && output_.size() - output_before < turn_bytes && accepts_commands()) {
    const size_t most = client_.authenticated ? limits::command_bytes : limits::unauthenticated_command_bytes;
    const resp::Parse status = parser_.parse(text_of(input_.view()), parsed, most);
    if (status != resp::Parse::complete) {
      starved_ = status == resp::Parse::incomplete;
      if (!starved_ && run_.count == 0) reject_input(status, now);
      break;
    }
    if (!parsed.arguments.empty()) {
      const Command* command = resolve_command(parsed.arguments, error);
      if (command != nullptr && command->uses_keyspace() && client_.authenticated && parsed.size > overdue_bytes_) {
        if (list.empty()) list.reserve(std::min(input_.size(), usual_request_bytes));
        append_command(list, parsed.arguments);
        ++run_.count;
        run_.writes += command->has(Command::write) ? 1 : 0;
      } else if (run_.count == 0) {
        answer_here(command, error);
      } else {
        // Its reply must follow the run's. It stays in the input, to be parsed again then.
        break;
      }
    }
    input_.take(parsed.size);
    overdue_bytes_ -= std::min(overdue_bytes_, parsed.size);
    taken += parsed.size;
  }
  context_.work_bytes += taken;
  run_.commands = Bytes(std::move(list));
}

void Connection::answer_here(const Command* command, std::string_view error) {
  const Arguments arguments = context_.parsed.arguments;
  resp::ReplyWriter writer = reply();
  if (command == nullptr) {
    if (is_http(arguments[0])) phase_ = Phase::closing;
    return writer.error(error);
  }
  if (!client_.authenticated && !command->has(Command::no_auth)) return writer.error("NOAUTH Authentication required.");
  if (command->uses_keyspace()) return writer.error(no_quorum_error);
  LocalCall call{arguments, writer, client_, context_.settings, context_.report};
  std::get<LocalHandler>(command->handler)(call);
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

void Connection::submit(Instant now) {
  Submission submission{client_.id, run_.commands, run_.count, run_.writes != 0, client_.version};
  if (run_.resumed && submission.writes) {
    // Reads that go alone are not logged, whatever their size.
    uint32_t reads = 0;
    size_t end = 0;
    for (CommandCursor cursor(run_.commands.view()); !cursor.next_is_write(); ++reads) end = cursor.position();
    if (reads != 0) submission = {client_.id, run_.commands.slice(0, end), reads, false, client_.version};
  }
  const uint32_t count = submission.count;
  outstanding_ = {context_.requester.submit(std::move(submission), now), count};
}

void Connection::complete(const std::variant<Outcome, Failure>& result) {
  SHERD_ASSERT(outstanding_);
  if (const auto* outcome = std::get_if<Outcome>(&result)) {
    advance(*outcome);
  } else if (std::get<Failure>(result) == Failure::disks_full) {
    run_.resumed = run_.disks_full = true;
  } else {
    fail(std::get<Failure>(result));
  }
  if (run_.disks_full) refuse_leading_writes();
  outstanding_.reset();
}

void Connection::advance(const Outcome& outcome) {
  output_.back().append(outcome.replies.view());
  drop_from_run(outcome.executed);
}

void Connection::refuse_leading_writes() {
  uint32_t writes = 0;
  for (CommandCursor cursor(run_.commands.view()); !cursor.done() && cursor.next_is_write(); ++writes) {
    reply().error(disks_full_error);
  }
  drop_from_run(writes);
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
  run_.resumed = true;
}

void Connection::fail(Failure failure) {
  CommandCursor cursor(run_.commands.view());
  for (uint32_t index = 0; index < run_.count; ++index) {
    const bool uncertain = cursor.next_is_write() && failure == Failure::uncertain && index < outstanding_->count;
    reply().error(uncertain ? uncertain_error : no_quorum_error);
  }
  run_ = {};
  overdue_bytes_ = input_.size();
}

}  // namespace sherd::sidecar
