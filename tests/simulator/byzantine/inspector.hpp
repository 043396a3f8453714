// Looks into the memory of each correct node after its turns: at what it has executed, the shares that it holds, and
// whom it accuses.
#pragma once

#include "protocol/byzantine/replica.hpp"
#include "tests/simulator/byzantine/leaks.hpp"
#include "tests/simulator/byzantine/minutes.hpp"
#include "tests/simulator/dealt/curve.hpp"

namespace sherd::byzantine::simulated {

class Inspector {
 public:
  Inspector(Fleet& fleet, Minutes& minutes, Leaks& leaks)
      : fleet_(fleet), council_(*fleet.council), record_(fleet.record), minutes_(minutes), leaks_(leaks) {}

  void watch(const Machine& machine);
  /// Those that a dealer has told some correct node of, for wrong shares.
  NodeSet caught() const { return caught_; }

 private:
  struct Seen {
    uint64_t starts = 0;
    Slot executed;
    std::set<SharingId> lacking;
    size_t accusations = 0;
    uint64_t blinded = 0;
  };
  /// A record's body, or one of its terms: the first and last version, and where it was dealt.
  using Part = std::tuple<Path, Version, Version, std::array<uint8_t, 16>, uint32_t>;

  void check_accusations(const Machine& machine);
  void count_recoveries(const Machine& machine, Seen& seen);
  void check_sharing(const Machine& machine, SharingId id, const Sharing& sharing);
  void check_record(const Machine& machine, const Path& path, const Record& record);
  void check_bare(const Machine& machine, const Part& part, sim::dealt::Point share);

  Fleet& fleet_;
  const Council& council_;
  sim::Record& record_;
  Minutes& minutes_;
  Leaks& leaks_;
  std::map<NodeId, Seen> seen_;
  /// By node. Nothing for one that has not been seen to hold it.
  std::map<SharingId, std::vector<std::optional<Opening>>> verified_;
  std::map<Part, sim::dealt::Curve> curves_;
  std::map<Offence, NodeSet> accused_;
  NodeSet caught_;
};

}  // namespace sherd::byzantine::simulated
