// Gives a state as the commands that would make it again, in Redis or in another cluster: every database's keys with
// their expiry, the scripts, and the streams, which only Sherd takes.
#pragma once

#include "sidecar/commands/arguments.hpp"
#include "sidecar/state/state.hpp"

namespace sherd::sidecar {

void spell_out(const State& state, const std::function<Bytes(const ExtentPlace&)>& read_extent,
               const std::function<void(Arguments)>& emit);

}  // namespace sherd::sidecar
