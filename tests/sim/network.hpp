// The simulated network: datagram ports and control streams between hosts, with partitions, delay and loss.
// Every choice comes from the seed.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <queue>
#include <set>
#include <vector>

#include "base/clock.hpp"
#include "link/datagram.hpp"
#include "link/datagram_port.hpp"
#include "tests/sim/memory_stream.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::sim {

/// A machine. It is the port number in both of that machine's addresses.
using HostId = uint16_t;

inline Address address_of(HostId host) { return {.host = {127, 0, 0, 1}, .port = host}; }

struct Weather {
  Duration delay = 100us;
  /// Added at random to each datagram, which reorders them.
  Duration jitter = 0s;
  double loss = 0;
  double duplication = 0;
};

class Network {
 public:
  Network(const Clock& clock, SeededRandomness& random) : clock_(clock), random_(random) {}

  std::unique_ptr<DatagramPort> open_port(HostId host, size_t packets, size_t largest_datagram = 1472);
  std::unique_ptr<ControlNetwork> open_control(HostId host, Identity identity);

  /// From `from` to `to` only. Control streams need both directions, and stall without them.
  void block(HostId from, HostId to, bool blocked);
  void heal();
  /// Resets the control streams between the two, as a firewall might.
  void reset_streams(HostId one, HostId other);
  /// Delivers bytes that no port sent.
  void inject(HostId to, ByteView datagram);
  Instant next_arrival() const;
  /// When `host` next has a datagram or news on a control stream. It may be in the past.
  Instant due(HostId host) const;
  /// Takes the news on its control streams as seen.
  void attend(HostId host);

  Weather weather;
  /// Sees every datagram that is sent, and drops it by returning false.
  std::function<bool(HostId from, HostId to, const ClearHeader& header, ByteView datagram)> filter;
  /// Makes the function that sees all bytes sent in one direction of a new control stream.
  std::function<std::function<void(ByteView)>(HostId from, HostId to)> make_tap;
  /// How long the bytes now written to a control stream take, though they keep their order. If unset, no time.
  std::function<Duration(HostId from, HostId to)> stream_delay;
  /// The host that answers when `from` dials `to`. Zero for none.
  std::function<HostId(HostId from, HostId to)> route;

 private:
  class Port;
  class Control;
  struct Connection {
    HostId from;
    HostId to;
    std::weak_ptr<Wire> wire;
  };

  void send(HostId from, HostId to, ByteView datagram);
  std::unique_ptr<ControlStream> connect(Control& from, HostId to);
  std::function<Instant()> make_arrival(HostId from, HostId to);
  bool separated(HostId one, HostId other) const;
  void update_streams();

  const Clock& clock_;
  SeededRandomness& random_;
  static constexpr size_t most_hosts = 256;
  std::array<Port*, most_hosts> ports_{};
  std::array<bool, most_hosts> stirred_{};
  std::array<std::priority_queue<Instant, std::vector<Instant>, std::greater<>>, most_hosts> stream_arrivals_;
  std::map<HostId, Control*> listeners_;
  std::vector<Connection> connections_;
  std::set<std::pair<HostId, HostId>> blocked_;
};

}  // namespace sherd::sim
