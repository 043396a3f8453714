// The parts of the log that share its block device. An operation's tag says whose it is.
#pragma once

#include <cstdint>

namespace sherd::disk_user {

enum Tag : uint32_t { appender, root, segment_supply, page_reader, compactor, scrubber };

}  // namespace sherd::disk_user
