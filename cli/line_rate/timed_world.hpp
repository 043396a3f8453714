// The interfaces that a dataplane is given, each with a stopwatch around the real one. They change no behaviour.
//
// What the dataplane does between two calls is known from which two they are. Between two seals, or on the way from a
// burst to its opens, it is in the link's code. Between taking packets and sealing a fragment, it is dealing inline.
#pragma once

#include <atomic>

#include "base/randomness.hpp"
#include "cli/line_rate/stopwatch.hpp"
#include "dataplane/sharing_worker.hpp"
#include "link/aead.hpp"
#include "link/datagram_port.hpp"

namespace sherd::line_rate {

class TimedPort final : public DatagramPort {
 public:
  TimedPort(DatagramPort& real, Stopwatch& watch) : real_(real), watch_(watch) {}

  std::string_view kind() const override { return real_.kind(); }
  Address address() const override { return real_.address(); }
  size_t largest_datagram() const override { return real_.largest_datagram(); }
  bool wakes_loop() const override { return real_.wakes_loop(); }
  bool allocate(size_t count, std::vector<Packet>& out) override;
  void send(const Address& to, std::span<const Packet* const> packets) override;
  std::span<const MutableBytes> receive() override;

 private:
  /// Packets go straight back to the port that made them.
  void release(void* /*handle*/) noexcept override { SHERD_ASSERT(false); }

  DatagramPort& real_;
  Stopwatch& watch_;
};

class TimedCiphers final : public AeadSource {
 public:
  TimedCiphers(AeadSource& real, Stopwatch& watch) : real_(real), watch_(watch) {}
  std::unique_ptr<Aead> make(const Aead::Key& key) override;

 private:
  AeadSource& real_;
  Stopwatch& watch_;
};

class TimedRandomness final : public Randomness {
 public:
  TimedRandomness(Randomness& real, Stopwatch& watch) : real_(real), watch_(watch) {}
  void fill(MutableBytes out) override;

 private:
  Randomness& real_;
  Stopwatch& watch_;
};

/// A sharing worker for a core of its own.
class TimedWorker final : public Stage {
 public:
  explicit TimedWorker(WorkerRings& rings) : real_(rings) {}
  bool poll(Instant now) override;
  /// Spent on jobs. Any thread may ask.
  uint64_t cycles() const { return cycles_; }

 private:
  SharingWorker real_;
  std::atomic<uint64_t> cycles_ = 0;
};

}  // namespace sherd::line_rate
