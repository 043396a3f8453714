// The clock, the network and the machines of one run. A machine is polled only when something is due for it, and its
// disk takes time.
#pragma once

#include "controlplane/epochs/archive.hpp"
#include "tests/sim/disk/sim_disk.hpp"
#include "tests/sim/manual_clock.hpp"
#include "tests/simulator/dealt/setting.hpp"
#include "tests/simulator/narrator.hpp"

namespace sherd::sim::dealt {

/// A machine, whatever it runs.
struct Box {
  Box(HostId host, std::string called, Randomness& random) : id(host), name(std::move(called)), disk(random) {}
  virtual ~Box() = default;
  virtual bool running() const = 0;

  HostId id;
  std::string name;
  SimDisk disk;
  uint64_t starts = 0;
  bool paused = false;
  bool disk_stalled = false;
  /// It counts toward no quorum from then on, and may refuse to start. If it does run, it must be repaired.
  bool damaged = false;
  /// It does not start again.
  bool gone = false;
  Instant wake_at;
  Instant disk_done_at = never;
  /// How many turns in a row it has asked for the next at once.
  size_t restless_turns = 0;
};

class Ground {
 public:
  /// Those of dealers are from here on.
  static constexpr HostId first_dealer = 100;

  Ground(const Setting& seed_setting, uint64_t seed, Record& run_record, bool verbose);
  virtual ~Ground() = default;

  Instant now() const { return clock.now(); }
  void start(Box& box);
  void crash(Box& box);
  /// Moves the clock to the next thing due, at most to `limit`, and polls the machines concerned.
  void step(Instant limit);
  /// Adds to the run's hash.
  void trace(ByteView sent);

  const Setting& setting;
  Record& record;
  ManualClock clock;
  SeededRandomness random;
  Network network{clock, random};
  Narrator narrate;
  /// Host 1 is the first.
  std::vector<Box*> boxes;
  /// Their tenants, by host. Each start of a dealer is on a new one.
  std::map<HostId, std::string> live_dealers;

 protected:
  /// These two throw Error if the node stops.
  virtual void launch(Box& box) = 0;
  virtual void poll(Box& box) = 0;
  /// Ends its process, which is running.
  virtual void halt(Box& box) = 0;

  void enlist(Box& box);
  /// One turn of the disk writer around one of `serve`. True if either did anything.
  bool take_turn(Box& box, Archive& archive, const std::function<bool()>& serve);
  void wake_at(Box& box, Instant when);

 private:
  Duration delay(HostId from, HostId to);
  Instant due(const Box& box) const;
  void judge_stop(Box& box, std::string_view reason);

  uint64_t distances_;
};

}  // namespace sherd::sim::dealt
