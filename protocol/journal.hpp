// What a state machine writes down, in the order in which it happened. A crash loses only a tail.
//
// A checkpoint is the state as of its beginning, written in pieces among later notes. Once it has ended, nothing before
// its beginning is needed.
#pragma once

#include "base/codec.hpp"
#include "protocol/identifiers.hpp"

namespace sherd {

/// Notes on their way to the disk. Each gets a mark, and is durable once `durable` has reached that.
struct Journal {
  enum class Haste : bool { lazy, urgent };

  template <typename... Kinds>
  uint64_t write(const std::variant<Kinds...>& note, Haste haste) {
    Writer{notes}(note);
    urgent |= haste == Haste::urgent;
    return ++written;
  }
  uint64_t promise(const Ballot& ballot) {
    promised = ballot;
    urgent = true;
    return ++written;
  }
  size_t backlog() const { return notes.size() + bytes_under_way; }

  // Taken away by whoever stores them. The promise goes first.
  std::optional<Ballot> promised;
  Buffer notes;
  bool urgent = false;

  uint64_t written = 0;
  uint64_t durable = 0;
  size_t bytes_under_way = 0;
  bool short_of_space = false;
};

/// The writer of a journal, as whoever stores that sees it.
class Journaled {
 public:
  virtual ~Journaled() = default;

  virtual bool can_checkpoint() const = 0;
  /// The journal does not lead to the state. A checkpoint that is under way is of no use then.
  virtual bool needs_checkpoint() const = 0;
  /// About how long a checkpoint would be.
  virtual size_t weight() const = 0;
  virtual void begin_checkpoint() = 0;
  /// Writes about that much more of it, urgently. False once it has written the end.
  virtual bool continue_checkpoint(size_t bytes) = 0;
};

}  // namespace sherd
