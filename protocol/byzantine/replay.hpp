// Gathers a journal's notes at start. But for a snapshot's pieces, their order does not matter.
#pragma once

#include <map>

#include "protocol/byzantine/vault.hpp"

namespace sherd::byzantine {

class Replay {
 public:
  void take(Note note);
  /// Any number of notes are missing here.
  void take_loss();
  /// Once all are taken: the entries of a snapshot that is not whole, which are still a source of shares.
  Trie take_remains();

  /// Whether anything was ever written.
  bool used = false;
  /// Notes that may still count are missing.
  bool damaged = false;
  std::optional<Snapshot> snapshot;
  Vault vault;
  Stable stable;
  View view;
  std::map<Slot, Accepted> accepted;
  std::map<Slot, Prepared> prepared;
  std::map<Slot, Executed> executed;
  std::multimap<Slot, Mended> mended;
  Accusations accusations;

 private:
  void abandon_loading();

  std::optional<Trie> loading_;
  bool whole_ = false;
  Trie remains_;
};

}  // namespace sherd::byzantine
