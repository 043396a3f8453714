// CLIENT. It knows only this node's connections, and for a restricted user only those of that user.
#include <fmt/core.h>

#include <set>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/client_name.hpp"
#include "sidecar/commands/families.hpp"
#include "sidecar/commands/help.hpp"

namespace sherd::sidecar {
namespace {

/// Of a name in CLIENT LIST, and of what CLIENT SETINFO keeps.
constexpr size_t label_bytes = 256;

bool is_plain(std::string_view text) {
  return std::ranges::all_of(text, [](char letter) { return letter >= '!' && letter <= '~'; });
}

std::optional<ClientReport> find_visible(const LocalCall& call, const Clientele& clients, uint64_t id) {
  std::optional<ClientReport> report = clients.describe(id);
  if (!report || !call.client.rights.restricted()) return report;
  return report->client.user && report->client.user->id == call.client.user->id ? report : std::nullopt;
}

/// What a client must be like to be listed or killed.
struct Filter {
  enum class Kind : uint8_t { any, normal, subscriber, replication };

  std::set<uint64_t> ids;
  Kind kind = Kind::any;
  std::optional<std::string_view> address;
  std::optional<std::string_view> user;
  bool skips_caller = false;

  bool admits(const ClientReport& report) const {
    return (kind == Kind::any || kind == (report.subscribed() ? Kind::subscriber : Kind::normal)) &&
           (!address || address == report.address) && (!user || user == report.client.user_name());
  }

  /// Returns the error to reply with, or empty.
  std::string choose_kind(std::string_view name) {
    const bool replicates = is_word(name, "master") || is_word(name, "replica") || is_word(name, "slave");
    if (!replicates && !is_word(name, "normal") && !is_word(name, "pubsub")) {
      return fmt::format("ERR Unknown client type '{}'", excerpt(name));
    }
    kind = replicates ? Kind::replication : is_word(name, "normal") ? Kind::normal : Kind::subscriber;
    return {};
  }
};

std::vector<ClientReport> select_clients(const LocalCall& call, const Filter& filter) {
  const Clientele& clients = call.report().clients;
  std::vector<uint64_t> ids =
      filter.ids.empty() ? clients.client_ids() : std::vector(filter.ids.begin(), filter.ids.end());
  std::ranges::sort(ids);
  std::vector<ClientReport> selected;
  for (const uint64_t id : ids) {
    std::optional<ClientReport> report = find_visible(call, clients, id);
    if (!report || !filter.admits(*report) || (filter.skips_caller && id == call.client.id)) continue;
    selected.push_back(std::move(*report));
  }
  return selected;
}

std::string line_about(const ClientReport& report) {
  const Client& client = report.client;
  std::string flags;
  if (report.subscribed()) flags += 'P';
  if (report.queued) flags += 'x';
  if (report.blocked) flags += 'b';
  if (client.no_evict) flags += 'e';
  // Clients' parsers insist on the figures for buffers of kinds that Sherd does not have.
  return fmt::format(
      "id={} addr={} name={} age={} idle={} flags={} db={} sub={} psub={} ssub={} multi={} qbuf={} qbuf-free=0 "
      "argv-mem=0 obl=0 oll=0 omem={} tot-mem={} cmd={} user={} redir=-1 resp={} lib-name={} lib-ver={}\n",
      client.id, report.address, excerpt(client.name, label_bytes), report.age / 1s, report.idle / 1s,
      flags.empty() ? "N" : flags, client.database, report.subscriptions[0], report.subscriptions[1],
      report.subscriptions[2], report.queued ? static_cast<int64_t>(*report.queued) : -1, report.input_bytes,
      report.output_bytes, report.memory_bytes, report.last_command.empty() ? "NULL" : report.last_command,
      client.user_name(), static_cast<int>(client.version), client.library_name, client.library_version);
}

void reply_with_lines(LocalCall& call, const Filter& filter) {
  std::string text;
  for (const ClientReport& report : select_clients(call, filter)) text += line_about(report);
  call.reply.verbatim(text);
}

void info(LocalCall& call) { reply_with_lines(call, {.ids = {call.client.id}}); }

void list(LocalCall& call) {
  const Arguments options = call.arguments.subspan(2);
  Filter filter;
  if (options.size() == 2 && is_word(options[0], "type")) {
    if (const std::string error = filter.choose_kind(options[1]); !error.empty()) return call.reply.error(error);
  } else if (options.size() >= 2 && is_word(options[0], "id")) {
    for (const std::string_view word : options.subspan(1)) {
      const std::optional<int64_t> id = resp::parse_integer(word);
      if (!id) return call.reply.error("ERR Invalid client ID");
      filter.ids.insert(static_cast<uint64_t>(*id));
    }
  } else if (!options.empty()) {
    return call.reply.error(syntax_error);
  }
  reply_with_lines(call, filter);
}

/// Returns the error to reply with, or empty.
std::string narrow(const LocalCall& call, Filter& filter, std::string_view option, std::string_view value) {
  if (is_word(option, "type")) return filter.choose_kind(value);
  if (is_word(option, "laddr")) return "ERR CLIENT KILL LADDR is not supported";
  if (is_word(option, "id")) {
    const int64_t id = resp::parse_integer(value).value_or(0);
    if (id < 1) return "ERR client-id should be greater than 0";
    filter.ids = {static_cast<uint64_t>(id)};
  } else if (is_word(option, "addr")) {
    filter.address = value;
  } else if (is_word(option, "user")) {
    // A restricted user does not learn which others exist.
    if (value != default_user && !call.client.rights.restricted() && call.settings.users.find(value) == nullptr) {
      return fmt::format("ERR No such user '{}'", excerpt(value));
    }
    filter.user = value;
  } else if (is_word(option, "skipme") && (is_word(value, "yes") || is_word(value, "no"))) {
    filter.skips_caller = is_word(value, "yes");
  } else {
    return std::string(syntax_error);
  }
  return {};
}

size_t dismiss_all(LocalCall& call, const Filter& filter) {
  const std::vector<ClientReport> victims = select_clients(call, filter);
  Clientele& clients = call.report().clients;
  for (const ClientReport& victim : victims) {
    if (victim.client.id == call.client.id) {
      call.client.quitting = true;
    } else {
      clients.dismiss(victim.client.id);
    }
  }
  return victims.size();
}

void kill(LocalCall& call) {
  Arguments options = call.arguments.subspan(2);
  if (options.size() == 1) {
    return dismiss_all(call, {.address = options[0]}) != 0 ? call.reply.ok() : call.reply.error("ERR No such client");
  }
  Filter filter{.skips_caller = true};
  for (; options.size() >= 2; options = options.subspan(2)) {
    if (const std::string error = narrow(call, filter, options[0], options[1]); !error.empty()) {
      return call.reply.error(error);
    }
  }
  options.empty() ? call.reply.count(dismiss_all(call, filter)) : call.reply.error(syntax_error);
}

void unblock(LocalCall& call) {
  if (call.arguments.size() > 4) return call.reply.error(syntax_error);
  const std::string_view reason = call.arguments.size() == 4 ? call.arguments[3] : "timeout";
  if (!is_word(reason, "timeout") && !is_word(reason, "error")) {
    return call.reply.error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR");
  }
  const std::optional<int64_t> number = resp::parse_integer(call.arguments[2]);
  if (!number) return call.reply.error(integer_error);
  const auto id = static_cast<uint64_t>(*number);
  const std::string_view error = is_word(reason, "error") ? "UNBLOCKED client unblocked via CLIENT UNBLOCK" : "";
  Clientele& clients = call.report().clients;
  call.reply.integer(id != call.client.id && find_visible(call, clients, id) && clients.unblock(id, error) ? 1 : 0);
}

void give_id(LocalCall& call) { call.reply.count(call.client.id); }

void get_name(LocalCall& call) { call.client.name.empty() ? call.reply.null() : call.reply.bulk(call.client.name); }

void set_name(LocalCall& call) {
  if (rename_client(call, call.arguments[2])) call.reply.ok();
}

void set_info(LocalCall& call) {
  const std::string_view attribute = call.arguments[2];
  const std::string_view value = call.arguments[3];
  if (!is_word(attribute, "lib-name") && !is_word(attribute, "lib-ver")) {
    return call.reply.error(fmt::format("ERR Unrecognized option '{}'", excerpt(attribute)));
  }
  if (value.size() > label_bytes) {
    return call.reply.error(fmt::format("ERR {} is too long: the limit is {} bytes", attribute, label_bytes));
  }
  if (!is_plain(value)) {
    return call.reply.error(fmt::format("ERR {} cannot contain spaces, newlines or special characters.", attribute));
  }
  (is_word(attribute, "lib-name") ? call.client.library_name : call.client.library_version) = value;
  call.reply.ok();
}

void no_evict(LocalCall& call) {
  const bool on = is_word(call.arguments[2], "on");
  if (!on && !is_word(call.arguments[2], "off")) return call.reply.error(syntax_error);
  if (on && call.client.rights.restricted()) {
    return call.reply.error("NOPERM this user has no permissions to run the 'client|no-evict' command");
  }
  call.client.no_evict = on;
  call.reply.ok();
}

void reply_mode(LocalCall& call) {
  const std::string_view mode = call.arguments[2];
  if (is_word(mode, "on")) return call.reply.ok();
  if (!is_word(mode, "off") && !is_word(mode, "skip")) return call.reply.error(syntax_error);
  call.reply.error("ERR replies cannot be turned off: only the reply tells that a write has been committed");
}

void refuse_caching(LocalCall& call) {
  call.reply.error("ERR client-side caching is not supported: turn it off in the client");
}

void tracking(LocalCall& call) { is_word(call.arguments[2], "off") ? call.reply.ok() : refuse_caching(call); }

void redirection(LocalCall& call) { call.reply.integer(-1); }

void tracking_info(LocalCall& call) {
  call.reply.map(3);
  call.reply.bulk("flags");
  call.reply.set(1);
  call.reply.bulk("off");
  call.reply.bulk("redirect");
  redirection(call);
  call.reply.bulk("prefixes");
  call.reply.array(0);
}

void pause(LocalCall& call) {
  call.reply.error("ERR CLIENT PAUSE is not supported: clients of the other trusted nodes would go on writing");
}

void unpause(LocalCall& call) { call.reply.ok(); }

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"client", -2, container, no_keys, {}, "Describe and manage this node's connections"},
    {"client|caching", 3, no_script, no_keys, refuse_caching, "Refused: there is no client-side caching"},
    {"client|getname", 2, no_script, no_keys, get_name, "Read this connection's name"},
    {"client|getredir", 2, no_script, no_keys, redirection, "Give -1: nothing is tracked"},
    {"client|help", 2, 0, no_keys, help, help_summary},
    {"client|id", 2, no_script, no_keys, give_id, "Read this connection's number"},
    {"client|info", 2, no_script, no_keys, info, "Describe this connection"},
    {"client|kill", -3, no_script | no_multi, no_keys, kill, "Close connections to this node"},
    {"client|list", -2, no_script, no_keys, list, "Describe the connections to this node"},
    {"client|no-evict", 3, no_script, no_keys, no_evict, "Keep this connection open even if it stalls"},
    {"client|pause", -3, no_script, no_keys, pause, "Refused: clients cannot be paused"},
    {"client|reply", 3, no_script, no_keys, reply_mode, "Accept ON: replies cannot be turned off"},
    {"client|setinfo", 4, no_script, no_keys, set_info, "Announce the client library"},
    {"client|setname", 3, no_script, no_keys, set_name, "Name this connection"},
    {"client|tracking", -3, no_script, no_keys, tracking, "Accept OFF: there is no client-side caching"},
    {"client|trackinginfo", 2, no_script, no_keys, tracking_info, "Say that nothing is tracked"},
    {"client|unblock", -3, no_script, no_keys, unblock, "End another connection's blocked command"},
    {"client|unpause", 2, no_script, no_keys, unpause, "Do nothing: no client is ever paused"},
});

}  // namespace

bool rename_client(LocalCall& call, std::string_view name) {
  if (name.size() > limits::key_bytes) {
    call.reply.error(fmt::format("ERR client name is too long: the limit is {} bytes", limits::key_bytes));
    return false;
  }
  if (!is_plain(name)) {
    call.reply.error("ERR Client names cannot contain spaces, newlines or special characters.");
    return false;
  }
  call.client.name = name;
  return true;
}

Family client_commands() { return {"connection", rows}; }

}  // namespace sherd::sidecar
