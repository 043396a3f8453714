// The faults that can strike any cluster that dealers drive: those of processes, of the network, and of disks that lose
// nothing. Each passes after a while.
#pragma once

#include "tests/simulator/dealt/dealers.hpp"

namespace sherd::sim::dealt {

class Hazards {
 public:
  Hazards(Ground& ground, Dealers& dealers) : random_(ground.random), ground_(ground), dealers_(&dealers) {}
  /// For dealers of another kind, which the subclass strikes.
  explicit Hazards(Ground& ground) : random_(ground.random), ground_(ground) {}
  virtual ~Hazards() = default;

  void step();
  Instant deadline() const { return agenda_.empty() ? never : agenda_.begin()->first; }

 protected:
  virtual void on_restarted(Box&) {}
  virtual void strike_dealer(Fault fault, Duration length);

  void after(Duration delay, std::function<void()> action) {
    agenda_.emplace(ground_.now() + delay, std::move(action));
  }
  Duration outage() { return up_to(random_, pick<Duration>(random_, {5ms, 50ms, 150ms, 400ms})); }
  Duration round_trip() const { return ground_.setting.disk_latency + 2 * ground_.setting.delay; }
  Fault draw_fault() { return ground_.setting.faults[random_.below(ground_.setting.faults.size())]; }

  /// It only tells of damage and of the loss of a site, which are the caller's to bring about.
  void inflict(Fault fault, Box& box, Duration length);
  void crash(Box& box, Duration down);
  void separate(HostId one, HostId other, Duration length, bool noticed);
  void isolate(HostId host, Duration length, bool noticed);
  /// Drops the agenda, and heals the network.
  void cease();
  void revive(Box& box);

  SeededRandomness& random_;
  /// Who gave the cue for the next strike.
  HostId cued_by_ = 0;
  bool relented_ = false;

 private:
  std::vector<HostId> everyone() const;
  void split(Duration length);

  Ground& ground_;
  Dealers* dealers_ = nullptr;
  std::multimap<Instant, std::function<void()>> agenda_;
};

}  // namespace sherd::sim::dealt
