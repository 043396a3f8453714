#include "client/liaison.hpp"

#include <algorithm>

#include "client/problem.hpp"

namespace sherd::client {
namespace {

constexpr Duration first_pause = 10ms;
constexpr Duration longest_pause = 250ms;
constexpr int most_patience_growth = 16;
/// By default a node answers within 5 seconds. If it is alive and well past that, the connection itself is lost.
constexpr Duration slowest_answer = 6s;

}  // namespace

Liaison::Liaison(Options options, TlsContext tls, const Poller& poller, Pipeline& pipeline)
    : options_(std::move(options)),
      tls_(std::move(tls)),
      poller_(poller),
      pipeline_(pipeline),
      patience_(options_.patience),
      pause_(first_pause) {
  for (const NodeAddress& address : options_.addresses) nodes_.push_back({address});
}

void Liaison::advance(Instant now) {
  for (bool again = true; again;) {
    try {
      // Replies first: they may have come in time while the application was busy. It also finds a connection that has
      // closed, before a write is sent into it and so becomes uncertain.
      if (connection_) receive(now);
      expire(now);
      if (!connection_ && !pipeline_.idle() && now >= connect_at_) connect(now);
      if (connection_) {
        send(now);
        watch(now);
      }
      again = false;
    } catch (const Problem& problem) {
      denied_ |= problem.status() == SHERD_DENIED;
      leave(problem.what(), now);
    } catch (const std::exception& error) {
      leave(error.what(), now);
    }
  }
}

Instant Liaison::deadline() const {
  Instant next = never;
  if (!connection_) {
    if (!pipeline_.idle()) next = connect_at_;
  } else if (greetings_ != 0) {
    next = heard_at_ + 2 * patience_;
  } else if (pipeline_.awaits_reply()) {
    next = std::max(heard_at_, checked_at_) + patience_;
  }
  return std::min(next, pipeline_.deadline());
}

void Liaison::connect(Instant now) {
  reread_credentials();
  const Node& node = nodes_[current_];
  connection_.emplace(node.address, tls_, poller_, node.silences);
  heard_at_ = now;
  Words hello{"HELLO", "3"};
  if (options_.user || options_.password) {
    hello = {"HELLO", "3", "AUTH", options_.user.value_or("default"), options_.password.value_or("")};
  }
  connection_->send(hello);
  if (options_.database != 0) connection_->send({"SELECT", std::to_string(options_.database)});
  greetings_ = options_.database != 0 ? 2 : 1;
}

/// So a password or an authority can change under a running application. One that has since given up its rights keeps
/// what it last read.
void Liaison::reread_credentials() {
  const auto if_readable = [](const auto& read) {
    try {
      read();
    } catch (const Problem&) {
      return;
    }
  };
  if (!options_.password_file.empty()) if_readable([&] { options_.password = read_password(options_.password_file); });
  if (nodes_[current_].address.tls && !options_.tls_authority.empty()) {
    if_readable([&] { tls_ = load_tls_context(options_.tls_authority); });
  }
}

void Liaison::receive(Instant now) {
  std::exception_ptr end;
  try {
    connection_->receive();
  } catch (const Error&) {
    end = std::current_exception();
  }
  if (connection_->take_sign_of_life()) {
    heard_at_ = now;
    check_.reset();
  }
  while (std::optional<Reply> reply = connection_->take_reply()) {
    if (greetings_ != 0) {
      on_greeting(*reply);
      continue;
    }
    pipeline_.on_reply(std::move(*reply));
    if (!pipeline_.take_progress()) continue;
    patience_ = options_.patience;
    pause_ = first_pause;
    left_in_round_ = 0;
    denied_ = admitted_ = false;
    for (Node& node : nodes_) node.problem.clear();
  }
  if (end) std::rethrow_exception(end);
}

void Liaison::on_greeting(const Reply& reply) {
  if (reply.is_error("NOAUTH")) throw Problem(SHERD_DENIED, "it needs a password");
  if (reply.is_error()) throw Problem(reply.is_error("WRONGPASS") ? SHERD_DENIED : SHERD_FAILED, "{:.200}", reply.text);
  admitted_ |= --greetings_ == 0;
}

void Liaison::send(Instant now) {
  if (!awaits_reply()) heard_at_ = now;
  // What the socket takes makes room for more calls, and nothing else would wake us to send those.
  for (bool more = true; more;) {
    const bool queued = greetings_ == 0 && pipeline_.send(*connection_);
    const size_t before = connection_->unsent_bytes();
    connection_->flush();
    more = (queued || before != 0) && connection_->unsent_bytes() == 0;
  }
  if (connection_->take_sign_of_life()) {
    heard_at_ = now;
    check_.reset();
  }
}

void Liaison::watch(Instant now) {
  if (!awaits_reply()) return;
  const Duration silence = now - heard_at_;
  if (silence >= 2 * patience_ + (greetings_ != 0 ? 0s : slowest_answer)) give_up_on_silence();
  if (greetings_ == 0 && silence >= patience_) check_for_life(now);
}

void Liaison::check_for_life(Instant now) {
  if (!check_) {
    if (now < checked_at_ + patience_) return;
    check_.emplace(nodes_[current_].address, tls_, poller_, nodes_[current_].silences);
    // Even NOAUTH is an answer.
    check_->send({"PING"});
    checked_at_ = now;
  }
  check_->receive();
  check_->flush();
  if (check_->take_sign_of_life()) checked_at_ = now;
  if (check_->take_reply()) return check_.reset();
  if (now >= checked_at_ + patience_) give_up_on_silence();
}

void Liaison::give_up_on_silence() {
  ++nodes_[current_].silences;
  patience_ = std::min(2 * patience_, most_patience_growth * options_.patience);
  throw Error("it does not answer");
}

void Liaison::leave(const char* why, Instant now) {
  disconnect();
  nodes_[current_].problem = why;
  current_ = (current_ + 1) % nodes_.size();
  if (++left_in_round_ < nodes_.size()) return;
  left_in_round_ = 0;
  connect_at_ = now + pause_;
  pause_ = std::min(2 * pause_, longest_pause);
  if (denied_ && !admitted_) pipeline_.fail_all(SHERD_DENIED, "no node lets this client in" + describe_problems());
  denied_ = admitted_ = false;
}

void Liaison::disconnect() {
  check_.reset();
  connection_.reset();
  greetings_ = 0;
  pipeline_.on_disconnect();
}

void Liaison::expire(Instant now) {
  if (pipeline_.deadline() > now) return;
  pipeline_.expire(now, "no node with a quorum answered in time" + describe_problems());
  // Nothing is lost by leaving, and an application whose deadlines are shorter than our patience gets away too.
  if (pipeline_.awaits_in_vain()) throw Error("it did not answer by a call's deadline");
}

std::string Liaison::describe_problems() const {
  std::string text;
  for (const Node& node : nodes_) {
    const bool awaited = connection_ && &node == &nodes_[current_];
    if (node.problem.empty() && !awaited) continue;
    text += fmt::format("{}{}: {}", text.empty() ? " (" : "; ", node.address.text,
                        node.problem.empty() ? "no reply yet" : node.problem);
  }
  return text.empty() ? text : text + ")";
}

void Liaison::close() {
  pipeline_.fail_all(SHERD_FAILED, "the client was closed");
  try {
    if (connection_ && greetings_ == 0) {
      pipeline_.end_session(*connection_);
      connection_->flush();
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the session ends by itself in time.
  }
  disconnect();
}

}  // namespace sherd::client
