// COMMAND, which shows the table of commands.
#include <fmt/core.h>

#include "sidecar/commands/families.hpp"
#include "sidecar/commands/help.hpp"

namespace sherd::sidecar {
namespace {

using Commands = std::vector<const Command*>;
using Words = std::vector<std::string_view>;

Commands top_level_commands() {
  Commands commands;
  for (const Command& command : all_commands()) {
    if (!command.is_subcommand() && !command.has(Command::internal)) commands.push_back(&command);
  }
  return commands;
}

const Command* unless_internal(const Command* command) {
  return command != nullptr && command->has(Command::internal) ? nullptr : command;
}

/// Those that follow the subcommand, with null for an unknown name; or all, if none is named.
Commands commands_asked_for(Arguments arguments) {
  if (arguments.size() <= 2) return top_level_commands();
  Commands commands;
  for (const std::string_view name : arguments.subspan(2)) commands.push_back(unless_internal(find_command(name)));
  return commands;
}

/// Bounds the reply, which is hundreds of times longer than a name. Replies only if there are too many.
bool few_enough_names(LocalCall& call) {
  if (call.arguments.size() <= 2 + limits::described_commands) return true;
  call.reply.error(fmt::format("ERR too many command names: the limit is {}", limits::described_commands));
  return false;
}

/// The names of channels and streams are no keys to a client.
Command::Keys shown_keys(const Command& command) { return command.has(Command::other_names) ? no_keys : command.keys; }

Words flags_of(const Command& command) {
  constexpr auto names = std::to_array<std::pair<Command::Flag, std::string_view>>({
      {Command::write, "write"},
      {Command::readonly, "readonly"},
      {Command::deny_oom, "denyoom"},
      {Command::no_script, "noscript"},
      {Command::blocking, "blocking"},
      {Command::fast, "fast"},
      {Command::no_auth, "no_auth"},
      {Command::no_multi, "no_multi"},
  });
  Words flags;
  for (const auto& [flag, name] : names) {
    if (command.has(flag)) flags.push_back(name);
  }
  // SORT's options name keys too.
  if (shown_keys(command).counted_at != 0 || command.name.starts_with("sort")) flags.emplace_back("movablekeys");
  return flags;
}

Words categories_of(const Command& command) {
  constexpr auto by_group = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"generic", "@keyspace"},
      {"string", "@string"},
      {"bitmap", "@bitmap"},
      {"hash", "@hash"},
      {"list", "@list"},
      {"set", "@set"},
      {"sorted-set", "@sortedset"},
      {"pubsub", "@pubsub"},
      {"transactions", "@transaction"},
      {"scripting", "@scripting"},
      {"connection", "@connection"},
  });
  Words categories;
  if (command.has(Command::readonly) && command.group != "scripting") categories.emplace_back("@read");
  if (command.has(Command::write)) categories.emplace_back("@write");
  for (const auto& [group, category] : by_group) {
    if (command.group == group) categories.push_back(category);
  }
  categories.emplace_back(command.has(Command::fast) ? "@fast" : "@slow");
  if (command.has(Command::blocking)) categories.emplace_back("@blocking");
  return categories;
}

/// The most that the command may do to any of its keys.
Words key_flags_of(const Command& command) {
  return command.logged() && !command.has(Command::dialogue) ? Words{"RW", "access", "update"} : Words{"RO", "access"};
}

void write_set(resp::ReplyWriter& reply, const Words& words) {
  reply.set(words.size());
  for (const std::string_view word : words) reply.status(word);
}

using Figures = std::initializer_list<std::pair<std::string_view, int>>;

void write_step(resp::ReplyWriter& reply, std::string_view step, std::string_view type, Figures figures) {
  reply.bulk(step);
  reply.map(2);
  reply.bulk("type");
  reply.bulk(type);
  reply.bulk("spec");
  reply.map(figures.size());
  for (const auto& [name, figure] : figures) {
    reply.bulk(name);
    reply.integer(figure);
  }
}

void write_key_specifications(resp::ReplyWriter& reply, const Command& command) {
  const auto specify = [&](int start, std::string_view type, Figures figures) {
    reply.map(3);
    reply.bulk("flags");
    write_set(reply, key_flags_of(command));
    write_step(reply, "begin_search", "index", {{"index", start}});
    write_step(reply, "find_keys", type, figures);
  };
  const Command::Keys keys = shown_keys(command);
  reply.set((keys.first != 0 ? 1 : 0) + (keys.counted_at != 0 ? 1 : 0));
  if (keys.first != 0) {
    const int last = keys.last < 0 ? keys.last : keys.last - keys.first;
    specify(keys.first, "range", {{"lastkey", last}, {"keystep", keys.step}, {"limit", 0}});
  }
  if (keys.counted_at != 0) specify(keys.counted_at, "keynum", {{"keynumidx", 0}, {"firstkey", 1}, {"keystep", 1}});
}

void describe(resp::ReplyWriter& reply, const Command* command) {
  if (command == nullptr) return reply.null();
  const Command::Keys keys = shown_keys(*command);
  reply.array(10);
  reply.bulk(command->name);
  reply.integer(command->arity);
  write_set(reply, flags_of(*command));
  reply.integer(keys.first);
  reply.integer(keys.last);
  reply.integer(keys.step);
  write_set(reply, categories_of(*command));
  // Tips, which serve Redis Cluster.
  reply.set(0);
  write_key_specifications(reply, *command);
  const Commands subcommands = subcommands_of(*command);
  subcommands.empty() ? reply.set(0) : reply.array(subcommands.size());
  for (const Command* subcommand : subcommands) describe(reply, subcommand);
}

void document(resp::ReplyWriter& reply, const Commands& commands) {
  reply.map(commands.size());
  for (const Command* command : commands) {
    reply.bulk(command->name);
    reply.map(command->has(Command::container) ? 3 : 2);
    reply.bulk("summary");
    reply.bulk(command->summary);
    reply.bulk("group");
    reply.bulk(command->group);
    if (!command->has(Command::container)) continue;
    reply.bulk("subcommands");
    document(reply, subcommands_of(*command));
  }
}

void count(LocalCall& call) { call.reply.count(top_level_commands().size()); }

void info(LocalCall& call) {
  if (!few_enough_names(call)) return;
  const Commands commands = commands_asked_for(call.arguments);
  call.reply.array(commands.size());
  for (const Command* command : commands) describe(call.reply, command);
}

void docs(LocalCall& call) {
  if (!few_enough_names(call)) return;
  Commands commands = commands_asked_for(call.arguments);
  std::erase(commands, nullptr);
  document(call.reply, commands);
}

/// No command belongs to a module.
bool passes(const Command& command, std::string_view filter, std::string_view value) {
  if (is_word(filter, "pattern")) return matches_name(value, command.name);
  const auto is_asked_for = [&](std::string_view category) { return is_word(value, category.substr(1)); };
  return is_word(filter, "aclcat") && std::ranges::any_of(categories_of(command), is_asked_for);
}

void list(LocalCall& call) {
  const Arguments options = call.arguments.subspan(2);
  const bool filters =
      options.size() == 3 && is_word(options[0], "filterby") &&
      (is_word(options[1], "module") || is_word(options[1], "aclcat") || is_word(options[1], "pattern"));
  if (!filters && !options.empty()) return call.reply.error(syntax_error);
  Words names;
  for (const Command& command : all_commands()) {
    if (command.has(Command::internal) || (filters && !passes(command, options[1], options[2]))) continue;
    names.push_back(command.name);
  }
  call.reply.array(names.size());
  for (const std::string_view name : names) call.reply.bulk(name);
}

template <bool with_flags>
void get_keys(LocalCall& call) {
  const Arguments words = call.arguments.subspan(2);
  const Command* command = unless_internal(find_command(words));
  if (command == nullptr) return call.reply.error("ERR Invalid command specified");
  const Command::Keys positions = shown_keys(*command);
  if (positions.first == 0 && positions.counted_at == 0)
    return call.reply.error("ERR The command has no key arguments");
  if (std::string error; resolve_command(words, error) == nullptr) {
    return call.reply.error(error == long_key_error() ? error
                                                      : "ERR Invalid number of arguments specified for command");
  }
  const Words keys = keys_of(*command, words);
  if (keys.empty() && command->group != "scripting")
    return call.reply.error("ERR Invalid arguments specified for command");
  const Words flags = key_flags_of(*command);
  call.reply.array(keys.size());
  for (const std::string_view key : keys) {
    if (with_flags) call.reply.array(2);
    call.reply.bulk(key);
    if (with_flags) write_set(call.reply, flags);
  }
}

constexpr auto rows = std::to_array<Command>({
    {"command", -1, Command::container, no_keys, info, "Describe the commands"},
    {"command|count", 2, 0, no_keys, count, "Count the commands"},
    {"command|docs", -2, 0, no_keys, docs, "Summarise commands"},
    {"command|getkeys", -4, 0, no_keys, get_keys<false>, "Pick out the keys of a call"},
    {"command|getkeysandflags", -4, 0, no_keys, get_keys<true>, "Pick out the keys of a call, with their use"},
    {"command|help", 2, 0, no_keys, help, help_summary},
    {"command|info", -2, 0, no_keys, info, "Give commands' arity, flags and keys"},
    {"command|list", -2, 0, no_keys, list, "Name the commands"},
});

}  // namespace

Family table_commands() { return {"server", rows}; }

}  // namespace sherd::sidecar
