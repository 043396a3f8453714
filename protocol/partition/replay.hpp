// Rebuilds a holder from its journal. Where notes are lost, it keeps every share that it can, and says so.
#pragma once

#include "protocol/partition/holder.hpp"

namespace sherd::partition {

class Replay {
 public:
  /// `from_start` is whether the notes are all there ever were, of a log that began blank.
  Replay(bool from_start, uint64_t salt) : salt_(salt), holder_(State({}, Catalog(salt)), !from_start) {}

  void take(Note note);
  void take_loss();

  /// Whether anything that was lost matters still.
  bool damaged() const { return damaged_; }
  Holder finish();

 private:
  struct Loading {
    Catalog catalog;
    /// The ordinary notes since it began.
    std::vector<Note> since;
    bool whole = true;
  };

  void adopt(Core core, bool hollow);

  uint64_t salt_;
  Holder holder_;
  std::optional<Loading> loading_;
  bool damaged_ = false;
};

}  // namespace sherd::partition
