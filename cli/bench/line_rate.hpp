// `sherd bench line-rate` is a program of its own, so that `sherd` need not link DPDK.
#pragma once

#include <cstddef>

namespace sherd::cli::bench {

/// Becomes sherd-line-rate, with the last `count` of this process's arguments exactly as they were given. Returns only
/// if more than the command's name stands before those, and throws an Error if the program cannot be run.
void become_line_rate(size_t count);

}  // namespace sherd::cli::bench
