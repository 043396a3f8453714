// A node's links to all of its peers, over one datagram port.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>

#include "link/link.hpp"

namespace sherd {

class Links {
 public:
  /// A link with this many fragments queued or unacknowledged takes no more messages for now.
  static constexpr size_t most_held = window_fragments;

  Links(DatagramPort& port, AeadSource& ciphers) : port_(port), ciphers_(ciphers) {}

  void open(const LinkUp& keys);
  void close(NodeId peer);
  NodeSet peers() const { return peers_; }
  /// Null if there is none.
  Link* to(NodeId peer) { return links_[peer.value].get(); }

  /// Packets for a message, in fragments that fit every link, so that one pass can deal to all of them.
  /// Nothing if the port has too few.
  std::optional<OutgoingMessage> lay_out(const Label& label, size_t bytes) { return lay_out(label, bytes, peers_); }
  /// For the links to just these, which must be open.
  std::optional<OutgoingMessage> lay_out(const Label& label, size_t bytes, NodeSet receivers);

  /// Takes one burst from the port and appends what it completes. Anything that is cut short, forged, replayed or
  /// for no link of ours is counted and dropped. False if nothing was waiting.
  bool receive(Instant now, std::vector<Arrival>& out);
  bool flush(Instant now);
  Instant deadline() const;

  LinkCounters& counters() { return counters_; }

 private:
  Link* by_incoming_id(uint32_t id);

  DatagramPort& port_;
  AeadSource& ciphers_;
  LinkCounters counters_;
  NodeSet peers_;
  std::vector<DatagramPort::Burst> bursts_;
  std::array<std::unique_ptr<Link>, limits::highest_node_id + 1> links_;
};

}  // namespace sherd
