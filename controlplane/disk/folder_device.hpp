// A real folder as a block device: io_uring with O_DIRECT and RWF_DSYNC, or whatever of those the machine allows.
// Every way is equally durable. The folder is locked for as long as the device lives.
#pragma once

#include <filesystem>
#include <memory>

#include "base/event_loop.hpp"
#include "controlplane/log/block_device.hpp"

namespace sherd {

/// What to try. Whatever the machine refuses is done without, and the log says so.
struct DiskAccess {
  /// Otherwise plain system calls, on a few threads.
  bool io_uring = true;
  /// Otherwise through the kernel's page cache.
  bool direct = true;
  /// Changes nothing, so it works on read-only media. Readers may share a folder, but not with a running node.
  bool read_only = false;
};

/// The folder must exist. Throws Error if it cannot be opened, or another process has it.
/// Completions wake `loop`, which must outlive the device. Open and destroy the device while the loop is not running;
/// in between, any one thread may use it.
std::unique_ptr<BlockDevice> open_folder(const std::filesystem::path& path, EventLoop& loop, DiskAccess access = {});

}  // namespace sherd
