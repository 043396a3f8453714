// What the partitioned log has chosen and dealt, pieced together from every node's memory and disk and from the wire.
// It fails the run when two accounts differ.
#pragma once

#include "tests/simulator/dealt/curve.hpp"
#include "tests/simulator/partitioned/fleet.hpp"

namespace sherd::partition::simulated {

using sim::dealt::Curve;
using sim::dealt::Point;

class Ledger {
 public:
  explicit Ledger(Fleet& fleet) : fleet_(fleet), record_(fleet.record) {}

  /// Looks at what has changed in its memory.
  void watch(const Machine& machine);
  /// Reads copies of the voters' disks, as a power cut now would leave them at worst.
  void audit_disks();

  /// A durable one.
  void on_vote(const Era& era, const Member& voter, Slot slot, const Ballot& ballot, bool fast, const Id& id);
  /// The curve of the whole dealing, once it has that point.
  Curve& on_deal(TenantId tenant, const Docket& docket, const Id& id, const Member& receiver, const Shares& shares);
  /// Whether some node has applied its beginning.
  bool has_begun(const Id& evaluation) const { return operands_.contains(evaluation); }
  bool has_applied(const Origin& dealing) const { return dealings_.contains(dealing); }
  bool any_applied() const { return !begun_.empty(); }
  /// Nothing if too few points have been seen to tell.
  std::optional<Point> share_at(Epoch epoch, const Wanted& wanted, uint8_t x);

 private:
  struct Pages {
    Era era;
    std::map<Slot, Id> chosen;
    std::set<Slot> applied;
    std::map<Slot, uint64_t> states;
    std::map<std::pair<Slot, Ballot>, std::map<Id, NodeSet>> votes;
  };
  struct Seen {
    uint64_t starts = 0;
    Shelf era;
    Slot applied;
    size_t lacking = 0;
    std::map<Key, uint64_t> records;
  };
  using Part = std::tuple<Epoch, Key, Id, uint32_t, bool>;

  Pages& pages_of(const Era& era) { return pages_.try_emplace(Shelf::of(era), Pages{era}).first->second; }
  void choose(Pages& pages, Slot slot, const Id& id, const Member& witness);
  void on_applied(Pages& pages, Slot slot, const Entry& entry, const Member& witness);
  void check_state(Pages& pages, const Member& member, const Holder& holder, Seen& seen);
  void check_operands(const State& state, const Member& member);
  void check_deposit(const Era& era, const Member& member, const Deposit& deposit);
  void check_record(const Era& era, const Member& member, const Key& key, const Record& record);
  void check_part(const Era& era, const Member& member, const Wanted& part, std::optional<Point> share);
  void check_reconstructible(const Era& era, const std::map<NodeId, Holder>& stored, NodeSet excused);

  Fleet& fleet_;
  sim::Record& record_;
  std::map<Shelf, Pages> pages_;
  /// The eras in which anything has been applied, in order.
  std::vector<Shelf> begun_;
  std::map<HostId, Seen> seen_;
  std::set<Key> keys_;
  std::set<Origin> dealings_;
  /// Of dealings and of evaluations' outputs, which their holders get whole.
  std::map<Id, Curve> wholes_;
  /// Of folds, and of records that have moved.
  std::map<Part, Curve> parts_;
  std::map<std::pair<Epoch, Id>, NodeSet> depositors_;
  /// The versions that each evaluation works on.
  std::map<Id, std::vector<Version>> operands_;
};

}  // namespace sherd::partition::simulated
