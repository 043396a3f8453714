// What clients say to get connected, and to find out what they are connected to.
#include <fmt/core.h>
#include <sodium/crypto_hash_sha256.h>
#include <sodium/utils.h>

#include <algorithm>

#include "client/dealer/errors.hpp"
#include "client/dealer/local_call.hpp"
#include "client/dealer/vocabulary.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::dealer {
namespace {

constexpr const char* redis_version = "7.0.15";

/// By their digests, so that the time taken says nothing of either.
bool equal_in_secret(std::string_view given, std::string_view wanted) {
  std::array<std::array<uint8_t, crypto_hash_sha256_BYTES>, 2> digests{};
  crypto_hash_sha256(digests[0].data(), bytes_of(given).data(), given.size());
  crypto_hash_sha256(digests[1].data(), bytes_of(wanted).data(), wanted.size());
  return sodium_memcmp(digests[0].data(), digests[1].data(), crypto_hash_sha256_BYTES) == 0;
}

/// This and the next reply only if they fail.
bool log_in(LocalCall& call, std::string_view user, std::string_view password) {
  if (user == "default" && (!call.settings.password || equal_in_secret(password, *call.settings.password))) {
    return call.caller.authenticated = true;
  }
  call.reply.error("WRONGPASS invalid username-password pair or user is disabled.");
  return false;
}

bool take_name(LocalCall& call, std::string_view name) {
  if (name.size() > limits::key_bytes) {
    call.reply.error(fmt::format("ERR the name is over the limit of {} bytes", limits::key_bytes));
    return false;
  }
  if (std::ranges::any_of(name, [](char letter) { return letter < '!' || letter > '~'; })) {
    call.reply.error("ERR Client names cannot contain spaces, newlines or special characters.");
    return false;
  }
  call.caller.name = name;
  return true;
}

void refuse_subcommand(LocalCall& call, std::string_view command) {
  call.reply.error(fmt::format("ERR unknown subcommand '{}': the dealer does not offer it for {}",
                               excerpt(call.arguments[1]), command));
}

void auth(LocalCall& call) {
  if (call.arguments.size() > 3) return call.reply.error(errors::syntax);
  if (call.arguments.size() == 2 && !call.settings.password) {
    return call.reply.error(
        "ERR AUTH <password> called without any password configured for the default user. "
        "Are you sure your configuration is correct?");
  }
  if (log_in(call, call.arguments.size() == 3 ? call.arguments[1] : "default", call.arguments.back())) call.reply.ok();
}

void introduce(LocalCall& call) {
  resp::ReplyWriter& reply = call.reply;
  reply.set_version(call.caller.version);
  reply.map(7);
  for (const std::string_view word : {"server", "redis", "version", redis_version, "proto"}) reply.bulk(word);
  reply.integer(static_cast<int64_t>(call.caller.version));
  reply.bulk("id");
  reply.count(call.caller.id);
  for (const std::string_view word : {"mode", "standalone", "role", "master", "modules"}) reply.bulk(word);
  reply.array(0);
}

void hello(LocalCall& call) {
  const Arguments arguments = call.arguments;
  const auto version =
      arguments.size() > 1 ? resp::parse_integer(arguments[1]) : static_cast<int64_t>(call.caller.version);
  if (!version) return call.reply.error("ERR Protocol version is not an integer or out of range");
  if (*version != 2 && *version != 3) return call.reply.error("NOPROTO unsupported protocol version");
  Arguments credentials;
  Arguments name;
  for (size_t index = 2; index < arguments.size();) {
    const bool logs_in = is_word(arguments[index], "auth");
    const size_t values = logs_in ? 2 : 1;
    if ((!logs_in && !is_word(arguments[index], "setname")) || index + values >= arguments.size()) {
      return call.reply.error(fmt::format("ERR Syntax error in HELLO option '{}'", excerpt(arguments[index])));
    }
    (logs_in ? credentials : name) = arguments.subspan(index + 1, values);
    index += 1 + values;
  }
  if (!credentials.empty() && !log_in(call, credentials[0], credentials[1])) return;
  if (!call.caller.authenticated) {
    return call.reply.error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> "
        "option can be used to authenticate the client and select the RESP protocol version at the same time");
  }
  if (!name.empty() && !take_name(call, name[0])) return;
  call.caller.version = static_cast<resp::Version>(*version);
  introduce(call);
}

void echo(LocalCall& call) { call.reply.bulk(call.arguments[1]); }

void ping(LocalCall& call) {
  if (call.arguments.size() > 2) return call.reply.error(arity_error("ping"));
  call.arguments.size() == 2 ? echo(call) : call.reply.status("PONG");
}

void select(LocalCall& call) {
  const std::optional<int64_t> database = resp::parse_integer(call.arguments[1]);
  if (!database) return call.reply.error(errors::not_an_integer);
  *database == 0 ? call.reply.ok() : call.reply.error("ERR DB index is out of range");
}

void client(LocalCall& call) {
  const auto is = [&](std::string_view word) { return is_word(call.arguments[1], word); };
  const size_t count = call.arguments.size();
  if (is("setname")) {
    if (count != 3) return call.reply.error(arity_error("client|setname"));
    if (take_name(call, call.arguments[2])) call.reply.ok();
  } else if (is("getname")) {
    if (count != 2) return call.reply.error(arity_error("client|getname"));
    call.caller.name.empty() ? call.reply.null() : call.reply.bulk(call.caller.name);
  } else if (is("setinfo")) {
    count == 4 ? call.reply.ok() : call.reply.error(arity_error("client|setinfo"));
  } else {
    refuse_subcommand(call, "CLIENT");
  }
}

void describe(const Entry* entry, resp::ReplyWriter& reply) {
  if (entry == nullptr) return reply.null();
  reply.array(10);
  reply.bulk(entry->name);
  reply.integer(entry->arity);
  const bool flagged = entry->has(Entry::writes) || entry->has(Entry::reads);
  reply.set(flagged ? 1 : 0);
  if (flagged) reply.status(entry->has(Entry::writes) ? "write" : "readonly");
  for (const int position : {entry->keys.first, entry->keys.last, entry->keys.step}) reply.integer(position);
  // Categories, tips, key specifications and subcommands.
  for (int list = 0; list < 4; ++list) reply.set(0);
}

void command(LocalCall& call) {
  const Arguments rest = call.arguments.subspan(1);
  const std::vector<const Entry*> offered = offered_commands(call.settings);
  if (rest.empty() || (rest.size() == 1 && is_word(rest[0], "info"))) {
    call.reply.array(offered.size());
    for (const Entry* entry : offered) describe(entry, call.reply);
  } else if (is_word(rest[0], "info")) {
    if (rest.size() - 1 > limits::described_commands) {
      return call.reply.error(fmt::format("ERR that is over the limit of {} names", limits::described_commands));
    }
    call.reply.array(rest.size() - 1);
    for (const std::string_view name : rest.subspan(1)) {
      const Entry* entry = find_command(name);
      describe(entry != nullptr && entry->is_offered(call.settings) ? entry : nullptr, call.reply);
    }
  } else if (is_word(rest[0], "count")) {
    call.reply.count(offered.size());
  } else if (is_word(rest[0], "docs")) {
    call.reply.map(0);
  } else {
    refuse_subcommand(call, "COMMAND");
  }
}

void config(LocalCall& call) {
  if (!is_word(call.arguments[1], "get")) return refuse_subcommand(call, "CONFIG");
  if (call.arguments.size() < 3) return call.reply.error(arity_error("config|get"));
  std::vector<std::pair<std::string_view, std::string_view>> settings{{"appendfsync", "always"},
                                                                      {"appendonly", "yes"},
                                                                      {"databases", "1"},
                                                                      {"maxmemory-policy", "noeviction"},
                                                                      {"save", ""}};
  std::erase_if(settings, [&](const auto& setting) {
    const auto names_it = [&](std::string_view name) { return name == "*" || is_word(name, setting.first); };
    return std::ranges::none_of(call.arguments.subspan(2), names_it);
  });
  call.reply.map(settings.size());
  for (const auto& [name, value] : settings) {
    call.reply.bulk(name);
    call.reply.bulk(value);
  }
}

void info(LocalCall& call) {
  call.reply.verbatim(
      fmt::format("# Server\r\nredis_version:{}\r\nsherd_version:{}\r\nredis_mode:standalone\r\n\r\n"
                  "# Persistence\r\nloading:0\r\n\r\n# Replication\r\nrole:master\r\n\r\n"
                  "# Dealer\r\ntenant:{}\r\nveil:{:d}\r\n{}",
                  redis_version, SHERD_VERSION, call.settings.tenant, call.settings.veil, call.describe()));
}

using enum Entry::Flag;
using Role = Entry::Role;

constexpr auto entries = std::to_array<Entry>({
    {.name = "multi", .arity = 1, .role = Role::multi},
    {.name = "exec", .arity = 1, .role = Role::exec},
    {.name = "discard", .arity = 1, .role = Role::discard},
    {.name = "unwatch", .arity = 1, .role = Role::unwatch},
    {.name = "quit", .arity = -1, .flags = before_password, .role = Role::quit},
    {.name = "ping", .arity = -1, .local = ping},
    {.name = "echo", .arity = 2, .local = echo},
    {.name = "auth", .arity = -2, .flags = before_password | not_in_multi, .local = auth},
    {.name = "hello", .arity = -1, .flags = before_password | not_in_multi, .local = hello},
    {.name = "select", .arity = 2, .local = select},
    {.name = "client", .arity = -2, .flags = not_in_multi, .local = client},
    {.name = "command", .arity = -1, .local = command},
    {.name = "config", .arity = -2, .local = config},
    {.name = "info", .arity = -1, .local = info},
});

}  // namespace

std::span<const Entry> connection_commands() { return entries; }

}  // namespace sherd::dealer
