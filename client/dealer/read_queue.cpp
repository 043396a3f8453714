#include "client/dealer/read_queue.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr size_t batches_in_flight = 4;
constexpr size_t attempts_kept = 6;
constexpr Duration least_patience = 50ms;
constexpr Duration longest_patience = 2s;

}  // namespace

bool ReadQueue::poll(Instant now) {
  std::erase_if(batches_, [](const Batch& batch) { return !batch.questionnaire.wanted(); });
  while (inquiries_.any_waiting() && lines_.serving() && batches_.size() < batches_in_flight) {
    add_batch(inquiries_.take());
  }
  if (!lines_.serving()) return false;
  bool worked = false;
  for (Batch& batch : batches_) {
    if (now < batch.ask_at && batch.asked == lines_.leader()) continue;
    ask(batch, now);
    worked = true;
  }
  return worked;
}

Instant ReadQueue::deadline() const {
  Instant earliest = never;
  for (const Batch& batch : batches_) earliest = std::min(earliest, batch.ask_at);
  return lines_.serving() ? earliest : never;
}

void ReadQueue::add_batch(Questionnaire questionnaire) {
  partition::Read read{.lookups = std::move(questionnaire.lookups), .sums = std::move(questionnaire.sums)};
  batches_.push_back({std::move(questionnaire), std::move(read)});
}

void ReadQueue::ask(Batch& batch, Instant now) {
  if (std::exchange(batch.epoch, lines_.roster().epoch()) != lines_.roster().epoch()) batch.attempts.clear();
  const NodeSet holders = batch.attempts.empty() ? quickest_holders() : NodeSet{};
  if (batch.attempts.size() == attempts_kept) batch.attempts.erase(batch.attempts.begin());
  batch.read.ticket = lines_.draw_ticket();
  batch.read.holders.clear();
  for (const NodeId holder : holders) batch.read.holders.push_back(holder);
  batch.attempts.push_back({batch.read.ticket, now, holders});

  const bool same_leader = std::exchange(batch.asked, lines_.leader()) == lines_.leader();
  batch.patience = std::min(same_leader ? 2 * batch.patience : least_patience + 4 * round_trip_, longest_patience);
  batch.ask_at = now + batch.patience;
  lines_.send(batch.asked.node, batch.read);
}

/// One more than it takes, so that one may be behind.
NodeSet ReadQueue::quickest_holders() const {
  NodeSet holders;
  const auto consider = [&](NodeId voter) {
    if (holders.size() <= lines_.roster().threshold() && lines_.reached().contains(voter)) holders.add(voter);
  };
  for (const NodeId voter : ranking_) consider(voter);
  for (const NodeId voter : lines_.reached()) consider(voter);
  return ranking_.empty() ? NodeSet{} : holders;
}

void ReadQueue::take(NodeId from, partition::Answer answer, Instant now) {
  const Roster& roster = lines_.roster();
  for (auto batch = batches_.begin(); batch != batches_.end(); ++batch) {
    const auto attempt = std::ranges::find(batch->attempts, answer.ticket, &Attempt::ticket);
    if (attempt == batch->attempts.end()) continue;
    if (answer.epoch != roster.epoch() || batch->epoch != roster.epoch()) return;
    if (answer.too_large) {
      for (Questionnaire& half : batch->questionnaire.split()) add_batch(std::move(half));
      batches_.erase(batch);
      return;
    }
    Tally& tally = attempt->tallies[answer.ballot];
    tally.add(from, roster.x_of(from), std::move(answer), batch->read);
    // Only a Q2 shows that no later leader had chosen anything when the Read was sent.
    if (!roster.is_q2(tally.answered())) return;
    if (const std::optional<Figures> figures = tally.combine(batch->read, roster.threshold(), combiner_)) {
      rank(*attempt, tally, now);
      batch->questionnaire.deliver(*figures);
      batches_.erase(batch);
    } else if (batch->attempts.size() == 1 && !attempt->holders.empty() &&
               tally.answered().contains_all(attempt->holders & lines_.reached())) {
      batch->ask_at = now;
    }
    return;
  }
}

void ReadQueue::rank(const Attempt& attempt, const Tally& tally, Instant now) {
  const Duration sample = now - attempt.asked_at;
  round_trip_ = ranking_.empty() ? sample : round_trip_ + (sample - round_trip_) / 8;
  const auto let_down = [&](NodeId voter) {
    return (attempt.holders.empty() || attempt.holders.contains(voter)) && !tally.complete().contains(voter);
  };
  std::erase_if(ranking_, [&](NodeId voter) { return tally.answered().contains(voter); });
  std::vector<NodeId> ahead = tally.arrivals();
  std::erase_if(ahead, let_down);
  ranking_.insert(ranking_.begin(), ahead.begin(), ahead.end());
}

}  // namespace sherd::dealer
