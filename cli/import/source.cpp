#include "cli/import/source.hpp"

#include "cli/console.hpp"

namespace sherd::cli::importing {
namespace {

constexpr size_t longest_quote = 200;

}  // namespace

Source::Source(const ImportOptions& options, const TimeLimit& limit)
    : address_(client::NodeAddress::parse(options.source)), limit_(limit) {
  if (!address_.tls && !options.source_authority.empty()) {
    throw Error("--from-tls-authority is for a source that is written tls://HOST:PORT");
  }
  const client::TlsContext tls =
      address_.tls ? client::load_tls_context(options.source_authority, client::OldestTls::version_1_2) : nullptr;
  try {
    connection_.emplace(address_, tls, poller_);
  } catch (const Error& error) {
    throw Error("the source {}: {}", address_.text, error.what());
  }
  if (options.source_password_file.empty()) return;
  const std::string password = client::read_password(options.source_password_file);
  if (options.source_user) {
    ask({"AUTH", *options.source_user, password});
  } else {
    ask({"AUTH", password});
  }
}

Reply Source::receive() {
  limit_.check();
  Instant heard_at = SystemClock().now();
  for (;;) {
    if (std::optional<Reply> reply = connection_->take_reply()) return std::move(*reply);
    const Instant now = SystemClock().now();
    try {
      connection_->flush();
      poller_.set_alarm(now + check_interval, now);
      poller_.wait();
      connection_->receive();
      if (connection_->take_sign_of_life()) heard_at = now;
      if (now - heard_at > longest_wait) throw Error("no answer for {} seconds", longest_wait / 1s);
    } catch (const Error& error) {
      // A server may say why before it hangs up.
      if (std::optional<Reply> reply = connection_->take_reply()) return std::move(*reply);
      throw Error("the source {}: {}", address_.text, error.what());
    }
    limit_.check();
  }
}

Reply Source::ask(std::initializer_list<std::string_view> command) {
  send(command);
  Reply reply = receive();
  if (reply.is_error("NOAUTH")) throw Error("the source {} needs a password. Give --from-password-file", address_.text);
  if (reply.is_error()) {
    throw Error("the source {} refuses {}: {}", address_.text, *command.begin(), printable(reply.text, longest_quote));
  }
  return reply;
}

std::string Source::field_of(std::string_view info, std::string_view name) {
  const std::string label = fmt::format("\n{}:", name);
  const size_t found = info.find(label);
  if (found == std::string_view::npos) return {};
  info.remove_prefix(found + label.size());
  return std::string(info.substr(0, info.find('\r')));
}

}  // namespace sherd::cli::importing
