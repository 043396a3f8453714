// Streams over the kernel's TCP. Each belongs to the thread of the loop that it is given, and must not outlive it.
#pragma once

#include <filesystem>
#include <memory>

#include "base/event_loop.hpp"
#include "link/stream.hpp"

namespace sherd {

/// Throws an Error that names the address if it cannot be had. While the process is out of descriptors, callers wait
/// in the kernel's queue, and the listener wakes its loop a few times a second to try again.
std::unique_ptr<Listener> listen_tcp(const Address& address, EventLoop& loop);

/// The same on a Unix socket, for its owner and group. It replaces a socket that nobody listens on, and no other file.
std::unique_ptr<Listener> listen_unix(const std::filesystem::path& path, EventLoop& loop);

/// Never null: a connection that cannot be made shows as failure() after a read or a write.
std::unique_ptr<Stream> connect_tcp(const Address& to, EventLoop& loop);

}  // namespace sherd
