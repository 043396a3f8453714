#include <fmt/core.h>
#include <fnmatch.h>

#include <array>
#include <vector>

#include "sidecar/commands/families.hpp"
#include "sidecar/commands/help.hpp"

namespace sherd::sidecar {
namespace {

using Commands = std::vector<const Command*>;

Commands top_level_commands() {
  Commands commands;
  for (const Command& command : all_commands()) {
    if (!command.is_subcommand() && !command.has(Command::internal)) commands.push_back(&command);
  }
  return commands;
}

/// Those that follow the subcommand, with null for an unknown name; or all, if none is named.
Commands commands_asked_for(Arguments arguments) {
  if (arguments.size() <= 2) return top_level_commands();
  Commands commands;
  for (const std::string_view name : arguments.subspan(2)) commands.push_back(find_command(name));
  return commands;
}

/// Bounds the reply, which is hundreds of times longer than a name. Replies only if there are too many.
bool few_enough_names(LocalCall& call) {
  if (call.arguments.size() <= 2 + limits::described_commands) return true;
  call.reply.error(fmt::format("ERR too many command names: the limit is {}", limits::described_commands));
  return false;
}

void describe_flags(resp::ReplyWriter& reply, const Command& command) {
  constexpr auto names =
      std::to_array<std::pair<Command::Flag, std::string_view>>({{Command::write, "write"},
                                                                 {Command::readonly, "readonly"},
                                                                 {Command::deny_oom, "denyoom"},
                                                                 {Command::no_script, "noscript"},
                                                                 {Command::blocking, "blocking"},
                                                                 {Command::fast, "fast"},
                                                                 {Command::may_replicate, "may_replicate"},
                                                                 {Command::no_multi, "no_multi"},
                                                                 {Command::no_auth, "no_auth"}});
  reply.set(static_cast<size_t>(std::ranges::count_if(names, [&](auto name) { return command.has(name.first); })));
  for (const auto& [flag, name] : names) {
    if (command.has(flag)) reply.status(name);
  }
}

void describe(resp::ReplyWriter& reply, const Command* command) {
  if (command == nullptr) return reply.null();
  reply.array(10);
  reply.bulk(command->name);
  reply.integer(command->arity);
  describe_flags(reply, *command);
  reply.integer(command->keys.first);
  reply.integer(command->keys.last);
  reply.integer(command->keys.step);
  // Access-control categories, tips and key specifications, which serve ACLs and Redis Cluster.
  for (int empty = 0; empty < 3; ++empty) reply.set(0);
  const Commands subcommands = subcommands_of(*command);
  reply.array(subcommands.size());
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

bool matches_setting(std::string_view pattern, const char* name) {
  constexpr size_t longest_pattern = 256;
  if (pattern.size() > longest_pattern || pattern.find('\0') != std::string_view::npos) return false;
  return fnmatch(std::string(pattern).c_str(), name, FNM_CASEFOLD) == 0;
}

bool wants_section(Arguments names, std::string_view title) {
  return names.empty() || std::ranges::any_of(names, [&](std::string_view name) {
           return std::ranges::equal(name, title, {}, lower_case, lower_case) || is_word(name, "all") ||
                  is_word(name, "default") || is_word(name, "everything");
         });
}

void command_count(LocalCall& call) { call.reply.count(top_level_commands().size()); }

void command_info(LocalCall& call) {
  if (!few_enough_names(call)) return;
  const Commands commands = commands_asked_for(call.arguments);
  call.reply.array(commands.size());
  for (const Command* command : commands) describe(call.reply, command);
}

void command_docs(LocalCall& call) {
  if (!few_enough_names(call)) return;
  Commands commands = commands_asked_for(call.arguments);
  std::erase(commands, nullptr);
  document(call.reply, commands);
}

void config_get(LocalCall& call) {
  std::vector<std::pair<const char*, std::string>> settings{
      {"appendfsync", "always"},
      {"appendonly", "yes"},
      {"databases", std::to_string(limits::databases)},
      {"maxclients", std::to_string(call.settings.max_connections)},
      {"maxmemory", std::to_string(call.settings.max_memory)},
      {"maxmemory-policy", "noeviction"},
      {"proto-max-bulk-len", std::to_string(limits::value_bytes)},
      {"save", ""},
      {"timeout", "0"},
  };
  std::erase_if(settings, [&](const auto& setting) {
    return std::ranges::none_of(call.arguments.subspan(2),
                                [&](std::string_view pattern) { return matches_setting(pattern, setting.first); });
  });
  call.reply.map(settings.size());
  for (const auto& [name, value] : settings) {
    call.reply.bulk(name);
    call.reply.bulk(value);
  }
}

void info(LocalCall& call) {
  const NodeReport node = call.report();
  const bool sees_all = call.client.rights.prefixes.empty();
  std::string text;
  const auto section = [&](std::string_view title, const std::string& lines) {
    if (!wants_section(call.arguments.subspan(1), title)) return;
    text += fmt::format("{}# {}\r\n{}", text.empty() ? "" : "\r\n", title, lines);
  };
  section("Server", fmt::format("redis_version:{}\r\nredis_mode:standalone\r\narch_bits:64\r\nuptime_in_seconds:{}\r\n",
                                redis_version, node.uptime / 1s));
  section("Clients",
          fmt::format("connected_clients:{}\r\nmaxclients:{}\r\n", node.connections, call.settings.max_connections));
  section("Memory", fmt::format("used_memory:{}\r\nmaxmemory:{}\r\nmaxmemory_policy:noeviction\r\n",
                                sees_all ? node.keyspace.memory_bytes() : 0, call.settings.max_memory));
  section("Persistence", "loading:0\r\naof_enabled:1\r\n");
  section("Replication", "role:master\r\nconnected_slaves:0\r\n");
  section("Cluster", "cluster_enabled:0\r\n");
  section("Sherd", fmt::format("sherd_version:{}\r\nsherd_node:{}\r\nsherd_leader:{}\r\nsherd_applied_slot:{}\r\n"
                               "sherd_dropped_messages:{}\r\n",
                               SHERD_VERSION, node.name, node.leader, node.applied.value, node.dropped_messages));
  std::string databases;
  for (DatabaseId number = 0; sees_all && number < limits::databases; ++number) {
    const Database& keys = node.keyspace[number];
    if (keys.size() == 0) continue;
    databases += fmt::format("db{}:keys={},expires={},avg_ttl=0\r\n", number, keys.size(), keys.expiring());
  }
  section("Keyspace", databases);
  call.reply.verbatim(text);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"command", -1, container, no_keys, command_info, "Describe the commands"},
    {"command|count", 2, 0, no_keys, command_count, "Count the commands"},
    {"command|docs", -2, 0, no_keys, command_docs, "Summarise commands"},
    {"command|info", -2, 0, no_keys, command_info, "Give commands' arity, flags and keys"},
    {"config", -2, container, no_keys, {}, "Look at settings"},
    {"config|get", -3, no_script, no_keys, config_get, "Read settings"},
    {"info", -1, 0, no_keys, info, "Report on this node"},
});

}  // namespace

Family server_commands() { return {"server", rows}; }

}  // namespace sherd::sidecar
