#include "client/dealer/read_queue.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr size_t batch_tags = 2048;
constexpr size_t batches_in_flight = 4;
constexpr size_t attempts_kept = 6;
constexpr Duration least_patience = 50ms;
constexpr Duration longest_patience = 2s;

}  // namespace

std::shared_ptr<Inquiry> ReadQueue::submit(Inquiry inquiry) {
  size_t tags = inquiry.lookups.size();
  for (const partition::Sum& sum : inquiry.sums) tags += sum.added.size() + sum.subtracted.size();
  SHERD_ASSERT(tags <= limits::dealing_keys);
  auto shared = std::make_shared<Inquiry>(std::move(inquiry));
  waiting_.push_back({shared, shared->lookups.size(), shared->sums.size(), tags});
  return shared;
}

bool ReadQueue::poll(Instant now) {
  const auto taken_back = [](const Part& part) { return part.inquiry.expired(); };
  std::erase_if(batches_, [&](const Batch& batch) { return std::ranges::all_of(batch.parts, taken_back); });
  while (!waiting_.empty() && taken_back(waiting_.front())) waiting_.pop_front();
  if (!lines_.serving()) return false;

  while (!waiting_.empty() && batches_.size() < batches_in_flight) {
    std::vector<Part> parts;
    for (size_t tags = 0; !waiting_.empty(); waiting_.pop_front()) {
      tags += waiting_.front().tags;
      if (tags > batch_tags && !parts.empty()) break;
      parts.push_back(std::move(waiting_.front()));
    }
    add_batch(parts);
  }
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

void ReadQueue::add_batch(std::span<const Part> parts) {
  Batch batch;
  for (const Part& part : parts) {
    const std::shared_ptr<Inquiry> inquiry = part.inquiry.lock();
    if (!inquiry) continue;
    batch.read.lookups.insert(batch.read.lookups.end(), inquiry->lookups.begin(), inquiry->lookups.end());
    batch.read.sums.insert(batch.read.sums.end(), inquiry->sums.begin(), inquiry->sums.end());
    batch.parts.push_back(part);
  }
  if (!batch.parts.empty()) batches_.push_back(std::move(batch));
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
      split(*batch);
      batches_.erase(batch);
      return;
    }
    Tally& tally = attempt->tallies[answer.ballot];
    tally.add(from, roster.x_of(from), std::move(answer), batch->read);
    // Only a Q2 shows that no later leader had chosen anything when the Read was sent.
    if (!roster.is_q2(tally.answered())) return;
    if (const std::optional<Figures> figures = tally.combine(batch->read, roster.threshold(), combiner_)) {
      rank(*attempt, tally, now);
      deliver(*batch, *figures);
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

void ReadQueue::split(const Batch& batch) {
  const std::span parts(batch.parts);
  if (parts.size() > 1) {
    add_batch(parts.first(parts.size() / 2));
    add_batch(parts.subspan(parts.size() / 2));
  } else if (const std::shared_ptr<Inquiry> inquiry = parts[0].inquiry.lock()) {
    inquiry->done({.too_large = true});
  }
}

void ReadQueue::deliver(const Batch& batch, const Figures& figures) {
  std::span findings(figures.findings);
  std::span totals(figures.totals);
  for (const Part& part : batch.parts) {
    if (const std::shared_ptr<Inquiry> inquiry = part.inquiry.lock()) {
      inquiry->done({.findings = findings.first(part.lookups), .totals = totals.first(part.sums)});
    }
    findings = findings.subspan(part.lookups);
    totals = totals.subspan(part.sums);
  }
}

}  // namespace sherd::dealer
