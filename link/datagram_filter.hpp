// A filter in front of a datagram port, which drops early what the node would drop anyway. It only saves work: the
// links and the protocol repeat every check, and whatever it drops by mistake is a lost datagram like any other.
#pragma once

#include <vector>

#include "protocol/plane_messages.hpp"

namespace sherd {

/// What a filter is told of a log.
struct FilterStanding {
  LogId log;
  Epoch epoch;
  /// Accepts from lower rounds are stale.
  uint32_t promised_round = 0;
  /// On a leader: votes in the promised round for slots up to here decide nothing. Zero while every vote matters.
  Slot settled;
};

class DatagramFilter {
 public:
  virtual ~DatagramFilter() = default;

  /// It keeps the id and the filter key, never the key that opens datagrams.
  virtual void open_link(NodeId peer, const LinkKeys& incoming) = 0;
  virtual void close_link(NodeId peer) = 0;
  /// The node has all of the peer's fragments before `sequence`. This and follow() make no system call.
  virtual void received_below(NodeId peer, uint64_t sequence) = 0;
  virtual void follow(const FilterStanding& standing) = 0;
  /// One for each verdict. Any thread may ask.
  virtual std::vector<Counter> counters() const = 0;
};

}  // namespace sherd
