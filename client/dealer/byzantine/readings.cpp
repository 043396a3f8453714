#include "client/dealer/byzantine/readings.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

using namespace byzantine;

constexpr size_t reads_in_flight = 3;
/// Of Reads that are decided. Past these, some are forgotten.
constexpr size_t most_hearings = 128;
constexpr size_t most_held_bytes = 96 * MiB;
constexpr Duration least_pause = 10ms;
constexpr Duration longest_pause = 1s;
/// For the nodes that have yet to answer, after the first f + 1.
constexpr Duration least_patience = 50ms;
constexpr Duration patience_per_byte = 50ns;
/// Roughly. One more answer would save that, so it is worth as long a wait.
constexpr Duration verification_time = 200us;
constexpr Duration longest_linger = 50ms;

}  // namespace

void Readings::take(NodeId from, Outcome& outcome, size_t bytes) {
  for (auto hearing = hearings_.rbegin(); hearing != hearings_.rend(); ++hearing) {
    if (hearing->sequence != outcome.sequence || hearing->session != outcome.session) continue;
    return hearing->inquest.hear(from, std::exchange(outcome.reading, {}), bytes);
  }
}

bool Readings::deliver(Instant now) {
  bool worked = false;
  for (Hearing& hearing : hearings_) {
    worked |= examine(hearing, now);
    worked |= close_if_due(hearing, now);
  }
  forget();
  return worked;
}

bool Readings::expects_more(const Hearing& hearing) const {
  return !hearing.lost && !hearing.inquest.heard().contains_all(tools_.lines.reached());
}

bool Readings::examine(Hearing& hearing, Instant now) {
  Inquest& inquest = hearing.inquest;
  const Questionnaire& questionnaire = hearing.question.questionnaire;
  if (!inquest.has_news()) return false;
  if (inquest.findings()->too_large) {
    if (std::exchange(hearing.closed, true)) return false;
    for (Questionnaire& half : questionnaire.split()) again_.push_back({std::move(half)});
    return true;
  }
  const auto verifications = static_cast<Duration::rep>(expects_more(hearing) ? inquest.verifications() : 0);
  hearing.open_at = std::min(hearing.open_at, now + std::min(verifications * verification_time, longest_linger));
  if (now < hearing.open_at) return false;
  hearing.open_at = never;
  inquest.open();
  questionnaire.deliver(inquest.figures(), [&](const Questionnaire::Part& part) { return inquest.knows(part); });
  return true;
}

bool Readings::close_if_due(Hearing& hearing, Instant now) {
  if (hearing.closed || !hearing.decided) return false;
  Duration wait = std::max(hearing.question.pause, least_pause);
  if (expects_more(hearing)) {
    const auto bytes = static_cast<Duration::rep>(hearing.inquest.answer_bytes());
    wait += longest_linger + least_patience + 4 * sequencer_.round_trip() + bytes * patience_per_byte;
  }
  hearing.ask_again_at = std::min(hearing.ask_again_at, now + wait);
  if (now < hearing.ask_again_at && hearing.question.questionnaire.wanted()) return false;
  close(hearing);
  return true;
}

void Readings::close(Hearing& hearing) {
  const auto& [questionnaire, pause] = hearing.question;
  if (std::exchange(hearing.closed, true) || !questionnaire.wanted()) return;
  again_.push_back({questionnaire.rest(), std::clamp(2 * pause, 2 * least_pause, longest_pause)});
}

/// A liar can make any number of hearings linger, by not answering, and weigh much. Those must not crowd out the
/// wanted.
void Readings::forget() {
  hearings_.remove_if([&](const Hearing& each) { return each.decided && each.closed && !expects_more(each); });
  size_t count = 0;
  size_t bytes = 0;
  const auto fits = [&](const Hearing& hearing) {
    if (!hearing.decided) return true;
    if (count == most_hearings || bytes > most_held_bytes) return false;
    ++count;
    bytes += hearing.inquest.held_bytes();
    return true;
  };
  if (std::ranges::all_of(hearings_, fits)) return;

  // Of the open ones the oldest come first, since their answers do. Of the closed ones, the newest that are wanted.
  std::vector<std::list<Hearing>::iterator> ranked;
  for (auto each = hearings_.begin(); each != hearings_.end(); ++each) ranked.push_back(each);
  const auto closed = std::ranges::stable_partition(ranked, [](auto each) { return !each->closed; });
  std::ranges::reverse(closed);
  std::ranges::stable_partition(closed, [](auto each) { return each->question.questionnaire.wanted(); });
  count = bytes = 0;
  for (const auto each : ranked) {
    if (fits(*each)) continue;
    close(*each);
    hearings_.erase(each);
  }
}

bool Readings::ask(Instant now) {
  for (bool worked = false;; worked = true) {
    while (!again_.empty() && !again_.front().questionnaire.wanted()) again_.pop_front();
    const bool any_new = inquiries_.any_waiting();
    if ((!any_new && again_.empty()) || in_flight_ == reads_in_flight || !sequencer_.has_room(0)) return worked;
    last_was_again_ = !again_.empty() && (!any_new || !last_was_again_);
    send(last_was_again_ ? std::move(again_.front()) : Question{inquiries_.take()}, now);
    if (last_was_again_) again_.pop_front();
  }
}

void Readings::send(Question question, Instant now) {
  Read read{std::move(question.questionnaire.lookups), std::move(question.questionnaire.sums)};
  Hearing& hearing = hearings_.emplace_back(Hearing{std::move(question), *sequencer_.session(), sequencer_.next(),
                                                    Inquest(tools_, read.lookups.size(), read.sums.size())});
  auto conclude = [this, &hearing](const Verdict* verdict) {
    --in_flight_;
    hearing.decided = true;
    hearing.lost = verdict == nullptr;
    if (verdict != nullptr && verdict->results[0] == Result::denied) hearing.question.questionnaire.deny();
  };
  ++in_flight_;
  sequencer_.deal({{std::move(read)}, conclude}, now);
}

Instant Readings::deadline() const {
  Instant earliest = never;
  for (const Hearing& hearing : hearings_) {
    earliest = std::min({earliest, hearing.open_at, hearing.closed ? never : hearing.ask_again_at});
  }
  return earliest;
}

bool Readings::lacks_shares() const {
  return std::ranges::any_of(
      hearings_, [](const Hearing& hearing) { return !hearing.closed && hearing.question.pause > 2 * least_pause; });
}

}  // namespace sherd::dealer
