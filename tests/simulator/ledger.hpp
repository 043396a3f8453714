// The agreement check. It is told all that any node says or stores about any slot, and no two tellings may conflict.
// It works out what is chosen and what takes effect by itself, with none of the protocol's code.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "protocol/charter.hpp"
#include "protocol/messages.hpp"
#include "protocol/quorums.hpp"
#include "sharing/dealing.hpp"
#include "tests/simulator/record.hpp"

namespace sherd::sim {

class Ledger {
 public:
  /// For the log of one epoch, or of a seed that may become one.
  Ledger(const Charter& charter, Record& record);
  const Cluster& cluster() const { return cluster_; }

  /// True the first time that this ballot is seen to propose in this slot.
  bool on_proposal(const Proposal& proposal);
  void on_watermark(const Watermark& watermark);
  /// Returns what was voted for, unless no proposal of it has been seen.
  std::optional<EntryId> on_vote(NodeId voter, const Ballot& ballot, Slot slot);
  /// `holder` was sent this share, or has it.
  void on_share(const Member& holder, const EntryHeader& header, const Share& share);
  void on_stored(const Member& holder, const StoredEntry& entry);
  /// `node` has applied up to this change, and its keyspace has this digest.
  void on_keyspace(std::string_view node, const EntryId& applied, uint64_t digest);
  void on_floor(const Milestone& floor);

  /// At the end of a run: every change that a node applied must follow from the chosen entries by the prev rule.
  /// `next` is the charter that nodes went on to, if any did.
  void close(const Charter* next);

 private:
  struct Entry {
    EntryHeader header;
    std::vector<HeldShare> shares;
  };
  struct Proposed {
    EntryId id;
    NodeSet votes;
  };
  struct SlotHistory {
    std::map<Ballot, Proposed> proposals;
    std::optional<EntryId> chosen;
    /// The lowest ballot in which it is known to have been chosen.
    std::optional<Ballot> chosen_in;
  };

  Entry& entry_for(const EntryHeader& header);
  void choose(const EntryId& id, std::optional<Ballot> ballot);
  std::optional<EntryId> chosen_in_silence(const SlotHistory& slot) const;
  void check_later_proposals(const SlotHistory& slot);
  void check_polynomial(const Entry& entry, const Member& newest);

  Cluster cluster_;
  Milestone base_;
  Quorums quorums_;
  Record& record_;
  std::map<EntryId, Entry> entries_;
  std::map<Slot, SlotHistory> slots_;
  std::map<Ballot, Slot> watermarks_;
  std::map<EntryId, uint64_t> digests_;
  std::set<std::pair<Slot, EntryId>> floors_;
};

class Ledgers {
 public:
  explicit Ledgers(Record& record) : record_(record) {}

  Ledger& of(const Charter& charter) {
    return all_.try_emplace({charter.epoch(), charter.seed}, charter, record_).first->second;
  }
  /// Some node takes this charter to be activated.
  void on_activated(const Charter& charter);
  void close();

 private:
  Record& record_;
  std::map<std::pair<Epoch, SeedId>, Ledger> all_;
  std::map<Epoch, Charter> activated_;
};

std::string text_of(const Ballot& ballot);

}  // namespace sherd::sim
