// What tools ask about a server. A field that Sherd has no true value for is left out.
#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/help.hpp"

namespace sherd::sidecar {
namespace {

void config_get(LocalCall& call) {
  const std::string script_milliseconds = std::to_string(call.settings.script_time / 1ms);
  std::vector<std::pair<std::string_view, std::string>> settings{
      {"appendfsync", "always"},
      {"appendonly", "yes"},
      {"busy-reply-threshold", script_milliseconds},
      {"client-query-buffer-limit", std::to_string(limits::command_bytes)},
      {"cluster-enabled", "no"},
      {"databases", std::to_string(limits::databases)},
      {"lua-time-limit", script_milliseconds},
      {"maxclients", std::to_string(call.settings.max_connections)},
      {"maxmemory", std::to_string(call.settings.max_memory)},
      {"maxmemory-clients", std::to_string(call.settings.client_memory)},
      {"maxmemory-policy", "noeviction"},
      {"notify-keyspace-events", ""},
      {"proto-max-bulk-len", std::to_string(limits::value_bytes)},
      {"save", ""},
      {"slowlog-log-slower-than", "-1"},
      {"timeout", "0"},
  };
  const Arguments patterns = call.arguments.subspan(2);
  std::erase_if(settings, [&](const auto& setting) {
    return std::ranges::none_of(patterns,
                                [&](std::string_view pattern) { return matches_name(pattern, setting.first); });
  });
  call.reply.map(settings.size());
  for (const auto& [name, value] : settings) {
    // A client looks for a name as it spelled it.
    const auto spelled = std::ranges::find_if(patterns, [&](std::string_view word) { return is_word(word, name); });
    call.reply.bulk(spelled != patterns.end() ? *spelled : name);
    call.reply.bulk(value);
  }
}

void config_change(LocalCall& call) {
  call.reply.error("ERR settings cannot be changed through CONFIG: edit each trusted node's node.toml, and restart it");
}

/// INFO's text.
class Sections {
 public:
  explicit Sections(Arguments wanted) : wanted_(wanted) {}

  /// False if it is not asked for.
  bool begin(std::string_view title) {
    const auto covers = [&](std::string_view name) {
      return std::ranges::equal(name, title, {}, lower_case, lower_case) || is_word(name, "all") ||
             is_word(name, "default") || is_word(name, "everything");
    };
    if (!wanted_.empty() && std::ranges::none_of(wanted_, covers)) return false;
    text_ += fmt::format("{}# {}\r\n", text_.empty() ? "" : "\r\n", title);
    return true;
  }

  template <typename Value>
  void add(std::string_view name, const Value& value) {
    text_ += fmt::format("{}:{}\r\n", name, value);
  }

  void add_size(std::string_view name, size_t bytes) {
    constexpr std::string_view units = "BKMGT";
    auto scaled = static_cast<double>(bytes);
    size_t unit = 0;
    for (; scaled >= KiB && unit + 1 < units.size(); ++unit) scaled /= KiB;
    add(name, bytes);
    add(fmt::format("{}_human", name), fmt::format("{:.{}f}{}", scaled, unit == 0 ? 0 : 2, units[unit]));
  }

  const std::string& text() const { return text_; }

 private:
  Arguments wanted_;
  std::string text_;
};

void add_process(Sections& info, const NodeReport& node) {
  info.add("redis_version", redis_version);
  info.add("redis_mode", "standalone");
  info.add("os", "Linux");
  info.add("arch_bits", 8 * sizeof(void*));
  info.add("process_id", getpid());
  info.add("uptime_in_seconds", node.uptime / 1s);
  info.add("uptime_in_days", node.uptime / 24h);
}

void add_traffic(Sections& info, const Traffic& traffic) {
  info.add("total_connections_received", traffic.accepted_connections);
  info.add("total_commands_processed", traffic.commands);
  info.add("total_net_input_bytes", traffic.input_bytes);
  info.add("total_net_output_bytes", traffic.output_bytes);
  info.add("rejected_connections", traffic.rejected_connections);
  info.add("evicted_keys", 0);
  info.add("evicted_clients", traffic.evicted_connections);
}

void add_processor_time(Sections& info) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  info.add("used_cpu_sys", fmt::format("{}.{:06}", usage.ru_stime.tv_sec, usage.ru_stime.tv_usec));
  info.add("used_cpu_user", fmt::format("{}.{:06}", usage.ru_utime.tv_sec, usage.ru_utime.tv_usec));
}

void add_databases(Sections& info, const Keyspace& keyspace) {
  for (DatabaseId number = 0; number < limits::databases; ++number) {
    const Database& keys = keyspace[number];
    if (keys.size() == 0) continue;
    // Parsers need the average, and take 0 for unknown.
    info.add(fmt::format("db{}", number), fmt::format("keys={},expires={},avg_ttl=0", keys.size(), keys.expiring()));
  }
}

void report(LocalCall& call) {
  const NodeReport node = call.report();
  const bool sees_all = call.client.rights.prefixes.empty();
  Sections info(call.arguments.subspan(1));
  if (info.begin("Server")) add_process(info, node);
  if (info.begin("Clients")) {
    info.add("connected_clients", node.connections);
    info.add("maxclients", call.settings.max_connections);
    info.add("blocked_clients", node.clients.blocked_clients());
    info.add("tracking_clients", 0);
  }
  if (info.begin("Memory")) {
    info.add_size("used_memory", sees_all ? node.keyspace.capped_bytes() : 0);
    info.add_size("used_memory_scripts", sees_all ? node.keyspace[records::scripts].memory_bytes() : 0);
    info.add("number_of_cached_scripts", sees_all ? node.keyspace[records::scripts].size() : 0);
    info.add_size("maxmemory", call.settings.max_memory);
    info.add("maxmemory_policy", "noeviction");
  }
  if (info.begin("Persistence")) {
    info.add("loading", 0);
    info.add("rdb_bgsave_in_progress", 0);
    info.add("aof_enabled", 1);
    info.add("aof_rewrite_in_progress", 0);
  }
  if (info.begin("Stats")) add_traffic(info, node.clients.traffic());
  if (info.begin("Replication")) {
    info.add("role", "master");
    info.add("connected_slaves", 0);
  }
  if (info.begin("CPU")) add_processor_time(info);
  if (info.begin("Cluster")) info.add("cluster_enabled", 0);
  if (info.begin("Sherd")) {
    info.add("sherd_version", SHERD_VERSION);
    info.add("sherd_node", node.name);
    info.add("sherd_leader", node.leader);
    info.add("sherd_applied_slot", node.applied.value);
    info.add("sherd_dropped_messages", node.dropped_messages);
  }
  if (info.begin("Keyspace") && sees_all) add_databases(info, node.keyspace);
  call.reply.verbatim(info.text());
}

/// The figure is exact, so a number of samples is only checked.
void memory_usage(KeyspaceCall& call) {
  for (Arguments options = call.arguments.subspan(3); !options.empty(); options = options.subspan(2)) {
    if (options.size() < 2 || !is_word(options[0], "samples")) return call.reply.error(syntax_error);
    const std::optional<int64_t> samples = resp::parse_integer(options[1]);
    if (!samples || *samples < 0) return call.reply.error(samples ? syntax_error : integer_error);
  }
  const Item* item = call.keys.find(call.arguments[2]);
  item == nullptr ? call.reply.null() : call.reply.count(Database::cost_of(*item));
}

void who_am_i(LocalCall& call) { call.reply.bulk(call.client.user_name()); }

/// Every trusted node takes writes, and none has replicas in Redis's sense.
void role(LocalCall& call) {
  call.reply.array(3);
  call.reply.bulk("master");
  call.reply.integer(0);
  call.reply.array(0);
}

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"acl", -2, container, no_keys, {}, "Look at this connection's user; `sherd user` manages them"},
    {"acl|help", 2, 0, no_keys, help, help_summary},
    {"acl|whoami", 2, no_script, no_keys, who_am_i, "Name this connection's user"},
    {"config", -2, container, no_keys, {}, "Look at settings"},
    {"config|get", -3, no_script, no_keys, config_get, "Read settings"},
    {"config|help", 2, 0, no_keys, help, help_summary},
    {"config|rewrite", 2, no_script, no_keys, config_change, "Refused: settings are in node.toml"},
    {"config|set", -4, no_script, no_keys, config_change, "Refused: settings are in node.toml"},
    {"info", -1, 0, no_keys, report, "Report on this node"},
    {"memory", -2, container, no_keys, {}, "Look at the use of memory"},
    {"memory|help", 2, 0, no_keys, help, help_summary},
    {"memory|usage", -3, readonly, {2, 2, 1}, memory_usage, "Give what a key counts toward the memory cap"},
    {"role", 1, no_script | fast, no_keys, role, "Say that this node takes writes"},
});

}  // namespace

Family server_commands() { return {"server", rows}; }

}  // namespace sherd::sidecar
