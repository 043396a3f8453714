// Keyspace commands on their way to the leader. Each is a list of byte strings in base/codec.hpp's encoding, and
// they lie end to end, so any run of them is a slice.
#pragma once

#include <vector>

#include "base/bytes.hpp"
#include "sidecar/commands/arguments.hpp"

namespace sherd::sidecar {

void append_command(Buffer& list, Arguments arguments);
Bytes list_of(Arguments arguments);

/// Whether a list from another node is whole, not empty, and within the limits on commands.
bool is_command_list(ByteView list);

/// Walks a list that was made here, or has passed is_command_list().
class CommandCursor {
 public:
  explicit CommandCursor(ByteView list) : list_(list) {}

  bool done() const { return position_ == list_.size(); }
  size_t position() const { return position_; }
  /// Valid until the next call.
  Arguments next();
  /// Like next(), for callers that only need to know this much.
  bool next_is_write();
  /// Like next(), but gives only the word after the name, which is where most commands have their first key.
  std::string_view next_key();

 private:
  uint32_t next_count();
  std::string_view next_argument();

  ByteView list_;
  size_t position_ = 0;
  std::vector<std::string_view> arguments_;
};

}  // namespace sherd::sidecar
