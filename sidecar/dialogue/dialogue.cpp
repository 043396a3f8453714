#include "sidecar/dialogue/dialogue.hpp"

#include <fmt/core.h>

#include "sidecar/command_list.hpp"

namespace sherd::sidecar {

std::optional<Solo> Dialogue::take(const Command* command, std::string_view error, Arguments arguments, Instant now) {
  resp::ReplyWriter writer = reply();
  if (command == nullptr) {
    refuse(error, arguments);
  } else if (command->name == "quit") {
    run_here(*command, arguments, writer);
  } else if (command->name == "reset") {
    reset();
  } else if (transaction_.open()) {
    return take_within_transaction(*command, arguments);
  } else if (command->name.ends_with("subscribe")) {
    if (!subscriber_) subscriber_ = std::make_unique<Subscriber>(commons_, client_, output_);
    asked_ = Asked::subscription;
    return subscriber_->change(*command, arguments);
  } else if (only_listens()) {
    answer_listener(*command, arguments);
  } else if (command->has(Command::blocking)) {
    return block(*command, arguments, now);
  } else if (command->name == "watch") {
    asked_ = Asked::watch;
    return transaction_.watch(arguments, writer);
  } else if (command->name == "unwatch") {
    transaction_.unwatch();
    writer.ok();
  } else if (command->name == "multi") {
    transaction_.begin();
    writer.ok();
  } else {
    writer.error(command->name == "exec" ? "ERR EXEC without MULTI" : "ERR DISCARD without MULTI");
  }
  return std::nullopt;
}

void Dialogue::refuse(std::string_view error, Arguments arguments) {
  if (!is_word(arguments[0], "exec")) {
    transaction_.spoil();
    return reply().error(error);
  }
  transaction_.discard();
  reply().error(fmt::format("EXECABORT Transaction discarded because of: {}", error.substr(error.find(' ') + 1)));
}

void Dialogue::answer_listener(const Command& command, Arguments arguments) {
  resp::ReplyWriter writer = reply();
  if (command.name != "ping") {
    return writer.error(
        fmt::format("ERR Can't execute '{}': only (P|S)SUBSCRIBE / (P|S)UNSUBSCRIBE / PING / QUIT / RESET are allowed "
                    "in this context",
                    command.name));
  }
  if (arguments.size() > 2) return writer.error(arity_error("ping"));
  writer.array(2);
  writer.bulk("pong");
  writer.bulk(arguments.size() == 2 ? arguments[1] : "");
}

std::optional<Solo> Dialogue::take_within_transaction(const Command& command, Arguments arguments) {
  resp::ReplyWriter writer = reply();
  if (command.name == "exec") {
    asked_ = Asked::exec;
    return transaction_.execute(writer, std::bind_front(&Dialogue::run_here, this));
  }
  if (command.name == "discard") {
    transaction_.discard();
    writer.ok();
  } else if (command.name == "multi") {
    writer.error("ERR MULTI calls can not be nested");
  } else if (command.name == "watch") {
    writer.error("ERR WATCH inside MULTI is not allowed");
  } else if (command.has(Command::no_multi)) {
    refuse("ERR Command not allowed inside a transaction", arguments);
  } else {
    transaction_.queue(arguments, writer);
  }
  return std::nullopt;
}

std::optional<Solo> Dialogue::block(const Command& command, Arguments arguments, Instant now) {
  // The leader refuses a time-out that is not valid, in its turn among the other arguments.
  const Duration timeout = timeout_of(command, arguments).duration;
  waiter_ = std::make_unique<Waiter>(commons_, client_, command, arguments, timeout == 0s ? never : now + timeout);
  asked_ = Asked::pop;
  return waiter_->ask();
}

void Dialogue::run_here(const Command& command, Arguments arguments, resp::ReplyWriter& writer) {
  LocalCall call{arguments, writer, client_, settings_, report_};
  command.handlers.here(call);
}

void Dialogue::reset() {
  transaction_.discard();
  subscriber_.reset();
  client_ = {.id = client_.id, .authenticated = !settings_.needs_password()};
  reply().status("RESET");
}

void Dialogue::on_answer(const Bytes& replies, Instant now) {
  const std::string_view text = text_of(replies.view());
  switch (asked_) {
    case Asked::watch:
      if (text.starts_with('-')) transaction_.doubt_watches();
      break;
    case Asked::exec:
      transaction_.on_executed(text);
      break;
    case Asked::subscription:
      if (!text.starts_with('-')) return subscriber_->on_answer(now + settings_.request_deadline);
      subscriber_->on_failure();
      break;
    case Asked::pop:
      if (is_null_reply(text)) return waiter_->sleep(now);
      waiter_.reset();
      break;
  }
  output_.append(replies);
}

bool Dialogue::on_failure() {
  if (asked_ == Asked::watch) transaction_.doubt_watches();
  if (asked_ == Asked::exec) transaction_.on_executed({});
  waiter_.reset();
  return asked_ != Asked::subscription || subscriber_->on_failure();
}

std::optional<Solo> Dialogue::resume(Instant now) {
  if (subscriber_) subscriber_->poll(now);
  if (!waiter_) return std::nullopt;
  if (!waiter_->timed_out(now)) return waiter_->should_ask(now) ? std::optional(waiter_->ask()) : std::nullopt;
  unblock({});
  return std::nullopt;
}

bool Dialogue::unblock(std::string_view error) {
  if (!blocked()) return false;
  waiter_.reset();
  error.empty() ? reply().null_array() : reply().error(error);
  return true;
}

Instant Dialogue::deadline() const {
  return std::min(waiter_ ? waiter_->deadline() : never, subscriber_ ? subscriber_->deadline() : never);
}

size_t Dialogue::memory_bytes() const {
  return transaction_.memory_bytes() + (subscriber_ ? subscriber_->memory_bytes() : 0) +
         (waiter_ ? waiter_->memory_bytes() : 0);
}

}  // namespace sherd::sidecar
