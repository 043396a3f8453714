// Deals errands. All the draws of one kind that wait share a request, and so one coin.
#pragma once

#include "client/dealer/byzantine/sequencer.hpp"
#include "client/dealer/errands.hpp"

namespace sherd::dealer {

class ErrandRunner {
 public:
  ErrandRunner(Sequencer& sequencer, Errands& errands) : sequencer_(sequencer), errands_(errands) {}

  bool poll(Instant now);

 private:
  struct Kind {
    Errands waiting;
    size_t in_flight = 0;
  };

  void deal_next(Kind& kind, Instant now);

  Sequencer& sequencer_;
  Errands& errands_;
  /// By the index of their operation.
  std::array<Kind, std::variant_size_v<byzantine::Operation>> kinds_;
};

}  // namespace sherd::dealer
