// What a slot holds, judged from voters' pages. These are the rules that make a change of leader safe.
#pragma once

#include <span>
#include <vector>

#include "protocol/plane_messages.hpp"
#include "protocol/quorums.hpp"

namespace sherd {

/// One voter's page. There is at most one for each voter.
struct Testimony {
  NodeId voter;
  uint8_t x = 0;
  Page page;
};

struct Judgement {
  Verdict verdict = Verdict::undecided;
  /// For a chosen or adopted entry: its header, t of its shares, and who held those.
  EntryHeader header;
  std::vector<HeldShare> shares;
  NodeSet holders;
};

/// Chosen if t voters hold `id`, which the caller knows to be chosen.
Judgement collect_chosen(const EntryId& id, std::span<const Testimony> pages, unsigned threshold);

/// Chosen if a voter says so and t hold that entry. Needs no promises.
Judgement learn_slot(Slot slot, std::span<const Testimony> pages, unsigned threshold);

/// As learn_slot, and where nobody knows the outcome, the recovery rule over the pages that promised `ballot`.
Judgement recover_slot(Slot slot, const Ballot& ballot, std::span<const Testimony> pages, unsigned threshold,
                       const Quorums& quorums);

/// The highest floor that any voter has, if it is at or above `slot`. Every slot after it is held by a Q2, but for
/// voters that have moved on to a still higher one.
const Milestone* floor_covering(Slot slot, std::span<const Testimony> pages);

/// The judged entry's own polynomial. Dealing afresh instead would leave voters with shares that do not combine.
std::shared_ptr<const Dealing> rebuild_dealing(const Judgement& judgement, unsigned threshold);

}  // namespace sherd
