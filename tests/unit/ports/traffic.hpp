// Numbered datagrams whose every byte can be checked, and ways to push them through real ports.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/event_loop.hpp"
#include "link/datagram_port.hpp"
#include "link/port_settings.hpp"

namespace sherd::testing {

using Datagrams = std::vector<std::string>;

Address address_of(std::string_view text);

std::string datagram(size_t number, size_t size);
/// `count` datagrams, numbered from `first`, whose sizes go round `sizes`.
Datagrams datagrams(size_t first, size_t count, const std::vector<size_t>& sizes);

std::vector<Packet> packets_of(DatagramPort& port, const Datagrams& contents);
void send(DatagramPort& port, const Address& to, const std::vector<Packet>& packets);

/// Ports and the loop they were opened on.
class Traffic {
 public:
  explicit Traffic(EventLoop::Idling idling = EventLoop::Idling::sleep) : loop(clock_, idling) {}

  /// What arrives until there are `count`, or `patience` runs out. Each arrival is then overwritten, as opening it in
  /// place would. `sender` is polled meanwhile, since it may have ARP to finish.
  Datagrams collect(DatagramPort& receiver, size_t count, DatagramPort& sender, Duration patience = 10s);

  /// Sends, and tells whether exactly those arrived.
  bool delivers(DatagramPort& from, DatagramPort& to, const Datagrams& contents);

 private:
  SystemClock clock_;

 public:
  EventLoop loop;
};

bool same_in_any_order(Datagrams one, Datagrams other);

// What every pair of ports must do. Each was opened with `packets`, at least 300.
void check_sizes_both_ways(Traffic& traffic, DatagramPort& one, DatagramPort& other);
void check_sending_again(Traffic& traffic, DatagramPort& from, DatagramPort& to);
void check_allowance(Traffic& traffic, DatagramPort& port, DatagramPort& peer, size_t packets);
/// Passes several times the pools' size through them, so that a leak on either side would run one dry.
void check_long_run(Traffic& traffic, DatagramPort& from, DatagramPort& to, size_t packets);

/// Runs `ip` with these space-separated arguments, inside the namespace.
void ip(const std::string& network_namespace, const std::string& arguments);

/// Warns and returns false without the privileges to make network namespaces.
bool can_make_namespaces();

}  // namespace sherd::testing
