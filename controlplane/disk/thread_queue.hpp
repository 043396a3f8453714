// Disk operations as plain system calls on threads of their own. It creates, renames and deletes files, which takes
// calls that may block, and it stands in for io_uring where that is not to be had.
#pragma once

#include "controlplane/disk/io_queue.hpp"

namespace sherd {

std::unique_ptr<IoQueue> make_thread_queue(size_t threads);

}  // namespace sherd
