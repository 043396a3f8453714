#include <fmt/core.h>
#include <sodium.h>

#include <array>
#include <optional>

#include "protocol/resp/integer.hpp"
#include "sidecar/commands/client_name.hpp"
#include "sidecar/commands/families.hpp"

namespace sherd::sidecar {
namespace {

/// Compares digests, so that the time taken shows neither how much matched nor whether the lengths do.
bool same_secret(std::string_view first, std::string_view second) {
  const auto digest_of = [](std::string_view text) {
    std::array<uint8_t, crypto_hash_sha256_BYTES> digest{};
    crypto_hash_sha256(digest.data(), bytes_of(text).data(), text.size());
    return digest;
  };
  return sodium_memcmp(digest_of(first).data(), digest_of(second).data(), crypto_hash_sha256_BYTES) == 0;
}

/// Replies only if it fails.
bool log_in(LocalCall& call, std::string_view user, std::string_view password) {
  const User* named = call.settings.users.find(user);
  const auto matches = [&](const PasswordHash& hash) { return hash.matches(password); };
  const bool valid = named != nullptr ? std::ranges::any_of(named->passwords, matches)
                                      : user == default_user &&
                                            (!call.settings.password || same_secret(password, *call.settings.password));
  if (!valid) {
    call.reply.error("WRONGPASS invalid username-password pair or user is disabled.");
    return false;
  }
  call.client.authenticated = true;
  call.client.become(named);
  return true;
}

void greet(LocalCall& call) {
  resp::ReplyWriter& reply = call.reply;
  reply.map(7);
  reply.bulk("server");
  reply.bulk("redis");
  reply.bulk("version");
  reply.bulk(redis_version);
  reply.bulk("proto");
  reply.integer(static_cast<int64_t>(call.client.version));
  reply.bulk("id");
  reply.count(call.client.id);
  reply.bulk("mode");
  reply.bulk("standalone");
  // Every trusted node takes writes, which is what clients mean by it.
  reply.bulk("role");
  reply.bulk("master");
  reply.bulk("modules");
  reply.array(0);
}

void auth(LocalCall& call) {
  if (call.arguments.size() > 3) return call.reply.error(syntax_error);
  const bool names_user = call.arguments.size() == 3;
  if (!names_user && !call.settings.needs_password()) {
    return call.reply.error(
        "ERR AUTH <password> called without any password configured for the default user. "
        "Are you sure your configuration is correct?");
  }
  if (log_in(call, names_user ? call.arguments[1] : default_user, call.arguments.back())) call.reply.ok();
}

void hello(LocalCall& call) {
  resp::Version version = call.client.version;
  if (call.arguments.size() > 1) {
    const std::optional<int64_t> number = resp::parse_integer(call.arguments[1]);
    if (!number) return call.reply.error("ERR Protocol version is not an integer or out of range");
    if (*number != 2 && *number != 3) return call.reply.error("NOPROTO unsupported protocol version");
    version = static_cast<resp::Version>(*number);
  }
  Arguments credentials;
  std::optional<std::string_view> name;
  for (Arguments rest = call.arguments.subspan(std::min<size_t>(2, call.arguments.size())); !rest.empty();) {
    if (is_word(rest[0], "auth") && rest.size() >= 3) {
      credentials = rest.subspan(1, 2);
      rest = rest.subspan(3);
    } else if (is_word(rest[0], "setname") && rest.size() >= 2) {
      name = rest[1];
      rest = rest.subspan(2);
    } else {
      return call.reply.error(fmt::format("ERR Syntax error in HELLO option '{}'", excerpt(rest[0])));
    }
  }
  if (!credentials.empty() && !log_in(call, credentials[0], credentials[1])) return;
  if (!call.client.authenticated) {
    return call.reply.error(
        "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO AUTH <user> <pass> "
        "option can be used to authenticate the client and select the RESP protocol version at the same time");
  }
  if (name && !rename_client(call, *name)) return;
  call.client.version = version;
  call.reply.set_version(version);
  greet(call);
}

template <typename Call>
void echo(Call& call) {
  call.reply.bulk(call.arguments[1]);
}

template <typename Call>
void ping(Call& call) {
  if (call.arguments.size() > 2) return call.reply.error(arity_error("ping"));
  if (call.arguments.size() == 2) return echo(call);
  call.reply.status("PONG");
}

void quit(LocalCall& call) {
  call.client.quitting = true;
  call.reply.ok();
}

void choose_database(std::string_view argument, resp::ReplyWriter& reply, DatabaseId& chosen) {
  const std::optional<int64_t> database = resp::parse_integer(argument);
  if (!database) return reply.error(integer_error);
  if (*database < INT32_MIN || *database > INT32_MAX) {
    return reply.error("ERR value is out of range, value must between -2147483648 and 2147483647");
  }
  if (static_cast<size_t>(*database) >= limits::databases) return reply.error(database_error);
  chosen = static_cast<DatabaseId>(*database);
  reply.ok();
}

void select_here(LocalCall& call) { choose_database(call.arguments[1], call.reply, call.client.database); }

void select_within(KeyspaceCall& call) { choose_database(call.arguments[1], call.reply, call.keys.database); }

using enum Command::Flag;

constexpr auto rows = std::to_array<Command>({
    {"auth", -2, no_auth | fast | no_script | no_multi, no_keys, auth, "Give the password"},
    {"echo", 2, fast, no_keys, {echo<KeyspaceCall>, echo<LocalCall>}, "Repeat the argument"},
    {"hello", -1, no_auth | fast | no_script | no_multi, no_keys, hello, "Choose the protocol version"},
    {"ping", -1, fast, no_keys, {ping<KeyspaceCall>, ping<LocalCall>}, "Check that this node is alive"},
    {"quit", -1, no_auth | fast | no_script, no_keys, quit, "End this connection"},
    {"reset", 1, no_auth | fast | no_script | dialogue, no_keys, {}, "Make this connection as good as new"},
    {"select", 2, fast, no_keys, {select_within, select_here}, "Choose a database"},
});

}  // namespace

Family connection_commands() { return {"connection", rows}; }

}  // namespace sherd::sidecar
