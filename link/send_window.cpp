#include "link/send_window.hpp"

#include <algorithm>

namespace sherd {
namespace {

constexpr double least_window = 8;
constexpr double back_off = 0.7;
/// Less loss than this, over the last few hundred fragments, may be a noisy path and not a full one.
constexpr double tolerated_loss = 0.025;
constexpr double loss_memory = 256;
/// A fragment is lost once this many later ones have arrived.
constexpr uint64_t reordering = 3;
/// Covers the receiver's delayed receipt and a busy scheduler.
constexpr Duration probe_slack = 5ms;
constexpr Duration longest_probe_interval = 500ms;

}  // namespace

void SendWindow::grow() {
  std::vector<Fragment> larger(std::max<size_t>(16, 2 * fragments_.size()));
  for (uint64_t sequence = first_; sequence != end_; ++sequence)
    larger[sequence % larger.size()] = std::move(at(sequence));
  fragments_ = std::move(larger);
  mask_ = fragments_.size() - 1;
}

bool SendWindow::on_receipt(const Receipt& receipt, Instant now) {
  if (receipt.next > first_queued_ || receipt.later.size() > window_fragments / 8) return false;
  uint64_t end = receipt.next;
  for (uint64_t sequence = first_; sequence < receipt.next; ++sequence) arrive(at(sequence), now);
  for (size_t bit = 0; bit < receipt.later.size() * 8; ++bit) {
    const uint64_t sequence = receipt.next + bit;
    if ((receipt.later[bit / 8] >> (bit % 8) & 1) == 0 || sequence < first_) continue;
    if (sequence >= first_queued_) return false;
    arrive(at(sequence), now);
    end = sequence;
  }
  if (newest_sample_ >= 0s) sample_round_trip(std::exchange(newest_sample_, -1ns));
  while (first_ != end_ && at(first_).state == State::arrived) ++first_;
  detect_losses(end, now);
  return true;
}

void SendWindow::arrive(Fragment& fragment, Instant now) {
  if (fragment.state == State::arrived) return;
  --(fragment.state == State::lost ? lost_ : in_flight_);
  fragment.state = State::arrived;
  fragment.packet = {};
  timer_from_ = now;
  probes_ = 0;
  loss_ -= loss_ * (1 / loss_memory);

  // A receipt does not say which transmission arrived. One that comes too soon must be for an earlier one.
  const Duration age = now - fragment.sent_at;
  if (!fragment.repeated) newest_sample_ = age;
  if (!fragment.repeated || age >= std::min(shortest_round_trip_, round_trip_)) {
    latest_arrived_order_ = std::max(latest_arrived_order_, fragment.order);
  }
  if (fragment.order > backed_off_through_ && window_ < window_fragments) {
    window_ = std::min<double>(window_ + (window_ < slow_start_until_ ? 1 : 1 / window_), window_fragments);
  }
}

void SendWindow::sample_round_trip(Duration sample) {
  if (shortest_round_trip_ == Duration::max()) {
    round_trip_ = sample;
    variation_ = sample / 2;
  }
  variation_ += (std::chrono::abs(sample - round_trip_) - variation_) / 4;
  round_trip_ += (sample - round_trip_) / 8;
  shortest_round_trip_ = std::min(shortest_round_trip_, sample);
}

void SendWindow::detect_losses(uint64_t before, Instant now) {
  for (uint64_t sequence = first_; sequence < before; ++sequence) {
    Fragment& fragment = at(sequence);
    if (fragment.state != State::in_flight || fragment.order >= latest_arrived_order_) continue;
    const bool overtaken = fragment.order + reordering <= latest_arrived_order_;
    if (!overtaken && now - fragment.sent_at <= round_trip_ + round_trip_ / 8) continue;
    fragment.state = State::lost;
    --in_flight_;
    ++lost_;
    loss_ += (1 - loss_) / loss_memory;
    if (fragment.order > backed_off_through_ && congested()) {
      backed_off_through_ = orders_;
      window_ = slow_start_until_ = std::max(window_ * back_off, least_window);
    }
  }
}

/// A full path shows as heavy loss, or as a queue that lengthens the round trip.
bool SendWindow::congested() const {
  return loss_ > tolerated_loss || round_trip_ - shortest_round_trip_ > std::max(shortest_round_trip_ / 4, probe_slack);
}

size_t SendWindow::take_due(Instant now, std::vector<const Packet*>& out) {
  const size_t before = out.size();
  if (now >= deadline()) probe(now, out);
  for (uint64_t sequence = first_; lost_ != 0 && in_flight_ < congestion_window(); ++sequence) {
    if (at(sequence).state == State::lost) transmit(at(sequence), now, out);
  }
  const size_t repeats = out.size() - before;
  const uint64_t end = std::min(next_sequence(), first_ + window_fragments);
  while (first_queued_ < end && in_flight_ < congestion_window()) transmit(at(first_queued_++), now, out);
  return repeats;
}

/// Silence may be a slow peer rather than loss, so only the last fragment is repeated. Its receipt shows what else is
/// missing, whichever of its transmissions it answers.
void SendWindow::probe(Instant now, std::vector<const Packet*>& out) {
  uint64_t last = first_queued_ - 1;
  while (at(last).state != State::in_flight) --last;
  transmit(at(last), now, out);
  timer_from_ = now;
  if (++probes_ == 3) {
    slow_start_until_ = std::max(window_ * back_off, least_window);
    window_ = least_window;
  }
}

inline void SendWindow::transmit(Fragment& fragment, Instant now, std::vector<const Packet*>& out) {
  if (in_flight_ == 0) timer_from_ = now;
  if (fragment.state == State::lost) --lost_;
  if (fragment.state != State::in_flight) ++in_flight_;
  fragment.repeated = fragment.state != State::queued;
  fragment.state = State::in_flight;
  fragment.order = ++orders_;
  fragment.sent_at = now;
  out.push_back(&fragment.packet);
}

Instant SendWindow::deadline() const {
  if (in_flight_ == 0) return never;
  const Duration interval = round_trip_ + 4 * variation_ + probe_slack;
  return timer_from_ + std::min(interval * (1 << std::min(probes_, 10U)), std::max(interval, longest_probe_interval));
}

}  // namespace sherd
