// A cluster of real nodes on simulated hosts, in one thread, on simulated time. One seed gives one history.
#pragma once

#include <functional>
#include <list>
#include <string>
#include <string_view>

#include "tests/sim/host.hpp"
#include "tests/sim/manual_clock.hpp"

namespace sherd::sim {

/// Voters t1.. and u1.., with majority quorums.
Cluster make_cluster(unsigned trusted, unsigned untrusted, unsigned threshold = 2);

class Simulation {
 public:
  /// One host for each member, formatted and not yet started.
  explicit Simulation(const Cluster& members, uint64_t seed = 1);
  Simulation(const Cluster& members, uint64_t seed, std::unique_ptr<AeadSource> cipher_source);

  Host& host(std::string_view name);
  /// A second machine with a member's identity, and a folder of its own.
  Host& clone(std::string_view name);
  /// A blank machine in the recovery seat, formatted and not yet started. host() knows it by `name`.
  Host& add_recovered(std::string name);
  void start_all();

  /// False if `longest` passed first. `done` is asked whenever something has happened.
  bool run_until(const std::function<bool()>& done, Duration longest = 20s);
  void run_for(Duration duration);

  /// The host that serves in the highest ballot, or null.
  Host* leader();
  /// Runs until there is one. Throws Error if there never is.
  Host& await_leader();
  /// Runs until the next reply. Throws Error if none comes.
  std::string await(Client& client);
  std::string call(Client& client, const std::vector<std::string>& command);

  /// Both ways, between `one` and everyone else.
  void isolate(const Host& one);

  Cluster cluster;
  ManualClock clock;
  SeededRandomness random;
  Network network{clock, random};
  std::unique_ptr<AeadSource> ciphers;
  std::list<Host> hosts;

 private:
  Host& add_host(HostId id, NodeId member);
};

uint64_t counter(const NodeStatus& status, std::string_view name);

}  // namespace sherd::sim
