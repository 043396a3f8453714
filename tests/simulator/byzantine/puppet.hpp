// A client with no dealer, which sends each node whatever it is given. It has one request under way at a time, and
// takes the word of any correct node for what came of it.
#pragma once

#include "link/control_channel.hpp"
#include "protocol/byzantine/dealer_messages.hpp"
#include "tests/simulator/byzantine/fleet.hpp"

namespace sherd::byzantine::simulated {

class Puppet {
 public:
  /// What each node gets, in the order of the seats.
  using Parcels = std::vector<std::vector<Deal>>;

  Puppet(Fleet& fleet, HostId host, Identity identity);

  /// Drops any request and session. A node sees only that the old session has fallen silent.
  void begin(Slot born);
  bool has_session() const { return sequence_ != 0; }
  void leave();
  bool waiting() const { return !parcels_.empty(); }

  /// The next request, for every node. `shares` is empty, or has each node's.
  Parcels wrap(std::string keyspace, Operation operation, std::vector<Shares> shares = {});
  /// They are sent again and again, until `done` has run or the session is over.
  void deal(Parcels parcels, std::function<void(const Verdict&)> done = {});
  void step();
  Instant deadline() const { return has_session() ? std::min(repeat_at_, fleet_.network.due(host_)) : never; }

 private:
  void repeat();
  void take(const Outcome& outcome);

  Fleet& fleet_;
  HostId host_;
  std::unique_ptr<ControlNetwork> control_;
  std::vector<std::unique_ptr<ControlChannel>> channels_;
  Session session_;
  /// Of the next request, or of that under way.
  uint64_t sequence_ = 0;
  Parcels parcels_;
  std::function<void(const Verdict&)> done_;
  Instant repeat_at_;
};

}  // namespace sherd::byzantine::simulated
