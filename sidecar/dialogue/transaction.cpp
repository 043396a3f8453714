#include "sidecar/dialogue/transaction.hpp"

#include "protocol/resp/integer.hpp"
#include "sidecar/blocking.hpp"
#include "sidecar/command_list.hpp"

namespace sherd::sidecar {

std::optional<Solo> Transaction::watch(Arguments arguments, resp::ReplyWriter& reply) {
  if (holder_ == 0) holder_ = ++commons_.last_number;
  size_t bytes = watched_bytes_;
  for (const std::string_view key : arguments.subspan(1)) bytes += cost_of_holding(key);
  if (const std::string error = commons_.find_shortage("watched keys", bytes, limits::subscription_bytes);
      !error.empty()) {
    doubt_watches();
    reply.error(error);
    return std::nullopt;
  }
  watched_bytes_ = bytes;
  return Solo{.command = list_of(arguments), .holder = holder_};
}

void Transaction::unwatch() {
  if (holder_ != 0) commons_.janitor.forget(std::exchange(holder_, 0));
  watched_bytes_ = 0;
  doubtful_ = false;
}

void Transaction::queue(Arguments arguments, resp::ReplyWriter& reply) {
  ++queued_count_;
  if (!spoiled_) append_command(queued_, arguments);
  const std::string error = commons_.find_shortage("queued commands", queued_.size(), limits::transaction_bytes);
  if (error.empty()) return reply.status("QUEUED");
  reply.error(error);
  spoiled_ = true;
  queued_ = {};
}

void Transaction::discard() {
  unwatch();
  open_ = spoiled_ = false;
  queued_ = {};
}

std::string Transaction::prepare(Buffer& list, bool& logged, const LocalRunner& run_here) {
  database_after_ = client_.database;
  for (CommandCursor cursor(queued_.view()); !cursor.done();) {
    const Arguments arguments = cursor.next();
    const Command& command = *find_command(arguments);
    // The user's rights may have changed since it was queued.
    if (std::string denial = client_.rights.restricted() ? find_denial(client_.rights, command, arguments) : "";
        !denial.empty()) {
      return denial;
    }
    logged |= command.logged();
    if (command.name == "select") {
      const auto database = static_cast<size_t>(resp::parse_integer(arguments[1]).value_or(-1));
      if (database < limits::databases) database_after_ = static_cast<DatabaseId>(database);
    }
    if (command.handlers.on_leader != nullptr) {
      append_command(list, arguments);
    } else {
      Buffer answer;
      resp::ReplyWriter writer(answer, client_.version);
      command.name == "unwatch" ? writer.ok() : run_here(command, arguments, writer);
      append_command(list, std::array<std::string_view, 2>{"@reply", text_of(answer.view())});
    }
    if (list.size() > limits::transaction_bytes)
      return commons_.find_shortage("queued commands", list.size(), limits::transaction_bytes);
  }
  return {};
}

std::optional<Solo> Transaction::execute(resp::ReplyWriter& reply, const LocalRunner& run_here) {
  Buffer list;
  bool logged = watching();
  if (spoiled_) {
    reply.error("EXECABORT Transaction discarded because of previous errors.");
  } else if (doubtful_) {
    reply.null_array();
  } else if (const std::string error = prepare(list, logged, run_here); !error.empty()) {
    reply.error("EXECABORT Transaction discarded because of: " + error);
  } else {
    open_ = false;
    queued_ = {};
    const std::array<std::string_view, 2> words{logged ? "@exec" : "@exec_ro", text_of(list.view())};
    return Solo{.command = list_of(words), .logged = logged, .holder = holder_};
  }
  discard();
  return std::nullopt;
}

void Transaction::on_executed(std::string_view replies) {
  // After an error, the leader may have rolled back its own tidying.
  if (replies.starts_with('*') || is_null_reply(replies)) holder_ = 0;
  if (replies.starts_with('*') && !is_null_reply(replies)) client_.database = database_after_;
  unwatch();
}

}  // namespace sherd::sidecar
