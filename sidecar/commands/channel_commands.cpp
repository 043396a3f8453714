// The leader's side of publish and subscribe. The client's node has the other, in dialogue/subscriber.hpp.
//
// In records::subscriptions, a group's name is "c" and a channel, "p" and a pattern, or "s" and a shard channel. The
// set "P" holds the name of every pattern's group, and perhaps a few that are gone.
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/glob.hpp"
#include "sidecar/commands/help.hpp"
#include "sidecar/commands/refusal.hpp"
#include "sidecar/state/memberships.hpp"

namespace sherd::sidecar {
namespace {

constexpr char channel_letter = 'c';
constexpr char pattern_letter = 'p';
constexpr char shard_letter = 's';
constexpr std::string_view patterns_key = "P";
/// Every message is matched against every pattern, so one subscriber's could slow all publishers.
constexpr size_t longest_pattern = 1 * KiB;

std::string group_of(char letter, std::string_view name) { return std::string(1, letter).append(name); }
Memberships subscriptions(const KeyspaceCall& call) { return {call.keys.draft, records::subscriptions}; }
Bytes copy_of(std::string_view text) { return Bytes::copy_of(bytes_of(text)); }

bool matches(std::string_view pattern, std::string_view channel, size_t& allowance) {
  const std::optional<bool> matched = matches_glob_within(pattern, channel, allowance);
  if (!matched) Effort::give_up();
  return *matched;
}

template <typename Visit>
void for_each_pattern_group(const KeyspaceCall& call, Visit visit) {
  if (const Item* patterns = call.keys.in(records::subscriptions).find(patterns_key)) {
    patterns->collection().walk(0, [&](const Element& group) { return visit(group.name), true; });
  }
}

void unlist_if_gone(const KeyspaceCall& call, std::string_view group) {
  if (group.starts_with(pattern_letter) && subscriptions(call).count(group) == 0) {
    call.keys.in(records::subscriptions).erase_element(patterns_key, group);
  }
}

/// Its arguments are a tag for the mark, a letter, and the names.
template <bool Adds>
void change_subscriptions(KeyspaceCall& call) {
  const Caller caller = call.occasion.caller();
  const std::string_view letter = call.arguments[2];
  if (letter != "c" && letter != "p" && letter != "s") return call.reply.error(syntax_error);
  const auto too_long = [](std::string_view pattern) { return pattern.size() > longest_pattern; };
  if (Adds && letter[0] == pattern_letter && std::ranges::any_of(call.arguments.subspan(3), too_long)) {
    return call.reply.error("ERR pattern is too long: the limit is " + std::to_string(longest_pattern) + " bytes");
  }
  for (const std::string_view name : call.arguments.subspan(3)) {
    const std::string group = group_of(letter[0], name);
    if (Adds) {
      subscriptions(call).join(caller, group);
      if (letter[0] == pattern_letter)
        call.keys.in(records::subscriptions).put_element(patterns_key, Type::set, {group});
    } else {
      subscriptions(call).leave(caller, group);
      unlist_if_gone(call, group);
    }
  }
  call.keys.draft.change().add(Notice{.recipients = {caller}, .message = copy_of(call.arguments[1])});
  call.reply.ok();
}

void forget(KeyspaceCall& call) {
  if (call.arguments[1].size() != sizeof(uint64_t)) return call.reply.error(syntax_error);
  const Caller caller{call.occasion.session, Word::number_in(call.arguments[1])};
  Memberships(call.keys.draft, records::watches).leave_all(caller);
  const std::vector<std::string> groups = subscriptions(call).groups_of(caller);
  subscriptions(call).leave_all(caller);
  for (const std::string& group : groups) unlist_if_gone(call, group);
  call.reply.ok();
}

/// Returns how many get it.
size_t send(KeyspaceCall& call, Notice::Kind kind, std::string_view group) {
  Notice notice{kind, subscriptions(call).members(group)};
  const size_t recipients = notice.recipients.size();
  if (recipients == 0 || call.exhausted()) return 0;
  if (kind == Notice::Kind::pattern_message) notice.pattern = copy_of(group.substr(1));
  notice.channel = copy_of(call.arguments[1]);
  notice.message = copy_of(call.arguments[2]);
  call.keys.draft.change().add(std::move(notice));
  return recipients;
}

template <char Letter>
void publish(KeyspaceCall& call) {
  if (call.occasion.origin.rights.read_only) return call.reply.error("NOPERM this user has no permissions to publish");
  const std::string_view channel = call.arguments[1];
  if (Letter == shard_letter)
    return call.reply.count(send(call, Notice::Kind::shard_message, group_of(Letter, channel)));
  size_t allowance = glob_allowance;
  std::vector<std::string> matching;
  for_each_pattern_group(call, [&](std::string_view group) {
    if (matches(group.substr(1), channel, allowance)) matching.emplace_back(group);
  });
  size_t recipients = send(call, Notice::Kind::message, group_of(Letter, channel));
  for (const std::string& group : matching) {
    recipients += send(call, Notice::Kind::pattern_message, group);
    unlist_if_gone(call, group);
  }
  call.reply.count(recipients);
}

template <char Letter>
void list_channels(KeyspaceCall& call) {
  if (call.arguments.size() > 3) {
    return call.reply.error("ERR unknown subcommand or wrong number of arguments for '" +
                            std::string(call.arguments[1]) + "'. Try PUBSUB HELP.");
  }
  std::vector<std::string_view> channels;
  size_t allowance = glob_allowance;
  call.keys.in(records::subscriptions).all().for_each([&](const Item& group) {
    const std::string_view name = group.key().substr(1);
    if (group.key()[0] != Letter || !call.occasion.origin.rights.may_name(name)) return;
    if (call.arguments.size() == 2 || matches(call.arguments[2], name, allowance)) channels.push_back(name);
  });
  call.reply.array(channels.size());
  for (const std::string_view channel : channels) call.reply.bulk(channel);
}

template <char Letter>
void count_subscribers(KeyspaceCall& call) {
  call.reply.array(2 * (call.arguments.size() - 2));
  for (const std::string_view channel : call.arguments.subspan(2)) {
    call.reply.bulk(channel);
    call.reply.count(subscriptions(call).count(group_of(Letter, channel)));
  }
}

void count_patterns(KeyspaceCall& call) {
  size_t patterns = 0;
  for_each_pattern_group(call,
                         [&](std::string_view group) { patterns += subscriptions(call).count(group) != 0 ? 1 : 0; });
  call.reply.count(patterns);
}

using enum Command::Flag;

constexpr unsigned spoken = dialogue | no_script | no_multi | other_names;
constexpr unsigned sends = may_replicate | fast | checks_rights | other_names;
constexpr unsigned from_node = internal | may_replicate | no_multi;
constexpr Command::Keys after_subcommand{2, -1, 1};
constexpr auto rows = std::to_array<Command>({
    {"psubscribe", -2, spoken, only_keys, {}, "Listen to the channels that match patterns"},
    {"publish", 3, sends, one_key, publish<channel_letter>, "Send a message to a channel"},
    {"pubsub", -2, container, no_keys, {}, "Look at subscriptions"},
    {"pubsub|channels", -2, checks_rights, no_keys, list_channels<channel_letter>, "Name the channels in use"},
    {"pubsub|help", 2, 0, no_keys, help, help_summary},
    {"pubsub|numpat", 2, all_keys, no_keys, count_patterns, "Count the patterns in use"},
    {"pubsub|numsub", -2, other_names, after_subcommand, count_subscribers<channel_letter>,
     "Count channels' subscribers"},
    {"pubsub|shardchannels", -2, checks_rights, no_keys, list_channels<shard_letter>, "Name the shard channels in use"},
    {"pubsub|shardnumsub", -2, other_names, after_subcommand, count_subscribers<shard_letter>,
     "Count shard channels' subscribers"},
    {"punsubscribe", -1, spoken, no_keys, {}, "Stop listening to patterns"},
    {"spublish", 3, sends, one_key, publish<shard_letter>, "Send a message to a shard channel"},
    {"ssubscribe", -2, spoken, only_keys, {}, "Listen to shard channels"},
    {"subscribe", -2, spoken, only_keys, {}, "Listen to channels"},
    {"sunsubscribe", -1, spoken, no_keys, {}, "Stop listening to shard channels"},
    {"unsubscribe", -1, spoken, no_keys, {}, "Stop listening to channels"},

    {"@forget", 2, from_node, no_keys, forget},
    {"@subscribe", -4, from_node, {3, -1, 1}, change_subscriptions<true>},
    {"@unsubscribe", -4, from_node, no_keys, change_subscriptions<false>},
});

}  // namespace

Family channel_commands() { return {"pubsub", refusing<rows>}; }

}  // namespace sherd::sidecar
