// The name that a client gives its connection, by HELLO or by CLIENT SETNAME.
#pragma once

#include "sidecar/commands/local_call.hpp"

namespace sherd::sidecar {

/// Replies only if it fails.
bool rename_client(LocalCall& call, std::string_view name);

}  // namespace sherd::sidecar
