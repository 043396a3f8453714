#include "client/dealer/byzantine/errand_runner.hpp"

namespace sherd::dealer {
namespace {

/// Of one kind. Those that come meanwhile gather for the next.
constexpr size_t requests_in_flight = 2;

}  // namespace

bool ErrandRunner::poll(Instant now) {
  for (; !errands_.empty(); errands_.pop_front()) {
    if (const auto errand = errands_.front().lock()) kinds_[errand->operation.index()].waiting.push_back(errand);
  }
  bool worked = false;
  for (Kind& kind : kinds_) {
    while (!kind.waiting.empty()) {
      if (kind.waiting.front().expired()) {
        kind.waiting.pop_front();
      } else if (kind.in_flight < requests_in_flight && sequencer_.has_room(0)) {
        deal_next(kind, now);
        worked = true;
      } else {
        break;
      }
    }
  }
  return worked;
}

void ErrandRunner::deal_next(Kind& kind, Instant now) {
  byzantine::Operation operation = kind.waiting.front().lock()->operation;
  const bool shared = !std::holds_alternative<byzantine::Decree>(operation);
  std::vector<std::pair<std::weak_ptr<Errand>, uint64_t>> served;
  for (uint64_t indices = 0; !kind.waiting.empty() && (shared || served.empty()); kind.waiting.pop_front()) {
    const std::shared_ptr<Errand> errand = kind.waiting.front().lock();
    if (!errand) continue;
    errand->dealt = true;
    served.emplace_back(errand, indices);
    indices += errand->indices;
  }
  auto conclude = [&kind, served = std::move(served)](const byzantine::Verdict* verdict) {
    --kind.in_flight;
    for (const auto& [owner, first_index] : served) {
      if (const std::shared_ptr<Errand> errand = owner.lock()) errand->done(verdict, first_index);
    }
  };
  ++kind.in_flight;
  sequencer_.deal({{std::move(operation)}, std::move(conclude)}, now);
}

}  // namespace sherd::dealer
