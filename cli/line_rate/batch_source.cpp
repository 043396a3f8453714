#include "cli/line_rate/batch_source.hpp"

namespace sherd::line_rate {
namespace {

constexpr size_t cache_line = 64;
/// Where batches may start. It is more than a core's own cache holds, as a sidecar's batches come from another core.
/// The count is prime, so that batches of any size go a long way before one is repeated.
constexpr size_t starting_lines = 65'537;

}  // namespace

BatchSource::BatchSource(const Workload& workload, SidecarRings& rings, Randomness& randomness)
    : workload_(workload), rings_(rings) {
  Buffer stock(starting_lines * cache_line + workload.batch_bytes());
  randomness.fill(stock.span());
  stock_ = Bytes(std::move(stock));
}

Bytes BatchSource::batch(uint64_t number) const {
  const size_t lines = (workload_.batch_bytes() + cache_line - 1) / cache_line;
  return stock_.slice(number % starting_lines * lines % starting_lines * cache_line, workload_.batch_bytes());
}

Bytes BatchSource::content_of(Slot slot) const {
  if (slot <= slot_after(0) || slot > last_slot()) return {};
  const uint64_t index = slot - slot_after(0) - 1;
  const size_t offset = index % workload_.slots_per_batch() * limits::entry_bytes;
  return batch(index / workload_.slots_per_batch())
      .slice(offset, std::min(limits::entry_bytes, workload_.batch_bytes() - offset));
}

bool BatchSource::is_oldest(const Committed& commit) const {
  size_t bytes = 0;
  for (const Plaintext& piece : commit.pieces) bytes += piece.bytes.size();
  // A leader hands back the very bytes that it was given.
  return commit.id.slot == slot_after(committed_ + 1) && bytes == workload_.batch_bytes() &&
         commit.pieces.front().bytes.data() == batch(committed_).data();
}

bool BatchSource::take_events() {
  bool took = false;
  while (const std::optional<SidecarEvent> event = rings_.events.pop()) {
    took = true;
    if (const auto* serving = std::get_if<Serving>(&*event)) {
      ballot_ = serving->ballot;
    } else if (const auto* commit = std::get_if<Committed>(&*event)) {
      misplaced_ += is_oldest(*commit) ? 0 : 1;
      ++committed_;
    }
  }
  return took;
}

bool BatchSource::propose(uint64_t total, Slot slowest) {
  const uint64_t sent = slowest > slot_after(0) ? (slowest - slot_after(0)) / workload_.slots_per_batch() : 0;
  const uint64_t end = std::min(total, std::min(committed_, sent) + workload_.in_flight);
  const uint64_t before = proposed_;
  for (; proposed_ < end && !rings_.requests.full(); ++proposed_) {
    rings_.requests.push(Propose{*ballot_, {batch(proposed_)}});
  }
  return proposed_ != before;
}

}  // namespace sherd::line_rate
