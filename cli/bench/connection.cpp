#include "cli/bench/connection.hpp"

#include <sys/epoll.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "base/error.hpp"
#include "cli/console.hpp"

namespace sherd::cli::bench {
namespace {

constexpr Duration redial_pause = 20ms;
constexpr Duration greeting_time = 3s;
constexpr size_t largest_copied_value = 16 * KiB;

Failure failure_of(std::string_view error) {
  if (error.starts_with("NOQUORUM")) return Failure::noquorum;
  return error.starts_with("UNCERTAIN") ? Failure::uncertain : Failure::other;
}

}  // namespace

void Connection::add(Request request, uint32_t key, Instant now) {
  if (idle()) since_ = now;
  outstanding_.push_back(request);
  if (request.read) return context_.workload.append_get(out_, key);
  const std::string_view value = context_.workload.begin_set(out_, key);
  if (value.size() <= largest_copied_value) return out_.append(value);
  tail_ = value;
}

void Connection::flush(Instant now) {
  if (blocked_ || (out_.empty() && tail_.empty())) return;
  std::array<iovec, 2> parts{{{out_.data(), out_.size()}, {const_cast<char*>(tail_.data()), tail_.size()}}};
  const msghdr message{.msg_iov = parts.data(), .msg_iovlen = parts.size()};
  const ssize_t result = sendmsg(socket_.get(), &message, MSG_NOSIGNAL);
  if (result < 0 && errno != EAGAIN) return give_up(Failure::dropped, describe_errno(errno), now);
  const size_t sent = std::max<ssize_t>(result, 0);
  const size_t from_buffer = std::min(sent, out_.size());
  out_.erase_front(from_buffer);
  tail_.remove_prefix(sent - from_buffer);
  if (!out_.empty() || !tail_.empty()) watch(EPOLL_CTL_MOD, true);
}

void Connection::on_events(uint32_t events) {
  if ((events & ~EPOLLOUT) != 0) receive();
  if ((events & EPOLLOUT) == 0 || state_ == State::down) return;
  watch(EPOLL_CTL_MOD, false);
  flush(SystemClock().now());
}

void Connection::tend(Instant now) {
  if (state_ == State::down) {
    if (now >= since_ + redial_pause) dial(now);
  } else if (ready() ? !idle() && now - since_ > context_.timeout : now - since_ > greeting_time) {
    give_up(Failure::unanswered, "it does not answer", now);
  }
}

void Connection::give_up(Failure failure, std::string_view why, Instant now) {
  problem_ = fmt::format("{}: {}", context_.endpoints[endpoint_].address.text(), why);
  for (const Request& request : outstanding_) context_.tally.fail(request, failure, problem_, now);
  if (ready()) ++context_.tally.disconnects;
  outstanding_.clear();
  out_.clear();
  tail_ = {};
  socket_ = {};
  state_ = State::down;
  since_ = now;
  endpoint_ = (endpoint_ + 1) % context_.endpoints.size();
}

void Connection::dial(Instant now) {
  const Endpoint& endpoint = context_.endpoints[endpoint_];
  socket_ = endpoint.dial();
  if (!socket_) return give_up(Failure::dropped, describe_errno(errno), now);
  state_ = State::greeting;
  since_ = now;
  parser_ = ReplyParser();
  out_.append(endpoint.greeting());
  watch(EPOLL_CTL_ADD, true);
}

void Connection::watch(int operation, bool blocked) {
  blocked_ = blocked;
  epoll_event event{.events = blocked ? EPOLLIN | EPOLLOUT : uint32_t{EPOLLIN}, .data = {.ptr = this}};
  if (epoll_ctl(context_.poller.get(), operation, socket_.get(), &event) != 0) {
    throw Error("cannot watch a connection: {}", describe_errno(errno));
  }
}

void Connection::receive() {
  const ssize_t received = recv(socket_.get(), context_.scratch.data(), context_.scratch.size(), 0);
  const int code = errno;
  if (received < 0 && code == EAGAIN) return;
  // Read for each connection, since a turn over many of them takes long enough to show in the latencies.
  const Instant now = SystemClock().now();
  if (received <= 0) return give_up(Failure::dropped, received == 0 ? closed_by_server : describe_errno(code), now);
  since_ = now;
  std::string_view input = text_of(context_.scratch.view().first(received));
  while (state_ != State::down) {
    const std::optional<Reply> reply = parser_.next(input);
    if (!reply) break;
    hear(*reply, now);
  }
}

void Connection::hear(const Reply& reply, Instant now) {
  using enum Reply::Kind;
  if (reply.kind == malformed) return give_up(Failure::dropped, not_redis, now);
  if (state_ == State::greeting && reply.kind == status) {
    state_ = State::ready;
    return;
  }
  if (idle()) {
    return give_up(Failure::dropped, reply.kind == error ? printable(reply.text, longest_quote) : not_redis, now);
  }
  const Request request = outstanding_.front();
  outstanding_.pop_front();
  Tally& tally = context_.tally;
  const bool expected = request.read
                            ? reply.kind == bulk && std::cmp_equal(reply.number, context_.workload.value_bytes())
                            : reply.kind == status && reply.text == "OK";
  if (expected) return tally.succeed(request, now);
  if (reply.kind == error)
    return tally.fail(request, failure_of(reply.text), printable(reply.text, longest_quote), now);
  tally.fail(request, Failure::other,
             request.read ? "a GET found no value of the size that was written" : "a SET was not answered with OK",
             now);
}

}  // namespace sherd::cli::bench
