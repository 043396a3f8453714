// Reads and durable writes through io_uring. A write carries RWF_DSYNC, so it needs no separate sync.
#pragma once

#include "controlplane/disk/io_queue.hpp"

namespace sherd {

/// Throws Error if the kernel lacks io_uring or forbids it. The queue only reads and writes.
std::unique_ptr<IoQueue> make_uring_queue();

}  // namespace sherd
