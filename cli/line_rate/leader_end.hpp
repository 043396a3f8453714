// The end that leads, and conducts the run: greet the voters, get elected, ramp, drain, count, drain, audit, and part.
#pragma once

#include <deque>

#include "cli/line_rate/bare_node.hpp"
#include "cli/line_rate/batch_source.hpp"
#include "cli/line_rate/end.hpp"
#include "cli/line_rate/measurement.hpp"

namespace sherd::line_rate {

class LeaderEnd final : public End {
 public:
  /// It gives up once nothing has moved for `patience`. The caller runs the workers() that it asks for.
  LeaderEnd(const Workload& workload, DatagramPort& port, const Address& voters, AeadSource& ciphers, Duration patience,
            size_t workers = 0);

  bool poll(Instant now) override;
  Instant deadline() const override { return finished_ ? never : node_.deadline(); }

  std::deque<TimedWorker>& workers() { return workers_; }
  /// Nothing unless the run got as far as its checks.
  const std::optional<Measurement>& measurement() const { return measurement_; }

 private:
  enum class Phase { fresh, greeting, electing, loading, emptying, draining, settling, auditing, parting };

  bool deal_on_this_thread(Instant now);
  bool offer_batches(Instant now);
  void advance(Instant now);
  void take_answer(Note::Body answer, Instant now);
  void take_tally(const Tally& voters, Instant now);
  void start_loading(Duration duration, std::optional<uint64_t> batches, Instant now);
  void enter(Phase phase, Instant now);
  void ask(Phase phase, Note::Body question, Instant now);
  void part(std::string failure, Instant now);
  std::string describe_stall() const;

  Workload workload_;
  Duration patience_;
  SystemRandomness randomness_;
  uint64_t run_;
  Hello hello_;
  uint64_t cycles_per_lap_ = Stopwatch::cycles_per_lap();
  Stopwatch watch_;
  PortSwitch switch_;
  std::vector<WorkerRings> worker_rings_;
  std::deque<TimedWorker> workers_;
  /// Dealing inline cannot always be told from the protocol, so to time it, it is given to a worker on this thread.
  std::optional<SharingWorker> own_worker_;
  BareNode node_;
  BatchSource source_;

  Phase phase_ = Phase::fresh;
  Instant moved_at_;
  Note question_;
  Instant ask_at_ = never;
  /// The load ends at whichever of these comes first.
  Instant load_until_;
  uint64_t load_total_ = 0;

  /// The tallies after the ramp, and later the difference that the counted batches made.
  std::optional<Measurement> counted_;
  LinkCounters own_counters_;
  std::optional<Measurement> measurement_;
};

}  // namespace sherd::line_rate
