#include "client/dealer/write_queue.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

constexpr size_t batch_steps = 2048;
constexpr size_t batch_bytes = 256 * KiB;
/// Beyond these, only a full batch goes out: each costs every node a turn at its disk.
constexpr size_t short_batches_in_flight = 3;
constexpr size_t evaluations_in_flight = 2;

}  // namespace

std::shared_ptr<Submission> WriteQueue::submit(Draft draft, Settle settle) {
  SHERD_ASSERT(draft.transactions != 0 && draft.secrets.size() <= most_integers_);
  auto submission = std::make_shared<Submission>(Submission{std::move(draft), std::move(settle)});
  const Draft& kept = submission->draft;
  if (kept.circuit) {
    evaluations_.push_back(submission);
  } else {
    entries_.push_back({submission, kept.steps.size(), kept.bytes(), kept.transactions, kept.secrets.size()});
    steps_ += kept.steps.size();
    bytes_ += kept.bytes();
    integers_ += kept.secrets.size();
  }
  return submission;
}

bool WriteQueue::poll(Instant now) {
  bool worked = deal_evaluations(now);
  while (!entries_.empty()) {
    if (entries_.front().submission.expired()) {
      pop();
    } else if (has_room()) {
      deal_batch(now);
      worked = true;
    } else {
      break;
    }
  }
  return worked;
}

bool WriteQueue::deal_evaluations(Instant now) {
  bool worked = false;
  for (; !evaluations_.empty(); evaluations_.pop_front()) {
    const std::shared_ptr<Submission> next = evaluations_.front().lock();
    if (!next) continue;
    if (evaluating_ == evaluations_in_flight || !backend_.can_deal(next->draft.bytes())) break;
    next->dealt = worked = true;
    ++evaluating_;
    auto settle = [this,
                   place = dealt_.insert(dealt_.end(), {Entry{next}})](std::span<const partition::Result> results) {
      const std::weak_ptr<Submission> owner = place->front().submission;
      dealt_.erase(place);
      --evaluating_;
      if (const std::shared_ptr<Submission> submission = owner.lock()) submission->settle(results);
    };
    backend_.deal(std::move(next->draft), std::move(settle), now);
  }
  return worked;
}

bool WriteQueue::leaves_doubt() const {
  return std::ranges::any_of(dealt_, [](const std::vector<Entry>& parts) {
    return std::ranges::any_of(parts, [](const Entry& part) { return part.submission.expired(); });
  });
}

bool WriteQueue::has_room() const {
  const Entry& first = entries_.front();
  const bool full = steps_ >= batch_steps || bytes_ >= batch_bytes || integers_ >= most_integers_;
  return (full || backend_.drafts_in_flight() - evaluating_ < short_batches_in_flight) &&
         backend_.can_deal(std::max(first.bytes, batch_bytes));
}

WriteQueue::Entry WriteQueue::pop() {
  Entry entry = std::move(entries_.front());
  entries_.pop_front();
  steps_ -= entry.steps;
  bytes_ -= entry.bytes;
  integers_ -= entry.integers;
  return entry;
}

void WriteQueue::deal_batch(Instant now) {
  std::vector<Entry> parts{pop()};
  const std::shared_ptr<Submission> first = parts[0].submission.lock();
  first->dealt = true;
  Draft batch = std::move(first->draft);
  while (!entries_.empty()) {
    const Entry& next = entries_.front();
    if (batch.steps.size() + next.steps > batch_steps || batch.bytes() + next.bytes > batch_bytes) break;
    if (batch.secrets.size() + next.integers > most_integers_) break;
    Entry entry = pop();
    const std::shared_ptr<Submission> submission = entry.submission.lock();
    if (!submission) continue;
    submission->dealt = true;
    batch.append(std::exchange(submission->draft, {}));
    parts.push_back(std::move(entry));
  }
  auto settle = [this,
                 place = dealt_.insert(dealt_.end(), std::move(parts))](std::span<const partition::Result> results) {
    const std::vector<Entry> settled = std::move(*place);
    dealt_.erase(place);
    for (const Entry& part : settled) {
      const auto own = results.first(results.empty() ? 0 : part.transactions);
      results = results.subspan(own.size());
      if (const std::shared_ptr<Submission> submission = part.submission.lock()) submission->settle(own);
    }
  };
  backend_.deal(std::move(batch), std::move(settle), now);
}

}  // namespace sherd::dealer
