#include "protocol/partition/journal.hpp"

#include "base/codec.hpp"

namespace sherd::partition {

uint64_t Journal::write(const Note& note, Haste haste) {
  Writer{notes}(note);
  urgent |= haste == Haste::urgent;
  return ++written;
}

uint64_t Journal::promise(const Ballot& ballot) {
  promised = ballot;
  urgent = true;
  return ++written;
}

}  // namespace sherd::partition
