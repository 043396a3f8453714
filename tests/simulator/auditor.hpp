// The durability check. It notes each promise and vote as it leaves a node, and compares them with what a restart
// would find on that node's disk if every unfinished write were lost.
#pragma once

#include "tests/simulator/fleet.hpp"
#include "tests/simulator/ledger.hpp"

namespace sherd::sim {

class Auditor {
 public:
  Auditor(Fleet& fleet, Ledgers& ledgers) : fleet_(fleet), ledgers_(ledgers) {}

  void on_promise(Machine& machine, const Ballot& ballot);
  void on_vote(Machine& machine, const Ballot& ballot, const EntryId& id);
  /// Also shows the disk's entries to the ledger, and searches an untrusted disk for plaintext.
  void audit(Machine& machine);

 private:
  struct Vote {
    Ballot ballot;
    EntryId id;
  };
  /// Of the latest epoch in which it has made any.
  struct Claims {
    Epoch epoch;
    Ballot promised;
    std::map<Slot, Vote> votes;
  };

  Claims& claims_of(const Machine& machine);
  void audit_now_and_then(Machine& machine, double chance);
  void compare(const Machine& machine, const Page& stored);

  Fleet& fleet_;
  Ledgers& ledgers_;
  std::map<HostId, Claims> claims_;
};

}  // namespace sherd::sim
