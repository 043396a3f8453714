// A replica's cells and sessions, in memory, and the journal that leads to them.
//
// Invariants:
//  - Its cells reflect every update within heard(), and perhaps others.
//  - No tick is used twice. One is told to nobody before it is durable, and after damage the node is a new actor.
#pragma once

#include "protocol/crdt/peer_messages.hpp"
#include "protocol/crdt/sessions.hpp"

namespace sherd::crdt {

class Store final : public Journaled {
 public:
  struct Kept {
    Cell cell;
    size_t weight = 0;
  };
  using Cells = std::map<CellKey, Kept>;
  /// The cells that an actor has changed, each under the tick of its last change.
  using Trail = std::multimap<uint64_t, Cells::const_iterator>;

  // At start: the notes in order, and then attach(). `fresh` is the actor to be if it needs a new one.
  void take(Note note);
  void take_loss();
  void attach(Journal& journal, Actor fresh);
  bool was_damaged() const { return damaged_; }

  Actor actor() const { return born_.actor; }
  bool is_unsure() const { return born_.unsure; }
  const Cells& cells() const { return cells_; }
  const Cell* find(const CellKey& key) const;
  const Horizon& heard() const { return heard_; }
  const std::map<Actor, Trail>& trails() const { return trails_; }
  const Sessions& sessions() const { return sessions_; }
  /// Nothing of this node's own may be told to anybody before the journal is durable up to here.
  uint64_t own_mark() const { return own_mark_; }

  Dot next_dot() const { return {actor(), heard_.of(actor()) + 1}; }
  /// An update of this node's, under next_dot().
  void update(const CellKey& key, Edit edit);
  void record(Progress progress);
  /// False if it was there already.
  bool begin_session(const SessionKey& key);
  /// False if they are malformed.
  bool merge(Deltas deltas);
  void become_sure();

  bool can_checkpoint() const override { return true; }
  bool needs_checkpoint() const override { return needs_checkpoint_; }
  size_t weight() const override { return weight_; }
  void begin_checkpoint() override;
  bool continue_checkpoint(size_t bytes) override;

 private:
  void commit(Note note, Journal::Haste haste);
  template <typename Change>
  void change(const CellKey& key, Change change);

  Journal* journal_ = nullptr;
  Born born_;
  Cells cells_;
  std::map<Actor, Trail> trails_;
  Horizon heard_;
  Sessions sessions_;
  size_t weight_ = 0;
  uint64_t own_mark_ = 0;

  bool damaged_ = false;
  bool snapshot_is_whole_ = false;
  bool needs_checkpoint_ = false;
  /// The last cell that the snapshot under way has.
  std::optional<CellKey> saved_through_;
};

}  // namespace sherd::crdt
