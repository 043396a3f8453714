#include "tests/simulator/partitioned/dealers.hpp"

namespace sherd::partition::simulated {
namespace {

/// To the voters, their votes to the leader, and the outcome.
constexpr int fast_delays = 3;
/// The leader first hears who holds the shares, and then proposes.
constexpr int classic_delays = 5;

}  // namespace

void Dealers::brief(dealer::Settings& settings) {
  const Charter& charter = fleet_.latest();
  for (const Member& member : charter.cluster.members)
    settings.seeds.push_back({member.name, charter.posting(member.id).control});
}

bool Dealers::is_stranded(const Seat& seat) const {
  return std::ranges::none_of(seat.seeds, [&](const dealer::Seed& seed) {
    const Machine& machine = fleet_.machine(seed.control.port);
    const Member* member = fleet_.latest().holder_of(machine.member.folder);
    return machine.sound() && member != nullptr && member->votes();
  });
}

/// The first write also registers a session, and makes the tenant's key.
int Dealers::delays_due() const {
  if (!fleet_.plan.calm || !any_written_ || winding_down()) return 0;
  if (!fleet_.plan.tuning.fast_rounds) return classic_delays;
  const auto is_fast = [](const Machine& each) { return each.replica() != nullptr && each.replica()->in_fast_round(); };
  return any_timed_ || std::ranges::any_of(fleet_.machines, is_fast) ? fast_delays : 0;
}

void Dealers::on_concluded(Duration took) {
  const Duration delay = fleet_.plan.delay;
  any_written_ = true;
  if (delays_ != 0) {
    // The rest is the turns of the loops.
    if (took < delays_ * delay || took > delays_ * delay + delay / 4)
      fleet_.record.fail("delays", "a write took {} us, and not {} delays of {} us", took / 1us, delays_, delay / 1us);
    fleet_.record.count(delays_ == fast_delays ? Tally::three_delays : Tally::five_delays);
    any_timed_ = true;
  }
  if (fleet_.plan.calm && winding_down() && !any_timed_)
    fleet_.record.fail("delays", "no write took the path that it should have");
}

}  // namespace sherd::partition::simulated
