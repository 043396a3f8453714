// What a process that runs a dataplane sets up before it starts.
#pragma once

#include "base/descriptor.hpp"

namespace sherd {

/// Readable after SIGTERM or SIGINT. Call it before any thread starts, so that all of them inherit the mask.
Descriptor catch_stop_signals();

/// Entry-sized buffers come and go with every batch. In the C library's allocator each would be mapped, faulted in and
/// unmapped.
void keep_batch_memory();

}  // namespace sherd
