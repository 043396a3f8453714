#include "sidecar/dialogue/subscriber.hpp"

#include <fmt/core.h>

#include "sidecar/command_list.hpp"

namespace sherd::sidecar {

Subscriber::Subscriber(Commons& commons, const Client& client, ReplyQueue& output)
    : commons_(commons), client_(client), output_(output), holder_(++commons.last_number) {
  commons_.subscribers.emplace(holder_, client.id);
}

Subscriber::~Subscriber() {
  commons_.subscribers.erase(holder_);
  if (has_asked_) commons_.janitor.forget(holder_);
}

std::optional<Solo> Subscriber::change(const Command& command, Arguments arguments) {
  const std::string_view verb = command.name;
  const bool sharded = verb == "ssubscribe" || verb == "sunsubscribe";
  Change change{.verb = verb,
                .kind = verb.starts_with('p') ? patterns
                        : sharded             ? shard_channels
                                              : channels,
                .adds = !verb.ends_with("unsubscribe"),
                .tag = ++commons_.last_number};
  const auto& held = names_.at(change.kind);
  size_t bytes = change.adds ? bytes_ : 0;
  for (const std::string_view name : arguments.subspan(1)) bytes += cost_of_holding(name);
  const std::string error = commons_.find_shortage("subscriptions", bytes, limits::subscription_bytes);
  if (!error.empty() && (change.adds || bytes > limits::subscription_bytes)) {
    reply().error(error);
    return std::nullopt;
  }
  change.names.assign(arguments.begin() + 1, arguments.end());
  if (change.names.empty()) change.names.assign(held.begin(), held.end());
  if (!change.adds && held.empty()) {
    confirm(change);
    return std::nullopt;
  }

  const Word tag(change.tag);
  std::vector<std::string_view> words{change.adds ? "@subscribe" : "@unsubscribe", tag,
                                      std::string_view("cps").substr(change.kind, 1)};
  words.insert(words.end(), change.names.begin(), change.names.end());
  Solo solo{.command = list_of(words), .holder = holder_};
  pending_ = std::move(change);
  has_asked_ = true;
  return solo;
}

void Subscriber::on_answer(Instant patience) {
  if (pending_) pending_->confirm_at = patience;
}

void Subscriber::poll(Instant now) {
  if (now >= deadline()) confirm(*std::exchange(pending_, std::nullopt));
}

void Subscriber::confirm(const Change& change) {
  resp::ReplyWriter writer = reply();
  const auto say = [&](const std::string* name) {
    writer.push(3);
    writer.bulk(change.verb);
    name == nullptr ? writer.null() : writer.bulk(*name);
    writer.count(change.kind == shard_channels ? names_[shard_channels].size()
                                               : names_[channels].size() + names_[patterns].size());
  };
  auto& held = names_.at(change.kind);
  for (const std::string& name : change.names) {
    if (change.adds && held.insert(name).second) bytes_ += cost_of_holding(name);
    if (!change.adds && held.erase(name) != 0) bytes_ -= cost_of_holding(name);
    say(&name);
  }
  if (change.names.empty()) say(nullptr);
}

void Subscriber::on_notice(const Notice& notice) {
  if (notice.kind == Notice::Kind::mark) {
    if (pending_ && text_of(notice.message.view()) == Word(pending_->tag))
      confirm(*std::exchange(pending_, std::nullopt));
    return;
  }
  const std::string_view channel = text_of(notice.channel.view());
  const std::string_view pattern = text_of(notice.pattern.view());
  const bool by_pattern = notice.kind == Notice::Kind::pattern_message;
  const bool sharded = notice.kind == Notice::Kind::shard_message;
  const bool wanted = by_pattern ? names_[patterns].contains(pattern)
                                 : names_.at(sharded ? shard_channels : channels).contains(channel);
  if (!wanted || !client_.rights.may_name(channel)) return;
  resp::ReplyWriter writer = reply();
  writer.push(by_pattern ? 4 : 3);
  writer.bulk(by_pattern ? "pmessage" : sharded ? "smessage" : "message");
  if (by_pattern) writer.bulk(pattern);
  writer.bulk(channel);
  // All the recipients of a large message share its one copy.
  writer.raw(fmt::format("${}\r\n", notice.message.size()));
  output_.append(notice.message);
  reply().raw("\r\n");
}

}  // namespace sherd::sidecar
