// Reads back what a Scribe has stored. It writes nothing, and goes on past any damage.
#pragma once

#include <functional>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "controlplane/log/log_reader.hpp"

namespace sherd {

struct JournalExtent {
  Slot last_slot;
  /// On disk, since the last checkpoint began.
  size_t bytes = 0;
};

/// A group of notes counts only if it is whole. `on_loss` stands for any number that are not. Blocks.
JournalExtent read_groups(LogReader& reader, LogId log, const std::function<void(ByteView)>& on_group,
                          const std::function<void()>& on_loss);

/// Calls `replay.take(Note)` and `replay.take_loss()`. Throws an Error that names `path`.
template <typename Note, typename Replay>
JournalExtent replay_journal(LogReader& reader, LogId log, const std::string& path, Replay& replay) {
  const auto on_group = [&](ByteView group) {
    for (Reader notes(group); notes.remaining() != 0;) {
      auto note = notes.read<Note>();
      if (!notes.ok()) throw Error("{} holds notes that this Sherd cannot read; run a newer one", path);
      replay.take(std::move(note));
    }
  };
  return read_groups(reader, log, on_group, [&] { replay.take_loss(); });
}

}  // namespace sherd
