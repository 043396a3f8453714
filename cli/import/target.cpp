#include "cli/import/target.hpp"

#include <poll.h>

#include "base/limits.hpp"

namespace sherd::cli::importing {
namespace {

constexpr size_t most_pending = 1024;
constexpr size_t most_pending_bytes = 8 * MiB;
constexpr uint32_t hasty_timeout_ms = 3000;

void require(bool succeeded) {
  if (!succeeded) throw Error("{}", sherd_last_error());
}

sherd_status start(sherd_client* client, const Arguments& command, uint32_t timeout_ms, sherd_call** call) {
  std::vector<const char*> words;
  std::vector<size_t> sizes;
  for (const std::string_view word : command) {
    words.push_back(word.data());
    sizes.push_back(word.size());
  }
  return sherd_command_async(client, words.size(), words.data(), sizes.data(), timeout_ms, call);
}

}  // namespace

Target::Target(Settings settings, uint32_t database, const TimeLimit& limit)
    : limit_(limit), client_(nullptr, sherd_close) {
  const std::unique_ptr<sherd_options, void (*)(sherd_options*)> options(sherd_options_new(), sherd_options_free);
  settings.emplace_back("database", std::to_string(database));
  for (const auto& [name, value] : settings) {
    require(sherd_options_set(options.get(), name.c_str(), value.c_str()) == SHERD_OK);
  }
  sherd_client* client = nullptr;
  require(sherd_open(options.get(), &client) == SHERD_OK);
  client_.reset(client);
}

void Target::send(const Arguments& command, Then then) {
  while (pending_.size() >= most_pending || pending_bytes_ >= most_pending_bytes) finish_oldest();
  sherd_call* call = nullptr;
  const sherd_status status = start(client_.get(), command, longest_wait / 1ms, &call);
  if (status == SHERD_INVALID) return then({sherd_last_error()});
  require(status == SHERD_OK);
  size_t bytes = 0;
  for (const std::string_view word : command) bytes += word.size();
  pending_.push_back({{call, sherd_call_free}, bytes, std::move(then)});
  pending_bytes_ += bytes;
}

void Target::drain() {
  while (!pending_.empty()) finish_oldest();
}

void Target::finish_oldest() {
  const Pending oldest = std::move(pending_.front());
  pending_.pop_front();
  pending_bytes_ -= oldest.bytes;
  sherd_status status = SHERD_PENDING;
  while ((status = sherd_call_status(oldest.call.get())) == SHERD_PENDING) {
    limit_.check();
    pollfd readable{.fd = sherd_descriptor(client_.get()), .events = POLLIN};
    poll(&readable, 1, check_interval / 1ms);
    require(sherd_process(client_.get()) == SHERD_OK);
  }
  if (status == SHERD_OK) return oldest.then({"", sherd_call_reply(oldest.call.get())});
  const std::string why = sherd_last_error();
  if (why.starts_with("OOM ") || why.starts_with("NOQUORUM the disks")) throw Error("the cluster is full: {}", why);
  if (status == SHERD_FAILED || status == SHERD_UNCERTAIN) throw NoLeader("{}", why);
  if (status == SHERD_DENIED) throw Error("the cluster refuses: {}", why);
  oldest.then({why});
}

int64_t Target::ask(const Arguments& command) {
  const auto result = std::make_shared<int64_t>();
  send(command, [result, name = std::string(command.front())](const Answer& answer) {
    if (!answer.refusal.empty()) throw Error("the cluster refuses {}: {}", name, answer.refusal);
    *result = sherd_reply_integer(answer.reply);
  });
  drain();
  return *result;
}

bool Target::remove_hastily(const Arguments& keys) {
  Arguments command{"DEL"};
  command.insert(command.end(), keys.begin(), keys.end());
  sherd_call* call = nullptr;
  const bool removed =
      start(client_.get(), command, hasty_timeout_ms, &call) == SHERD_OK && sherd_call_wait(call) == SHERD_OK;
  sherd_call_free(call);
  return removed;
}

}  // namespace sherd::cli::importing
