// Lets several dataplanes on one thread, and the harness's notes, share one port, and counts their traffic.
//
// Nothing is copied. A burst is sorted by the link id in each clear header, and the next is not taken from the port
// until every dataplane has had its part. So each must be done with its arrivals before another is polled.
#pragma once

#include <deque>
#include <memory>

#include "cli/line_rate/notes.hpp"
#include "link/datagram_port.hpp"

namespace sherd::line_rate {

class PortSwitch {
 public:
  /// `far_end` is where notes go.
  PortSwitch(DatagramPort& port, const Address& far_end);
  PortSwitch(const PortSwitch&) = delete;
  PortSwitch& operator=(const PortSwitch&) = delete;
  ~PortSwitch();

  /// A port that receives what is for `node`. It lasts as long as the switch, and has to be polled from now on.
  DatagramPort& plug_in(NodeId node);
  /// Takes a burst, unless some of the last still waits. The dataplanes' polling does this too.
  void pull();

  /// Lost if the port has no packet to spare.
  void send(const Note& note);
  std::optional<Note> next_note();

  const Address& far_end() const { return far_end_; }
  size_t largest_datagram() const { return port_.largest_datagram(); }
  const PortCounts& counts() const { return counts_; }
  /// Rises whenever the port has had something.
  uint64_t bursts() const { return bursts_; }
  /// How many datagrams `node` has been given.
  uint64_t delivered_to(NodeId node) const { return delivered_.at(node.value); }
  /// The highest slot of which anything has been sent to `node`.
  Slot furthest_sent_to(NodeId node) const { return furthest_.at(node.value); }

 private:
  class Outlet;
  template <typename T>
  using ByNode = std::array<T, limits::voters + 1>;

  void sort(MutableBytes datagram);
  void count_sent(const Packet& packet);

  DatagramPort& port_;
  Address far_end_;
  ByNode<std::unique_ptr<Outlet>> outlets_;
  size_t waiting_ = 0;
  /// When this is full, notes are dropped. Each is repeated.
  std::deque<Note> notes_;

  PortCounts counts_;
  uint64_t bursts_ = 0;
  ByNode<uint64_t> delivered_{};
  /// By recipient. Only the leader sends fragments, so that tells the links apart.
  ByNode<uint64_t> next_fragment_{};
  ByNode<Slot> furthest_{};
};

}  // namespace sherd::line_rate
