#include "cli/bench/caller.hpp"

#include <poll.h>

#include <cerrno>

#include "base/limits.hpp"
#include "cli/console.hpp"
#include "node/config/quantities.hpp"

namespace sherd::cli::bench {
namespace {

/// Enough for any server's INFO.
constexpr size_t longest_answer = 64 * KiB;
constexpr int poll_milliseconds = 50;

}  // namespace

Caller::Caller(const Endpoint& endpoint, Duration patience, Urgency heeded)
    : address_(endpoint.address.text()),
      patience_(patience),
      heeded_(heeded),
      parser_(longest_answer),
      received_(longest_answer, '\0') {
  socket_ = endpoint.dial();
  if (!socket_) fail(describe_errno(errno));
  ask(endpoint.greeting(), 1, Reply::Kind::status);
}

Caller::Answer Caller::ask(std::string_view commands, size_t count, Reply::Kind expected) {
  last_progress_ = SystemClock().now();
  std::optional<std::string> error;
  Answer last;
  while (count != 0) {
    std::string_view input = exchange(commands);
    while (const std::optional<Reply> reply = parser_.next(input)) {
      const bool failed = reply->kind == Reply::Kind::error;
      if (count == 0 || (!failed && reply->kind != expected)) {
        throw Refused("{}: {}. Is that the right port?", address_, not_redis);
      }
      // The rest are still awaited, so that no write is on its way when the keys are removed.
      if (failed && !error) error = printable(reply->text, longest_quote);
      if (--count == 0) last = {reply->number, std::string(reply->text)};
    }
  }
  if (error) fail_with_reply(*error);
  return last;
}

std::string_view Caller::exchange(std::string_view& unsent) {
  if (urgency() >= heeded_) throw Refused("interrupted");
  pollfd watched{.fd = socket_.get(), .events = static_cast<short>(unsent.empty() ? POLLIN : POLLIN | POLLOUT)};
  const int ready = poll(&watched, 1, poll_milliseconds);
  const Instant now = SystemClock().now();
  if (ready <= 0) {
    if (now - last_progress_ > patience_) fail("no answer within " + format_duration(patience_));
    return {};
  }
  last_progress_ = now;
  if (watched.revents == POLLOUT) {
    const ssize_t sent = send(socket_.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) fail(describe_errno(errno));
    if (sent > 0) unsent.remove_prefix(sent);
    return {};
  }
  const ssize_t count = recv(socket_.get(), received_.data(), received_.size(), 0);
  if (count == 0) fail(closed_by_server);
  if (count < 0 && errno != EAGAIN) fail(describe_errno(errno));
  return {received_.data(), count < 0 ? 0 : static_cast<size_t>(count)};
}

void Caller::fail(std::string_view why) const { throw Error("{}: {}", address_, why); }

void Caller::fail_with_reply(std::string_view error) const {
  if (error.starts_with("NOAUTH")) throw Refused("{} wants a password. Give --password-file", address_);
  if (error.starts_with("WRONGPASS")) throw Refused("{} refuses the password. Check --password-file", address_);
  for (const char* passing : {"NOQUORUM", "UNCERTAIN", "LOADING", "BUSY", "ERR max number of clients"}) {
    if (error.starts_with(passing)) fail(error);
  }
  throw Refused("{} answers: {}", address_, error);
}

}  // namespace sherd::cli::bench
