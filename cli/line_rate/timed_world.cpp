#include "cli/line_rate/timed_world.hpp"

#include <cstddef>

#include "link/datagram.hpp"

namespace sherd::line_rate {
namespace {

class TimedAead final : public Aead {
 public:
  TimedAead(std::unique_ptr<Aead> real, Stopwatch& watch) : real_(std::move(real)), watch_(watch) {}

  void seal(const Nonce& nonce, ByteView associated, MutableBytes text, uint8_t* tag) override {
    watch_.lap(step_before_sealing(associated));
    real_->seal(nonce, associated, text, tag);
    watch_.lap(Step::seal);
  }

  bool open(const Nonce& nonce, ByteView associated, MutableBytes text, const uint8_t* tag) override {
    watch_.lap(Step::link);
    const bool genuine = real_->open(nonce, associated, text, tag);
    watch_.lap(Step::open);
    return genuine;
  }

 private:
  Step step_before_sealing(ByteView header) const {
    if (watch_.last() == Step::seal) return Step::link;
    if (watch_.last() != Step::buffers) return Step::protocol;
    const bool signal = (load<uint64_t>(header.data() + offsetof(ClearHeader, sequence)) & signal_flag) != 0;
    return signal ? Step::link : Step::deal;
  }

  std::unique_ptr<Aead> real_;
  Stopwatch& watch_;
};

}  // namespace

bool TimedPort::allocate(size_t count, std::vector<Packet>& out) {
  watch_.lap(Step::protocol);
  const bool allocated = real_.allocate(count, out);
  watch_.lap(Step::buffers);
  return allocated;
}

void TimedPort::send(const Address& to, std::span<const Packet* const> packets) {
  watch_.lap(watch_.last() == Step::transmit ? Step::link : Step::protocol);
  real_.send(to, packets);
  watch_.lap(Step::transmit);
}

std::span<const MutableBytes> TimedPort::receive() {
  watch_.lap(Step::protocol);
  const std::span<const MutableBytes> burst = real_.receive();
  watch_.lap(Step::receive);
  return burst;
}

std::unique_ptr<Aead> TimedCiphers::make(const Aead::Key& key) {
  return std::make_unique<TimedAead>(real_.make(key), watch_);
}

void TimedRandomness::fill(MutableBytes out) {
  watch_.lap(Step::protocol);
  real_.fill(out);
  watch_.lap(Step::random);
}

bool TimedWorker::poll(Instant now) {
  const uint64_t before = read_cycles();
  if (!real_.poll(now)) return false;
  cycles_ += read_cycles() - before;
  return true;
}

}  // namespace sherd::line_rate
