#include "controlplane/log/log_facts.hpp"

#include <algorithm>

#include "controlplane/log/summary.hpp"

namespace sherd {
namespace {

constexpr size_t most_jumps = 16;

}  // namespace

void LogFacts::raise_floor(const FloorRecord& record) {
  SHERD_ASSERT(record.floor.slot >= floor.slot);
  floor = record.floor;
  if (committed.slot < floor.slot) {
    jumped.push_back({committed.slot, floor.slot});
    committed = floor;
  }
  if (record.drop_earlier) {
    kept = floor;
    jumped.clear();
  } else if (jumped.size() > most_jumps) {
    // Joining two only forgets that the slots between them are chosen.
    jumped[1].after = jumped[0].after;
    jumped.erase(jumped.begin());
  }
}

bool LogFacts::jumped_over(Slot slot) const {
  return std::ranges::any_of(jumped, [&](const SlotGap& gap) { return gap.after < slot && slot <= gap.through; });
}

bool LogFacts::well_formed() const {
  return kept.slot <= floor.slot && floor.slot <= committed.slot && committed.slot < greatest_slot &&
         jumped.size() <= most_jumps;
}

}  // namespace sherd
