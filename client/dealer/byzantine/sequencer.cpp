#include "client/dealer/byzantine/sequencer.hpp"

#include <algorithm>

namespace sherd::dealer {
namespace {

using namespace byzantine;

constexpr size_t most_open_bytes = 32 * MiB;
constexpr size_t verdicts_kept = 256;
constexpr Duration resend_after = 1s;
/// So that nodes with no room for another session are not asked without pause.
constexpr Duration between_sessions = 250ms;
/// One outage says little of the next request.
constexpr Duration longest_sample = 1s;

bool is_write(Purpose purpose) { return purpose == Purpose::write || purpose == Purpose::bare_write; }

bool has_shape(const Verdict& verdict, Purpose purpose, size_t results) {
  if (verdict.results.size() != results) return false;
  if (is_write(purpose)) return is_write(verdict.purpose);
  const bool draws = purpose == Purpose::threshold_draw || purpose == Purpose::agreed_draw;
  return verdict.purpose == purpose &&
         (!draws || verdict.results[0] != Result::done || verdict.value.size() == sizeof(Digest));
}

}  // namespace

bool Sequencer::has_room(size_t bytes) const {
  return begun_ && open_.size() < limits::open_dealings && open_bytes_ + bytes <= most_open_bytes && lines_.can_send();
}

void Sequencer::deal(Request request, Instant now) {
  if (open_.empty()) {
    oldest_since_ = now;
    resend_at_ = now + resend_after;
  }
  open_bytes_ += request.bytes;
  Open& open = open_.emplace_back(Open{std::move(request)});
  open.verdicts.resize(council_.size());
  seal(open);
  if (open.shapes[0].first != Purpose::bare_write) open.timed_from = now;
}

void Sequencer::replace(uint64_t sequence, Parcel parcel, size_t results, Instant now) {
  Open& open = open_.at(sequence - oldest());
  open.request.parcel = std::move(parcel);
  open.request.results = results;
  seal(open);
  resend_at_ = now + resend_after;
}

void Sequencer::seal(Open& open) {
  Body body{.acknowledged = acknowledged_,
            .keyspace = settings_.tenant,
            .operation = std::exchange(open.request.parcel.operation, {})};
  randomness_.fill(body.nonce);
  open.shapes.emplace_back(body.purpose(), open.request.results);
  open.body = encode(body);
  open.sent_on.assign(council_.size(), 0);
}

void Sequencer::take(NodeId from, const Outcome& outcome, Instant now) {
  if (outcome.session != session_) return;
  if (!outcome.verdict) return hear_of_end(from);
  if (outcome.sequence > newest() || outcome.sequence + past_.size() < oldest()) return;
  const Digest said = digest_of("verdict", encode(*outcome.verdict).view());
  if (outcome.sequence < oldest()) {
    if (said != past_[past_.size() - (oldest() - outcome.sequence)]) lines_.complain(from, Offence::wrong_answer);
    return;
  }
  Open& open = open_[outcome.sequence - oldest()];
  if (open.agreed && said != open.agreed) lines_.complain(from, Offence::wrong_answer);
  if (open.agreed || open.answered.contains(from)) return;
  open.answered.add(from);
  open.verdicts[from.value - 1U] = said;
  if (std::cmp_less(std::ranges::count(open.verdicts, said), council_.witnesses())) return;
  open.agreed = said;
  settle(open, outcome.sequence, *outcome.verdict, now);
}

void Sequencer::settle(Open& open, uint64_t sequence, const Verdict& verdict, Instant now) {
  for (const NodeId node : open.answered) {
    if (open.verdicts[node.value - 1U] != open.agreed) lines_.complain(node, Offence::wrong_answer);
  }
  // Nothing that is dealt after a session's end takes effect.
  std::erase_if(ends_, [&](const auto& end) {
    if (end.second < sequence) lines_.complain(end.first, Offence::wrong_answer);
    return end.second < sequence;
  });
  if (open.timed_from) {
    const Duration sample = std::min<Duration>(now - *open.timed_from, longest_sample);
    round_trip_ += (sample - round_trip_) / (begun_ ? 8 : 1);
  }
  const bool sound = std::ranges::any_of(
      open.shapes, [&](const auto& shape) { return has_shape(verdict, shape.first, shape.second); });
  if (open.shapes[0].first == Purpose::begin) {
    begun_ = sound && verdict.results[0] == Result::done;
    turned_down_ = !begun_;
    if (!begun_) return end_session();
  }
  open.request.conclude(sound ? &verdict : nullptr);
  // Only the oldest counts as progress: later verdicts must not put off asking for one that was lost.
  for (; !open_.empty() && open_.front().agreed; open_.pop_front()) {
    open_bytes_ -= open_.front().request.bytes;
    ++acknowledged_;
    past_.push_back(*open_.front().agreed);
    if (past_.size() > verdicts_kept) past_.pop_front();
    oldest_since_ = now;
    resend_at_ = now + resend_after;
  }
}

void Sequencer::hear_of_end(NodeId from) {
  if (std::ranges::none_of(ends_, [&](const auto& end) { return end.first == from; }))
    ends_.emplace_back(from, newest());
  if (ends_.size() < council_.witnesses()) return;
  turned_down_ = !begun_;
  end_session();
}

void Sequencer::poll(Instant now) {
  if (!session_ && needed_ && now >= begin_at_ && lines_.can_send()) start_session(now);
  if (open_.empty()) return;
  if (now >= resend_at_) {
    for (const NodeId node : lines_.reached()) {
      if (lines_.backlog(node) != 0) continue;
      for (Open& open : open_) open.sent_on[node.value - 1U] = 0;
    }
    resend_at_ = now + resend_after;
  }
  transmit();
}

Instant Sequencer::deadline() const {
  if (!session_) return needed_ && lines_.can_send() ? begin_at_ : never;
  return open_.empty() ? never : resend_at_;
}

void Sequencer::start_session(Instant now) {
  session_ = {lines_.executed(), randomness_.draw<uint64_t>()};
  lines_.set_session(*session_);
  begin_at_ = now + between_sessions;
  deal({{Begin{}}, [](const Verdict*) {}}, now);
}

void Sequencer::end_session() {
  for (const Open& open : std::exchange(open_, {})) {
    if (!open.agreed) open.request.conclude(nullptr);
  }
  session_.reset();
  lines_.set_session({});
  begun_ = false;
  open_bytes_ = 0;
  acknowledged_ = 0;
  past_.clear();
  ends_.clear();
}

void Sequencer::transmit() {
  for (const NodeId node : lines_.reached()) {
    uint64_t sequence = acknowledged_;
    for (Open& open : open_) {
      ++sequence;
      if (open.agreed || open.answered.contains(node)) continue;
      if (std::exchange(open.sent_on[node.value - 1U], lines_.connection(node)) == lines_.connection(node)) continue;
      lines_.send(node, Deal{*session_, sequence, open.body, open.request.parcel.shares_for(node)});
    }
  }
}

}  // namespace sherd::dealer
