// What a process that runs a dataplane sets up before it starts.
#pragma once

#include <string_view>

#include "base/descriptor.hpp"

namespace sherd {

/// Readable after SIGTERM or SIGINT. Call it before any thread starts, so that all of them inherit the mask.
Descriptor catch_stop_signals();
/// The same for SIGHUP.
Descriptor catch_reload_signal();

/// Tells systemd of a state such as "READY=1", if it has asked to be told.
void notify_supervisor(std::string_view state);

/// Entry-sized buffers come and go with every batch. In the C library's allocator each would be mapped, faulted in and
/// unmapped.
void keep_batch_memory();

/// A core dump would put plaintext on a disk. A limit on its size alone does not hold for a crash handler on a pipe.
void forbid_core_dumps();

}  // namespace sherd
