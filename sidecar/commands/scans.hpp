// The handlers that list keys or elements by a pattern. A scan meets all that is present throughout it, whichever nodes
// lead meanwhile, and its cursors are below 2^53. No key that has expired is shown.
#pragma once

#include "sidecar/commands/call.hpp"

namespace sherd::sidecar {

void list_keys(KeyspaceCall& call);
void scan_keys(KeyspaceCall& call);
void scan_elements(KeyspaceCall& call, Type type);

}  // namespace sherd::sidecar
