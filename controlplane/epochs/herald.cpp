#include "controlplane/epochs/herald.hpp"

namespace sherd {
namespace {

constexpr Duration longest_pause = 1s;
/// A former member's host may well be gone for good.
constexpr Duration longest_pause_for_departed = 20s;

}  // namespace

void Herald::forget_all() {
  rounds_.remove_if([](const Round& round) { return !round.errand; });
  for (Round& round : rounds_) round.forgotten = true;
}

bool Herald::is_done_with(const FolderId& folder) const {
  return std::ranges::any_of(
      rounds_, [&](const Round& round) { return round.target.folder == folder && round.call_at == never; });
}

bool Herald::poll(Instant now) {
  bool worked = false;
  for (Round& round : rounds_) worked |= tend(round, now);
  rounds_.remove_if([](const Round& round) { return round.forgotten && !round.errand; });
  return worked;
}

bool Herald::tend(Round& round, Instant now) {
  const bool departed = round.member == NodeId{};
  if (!round.errand) {
    if (now < round.call_at) return false;
    if (!departed && owner_.in_session_with(round.member)) {
      round.call_at = now + longest_pause;
      return false;
    }
    round.errand.emplace(round.target, cluster_, owner_.tidings(), network_, now);
  }
  const std::optional<ControlMessage> answer = round.errand->receive(now);
  if (!answer && round.errand->closed().empty()) return round.errand->flush();

  round.call_at = now + round.pause;
  round.pause = std::min(2 * round.pause, departed && !answer ? longest_pause_for_departed : longest_pause);
  if (departed && round.errand->met_another()) round.call_at = never;
  // A former member is told, and has no say.
  const bool believed = answer && !departed && !round.forgotten && owner_.believes_member(round.errand->peer());
  round.errand.reset();
  if (const Tidings* theirs = answer ? std::get_if<Tidings>(&*answer) : nullptr) {
    const std::optional<Charter> own = owner_.tidings().charter;
    if (departed && theirs->erased && theirs->charter && own && theirs->charter->epoch() >= own->epoch())
      round.call_at = never;
    if (believed) owner_.on_tidings(*theirs);
  }
  return true;
}

Instant Herald::deadline() const {
  Instant earliest = never;
  for (const Round& round : rounds_)
    earliest = std::min(earliest, round.errand ? round.errand->deadline() : round.call_at);
  return earliest;
}

}  // namespace sherd
