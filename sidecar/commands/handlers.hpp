// The handlers that the table names, by family. Each family has a source file of its own.
#pragma once

#include "sidecar/commands/call.hpp"

namespace sherd::sidecar {

namespace string_commands {
void decr(KeyspaceCall& call);
void decrby(KeyspaceCall& call);
void get(KeyspaceCall& call);
void incr(KeyspaceCall& call);
void incrby(KeyspaceCall& call);
void mget(KeyspaceCall& call);
void mset(KeyspaceCall& call);
void set(KeyspaceCall& call);
void strlen(KeyspaceCall& call);
}  // namespace string_commands

namespace key_commands {
void dbsize(KeyspaceCall& call);
void del(KeyspaceCall& call);
void exists(KeyspaceCall& call);
}  // namespace key_commands

namespace connection_commands {
void auth(LocalCall& call);
void client_getname(LocalCall& call);
void client_id(LocalCall& call);
void client_setinfo(LocalCall& call);
void client_setname(LocalCall& call);
void echo(LocalCall& call);
void hello(LocalCall& call);
void ping(LocalCall& call);
void quit(LocalCall& call);
void select(LocalCall& call);
}  // namespace connection_commands

namespace server_commands {
void command_count(LocalCall& call);
void command_docs(LocalCall& call);
void command_info(LocalCall& call);
void config_get(LocalCall& call);
void info(LocalCall& call);
}  // namespace server_commands

/// The Redis release whose replies these follow. Clients choose their features by it.
inline constexpr std::string_view redis_version = "7.0.15";

}  // namespace sherd::sidecar
