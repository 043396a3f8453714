// A replica's cells and sessions, in memory, and the journal that leads to them.
//
// Invariants:
//  - Its cells reflect every update within heard(), and perhaps others.
//  - A cell reflects every update of it that it has seen.
//  - No tick is used twice. One is told to nobody before it is durable, and after damage the node is a new actor.
//  - Nobody is told of a bounded counter's state before that is durable here, whoever changed it.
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
  struct Trail {
    /// The cells that an actor has changed, each under the tick of its last change. Never empty.
    std::multimap<uint64_t, Cells::const_iterator> cells;
    /// How often one has been put elsewhere than at the end. Another actor's delta can bring a late tick early.
    uint64_t backfills = 0;

    uint64_t end() const { return cells.rbegin()->first; }
  };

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
  /// What counts against the memory limit.
  size_t weight_of_cells() const { return weight_; }
  /// Nothing that it has now may be told to anybody before the journal is durable up to here.
  uint64_t own_mark() const { return own_mark_; }

  Dot next_dot() const { return {actor(), heard_.of(actor()) + 1}; }
  /// An update of this node's, under next_dot().
  void update(const CellKey& key, Edit edit);
  void record(Progress progress);
  /// False if a dealer `resumes` a session that was forgotten. None is begun in its place, since the dealer may not
  /// hear of this, and would then repeat its updates in the new one.
  bool open_session(const SessionKey& key, bool resumes);
  /// False if they are malformed, or claim an update that this node has yet to make.
  bool merge(Deltas deltas);
  void become_sure();

  bool can_checkpoint() const override { return true; }
  bool needs_checkpoint() const override { return needs_checkpoint_; }
  size_t weight() const override { return weight_ + sessions_.weight(); }
  void begin_checkpoint() override;
  bool continue_checkpoint(size_t bytes) override;

 private:
  void commit(Note note, Journal::Haste haste);
  void take_edit(Edited edited);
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
