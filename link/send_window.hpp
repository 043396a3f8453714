// The sending half of a link's reliability: selective retransmission, under a window that backs off on congestion.
// A fragment is sealed once. What is sent again is the very same datagram, so no nonce ever covers two texts.
#pragma once

#include <vector>

#include "base/clock.hpp"
#include "link/datagram.hpp"
#include "link/datagram_port.hpp"

namespace sherd {

class SendWindow {
 public:
  /// The sequence number that the next fragment pushed must carry.
  uint64_t next_sequence() const { return end_; }
  void push(Packet&& sealed) {
    if (held() == fragments_.size()) grow();
    Fragment& fragment = at(end_++);
    fragment.packet = std::move(sealed);
    fragment.state = State::queued;
  }
  /// Fragments that are queued or not yet acknowledged.
  size_t held() const { return end_ - first_; }

  /// False if it acknowledges something that was never sent.
  [[nodiscard]] bool on_receipt(const Receipt& receipt, Instant now);
  /// Appends what may be transmitted now, and returns how many of those are repeats.
  size_t take_due(Instant now, std::vector<const Packet*>& out);
  Instant deadline() const;

  size_t congestion_window() const { return static_cast<size_t>(window_); }

 private:
  enum class State : uint8_t { queued, in_flight, lost, arrived };
  struct Fragment {
    Packet packet;
    State state = State::queued;
    bool repeated = false;
    /// Counts transmissions, repeats included.
    uint64_t order = 0;
    Instant sent_at;
  };

  Fragment& at(uint64_t sequence) { return fragments_[sequence & mask_]; }
  void grow();
  void transmit(Fragment& fragment, Instant now, std::vector<const Packet*>& out);
  void arrive(Fragment& fragment, Instant now);
  void sample_round_trip(Duration sample);
  void detect_losses(uint64_t before, Instant now);
  bool congested() const;
  void probe(Instant now, std::vector<const Packet*>& out);

  /// A ring of the fragments from first_ to end_. Its size is zero or a power of two.
  std::vector<Fragment> fragments_;
  size_t mask_ = 0;
  uint64_t first_ = 0;
  uint64_t end_ = 0;
  uint64_t first_queued_ = 0;
  size_t in_flight_ = 0;
  size_t lost_ = 0;

  uint64_t orders_ = 0;
  uint64_t latest_arrived_order_ = 0;
  /// Losses up to this order belong to a congestion event that has been answered.
  uint64_t backed_off_through_ = 0;
  double window_ = 64;
  double slow_start_until_ = window_fragments;
  /// The share of recent transmissions that was lost.
  double loss_ = 0;

  Duration round_trip_ = 50ms;
  Duration variation_ = 25ms;
  Duration shortest_round_trip_ = Duration::max();
  Duration newest_sample_{-1};
  Instant timer_from_;
  unsigned probes_ = 0;
};

}  // namespace sherd
