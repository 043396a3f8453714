#include "protocol/byzantine/succession.hpp"

#include <algorithm>
#include <map>

namespace sherd::byzantine {

bool has_shape(const Council& council, const ViewChange& change) {
  if (change.stable.endorsements.size() > council.quorum()) return false;
  Slot previous = change.stable.slot;
  // A node that restarts within a view says so again, with what it has prepared in that view.
  return std::ranges::all_of(change.prepared, [&](const Prepared& proof) {
    return std::exchange(previous, proof.slot) < proof.slot && proof.slot - change.stable.slot <= council.window() &&
           proof.view <= change.view && proof.endorsements.size() == council.quorum() && well_formed(proof.batch);
  });
}

bool holds(const Council& council, const ViewChange& change) {
  return has_shape(council, change) && council.verify(change.statement(council), change.by) &&
         change.stable.holds(council) && std::ranges::all_of(change.prepared, [&](const Prepared& proof) {
           return council.is_quorum(Prepare{proof.view, proof.slot, proof.batch.digest()}.statement(council),
                                    proof.endorsements);
         });
}

bool holds(const Council& council, const NewView& announcement) {
  if (announcement.changes.size() != council.quorum()) return false;
  NodeSet senders;
  for (const ViewChange& change : announcement.changes) {
    if (change.view != announcement.view || !holds(council, change)) return false;
    senders.add(change.by.node);
  }
  return senders.size() == council.quorum();
}

Bequest bequest_of(const NewView& announcement) {
  Bequest bequest;
  for (const ViewChange& change : announcement.changes) {
    if (change.stable.slot > bequest.stable.slot) bequest.stable = change.stable;
  }
  std::map<Slot, const Prepared*> highest;
  for (const ViewChange& change : announcement.changes) {
    for (const Prepared& proof : change.prepared) {
      if (proof.slot <= bequest.stable.slot) continue;
      const Prepared*& best = highest[proof.slot];
      if (best == nullptr || proof.view > best->view) best = &proof;
    }
  }
  for (const auto& [slot, proof] : highest) {
    bequest.batches.resize(slot - bequest.stable.slot);
    bequest.batches.back() = proof->batch;
  }
  return bequest;
}

}  // namespace sherd::byzantine
