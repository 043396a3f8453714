#include "client/dealer/dialogue.hpp"

#include <fmt/core.h>

namespace sherd::dealer {
namespace {

constexpr size_t most_waiting_orders = 2048;
constexpr size_t most_waiting_bytes = 4 * MiB;
constexpr std::string_view ok = "+OK\r\n";

}  // namespace

Dialogue::Dialogue(uint64_t id, const Settings& settings, Describe describe, Attend attend)
    : settings_(settings),
      describe_(std::move(describe)),
      attend_(std::move(attend)),
      caller_{id, !settings.password} {}

Dialogue::~Dialogue() {
  agenda_->abandoned = true;
  agenda_->notify = nullptr;
}

void Dialogue::submit(Arguments arguments, Instant now) {
  SHERD_ASSERT(!arguments.empty());
  if (quitting_) return;
  Order order;
  try {
    order = interpret(arguments);
  } catch (const Objection& objection) {
    spoiled_ = transaction_.has_value();
    watch_refused_ |= !transaction_ && is_word(arguments[0], "watch") && caller_.authenticated;
    if (is_word(arguments[0], "exec")) {
      const std::string_view cause =
          std::string_view(objection.error).substr(objection.error.starts_with("ERR ") ? 4 : 0);
      order = ending_watches(single(failing(fmt::format("EXECABORT Transaction discarded because of: {}", cause))));
    } else {
      order = single(failing(objection.error));
    }
  }
  order.version = caller_.version;
  order.arrived = now;
  agenda_->add(std::move(order));
  if (!agenda_->engaged) attend_(agenda_);
}

bool Dialogue::full() const {
  if (!caller_.authenticated) return agenda_->held_bytes() + replies().size() >= limits::unauthenticated_reply_bytes;
  return agenda_->size() >= most_waiting_orders || agenda_->held_bytes() >= most_waiting_bytes || agenda_->clogged();
}

void Dialogue::consume(size_t bytes) {
  agenda_->consume(bytes);
  if (agenda_->paused && !agenda_->clogged()) attend_(agenda_);
}

Order Dialogue::interpret(Arguments arguments) {
  const Entry& entry = admit(arguments);
  switch (entry.role) {
    case Entry::Role::quit:
      quitting_ = true;
      return single(Command::saying(ok));
    case Entry::Role::multi:
      if (transaction_) return single(failing("ERR MULTI calls can not be nested"));
      transaction_.emplace().command.verb = Verb::exec;
      return preamble(ok);
    case Entry::Role::exec:
      return execute();
    case Entry::Role::discard:
      return transaction_ ? ending_watches(single(Command::saying(ok))) : single(failing("ERR DISCARD without MULTI"));
    case Entry::Role::unwatch:
      return transaction_ ? enqueue(Command::saying(ok)) : ending_watches(single(Command::saying(ok)));
    case Entry::Role::plain:
      break;
  }
  Command command = prepare(entry, arguments);
  if (command.verb == Verb::watch) return watch(std::move(command));
  if (transaction_) return enqueue(std::move(command));
  Order order = single(std::move(command));
  check_limits(order);
  return order;
}

const Entry& Dialogue::admit(Arguments arguments) {
  const Entry* entry = find_command(arguments[0]);
  if (entry == nullptr) {
    // A web page can have a browser post to loopback, and the body of that request must not be run.
    quitting_ = is_word(arguments[0], "post") || is_word(arguments[0], "host:");
    throw Objection{fmt::format("ERR unknown command '{}': the dealer does not offer it", excerpt(arguments[0]))};
  }
  if (!entry->suits_cluster(settings_)) {
    throw Objection{fmt::format("ERR unknown command '{}': the dealer {} in a Byzantine cluster", entry->name,
                                settings_.council ? "does not offer it" : "offers it only")};
  }
  if (!entry->is_offered(settings_)) {
    throw Objection{fmt::format(
        "ERR '{}' needs a replica: start the dealer with --replica NAME, or open it with sherd_dealer_open_replica",
        entry->name)};
  }
  if (!entry->takes(arguments.size())) throw Objection{arity_error(entry->name)};
  if (!caller_.authenticated && !entry->has(Entry::before_password)) throw Objection{"NOAUTH Authentication required."};
  if (transaction_ && entry->has(Entry::not_in_multi)) {
    throw Objection{fmt::format("ERR Command not allowed inside a transaction: '{}'", entry->name)};
  }
  return *entry;
}

Command Dialogue::prepare(const Entry& entry, Arguments arguments) {
  if (entry.parse != nullptr) return entry.parse(arguments);
  Buffer reply;
  resp::ReplyWriter writer(reply, caller_.version);
  LocalCall call{arguments, writer, caller_, settings_, describe_};
  entry.local(call);
  return Command::saying(text_of(reply.view()));
}

void Dialogue::check_limits(const Order& order) const {
  const bool is_transaction = order.command.verb == Verb::exec;
  if (order.dealt_bytes > limits::dealing_bytes) {
    throw Objection{fmt::format("ERR what the {} writes is over the limit of {} bytes",
                                is_transaction ? "transaction" : "command", limits::dealing_bytes)};
  }
  if (order.integers > most_integers(settings_)) {
    throw Objection{
        fmt::format("ERR the transaction is over the limit of {} integers written", most_integers(settings_))};
  }
  if (is_transaction && order.keys + watched_keys_ > limits::dealing_keys) {
    throw Objection{fmt::format("ERR the transaction is over the limit of {} keys", limits::dealing_keys)};
  }
  if (is_transaction && order.held_bytes > limits::transaction_bytes) {
    throw Objection{fmt::format("ERR the transaction is over the limit of {} bytes", limits::transaction_bytes)};
  }
}

Order Dialogue::watch(Command command) {
  if (transaction_) return single(failing("ERR WATCH inside MULTI is not allowed"));
  if (watched_keys_ + command.keys() > limits::dealing_keys ||
      watched_bytes_ + command.words.bytes() > limits::subscription_bytes) {
    throw Objection{fmt::format("ERR the watched keys are over the limit of {} keys or {} bytes", limits::dealing_keys,
                                limits::subscription_bytes)};
  }
  watched_keys_ += command.keys();
  watched_bytes_ += command.words.bytes();
  return single(std::move(command));
}

Order Dialogue::enqueue(Command command) {
  if (!spoiled_) {
    transaction_->account_for(command, settings_.veil);
    check_limits(*transaction_);
    transaction_->queued.push_back(std::move(command));
  }
  return preamble("+QUEUED\r\n");
}

Order Dialogue::execute() {
  if (!transaction_) return single(failing("ERR EXEC without MULTI"));
  if (spoiled_) return ending_watches(single(failing("EXECABORT Transaction discarded because of previous errors.")));
  if (watch_refused_)
    return ending_watches(single(failing("EXECABORT Transaction discarded because its WATCH was refused.")));
  return ending_watches(std::move(*transaction_));
}

Order Dialogue::single(Command command) const {
  Order order{std::move(command)};
  order.account_for(order.command, settings_.veil);
  return order;
}

Order Dialogue::preamble(std::string_view reply) const {
  Order order = single(Command::saying(reply));
  order.is_preamble = true;
  return order;
}

Order Dialogue::ending_watches(Order order) {
  order.ends_watches = true;
  transaction_.reset();
  spoiled_ = watch_refused_ = false;
  watched_keys_ = watched_bytes_ = 0;
  return order;
}

}  // namespace sherd::dealer
