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
  /// The same, from a kit that was written in that epoch.
  Host& add_recovered(std::string name, const Charter& kit);
  /// Puts a new machine in that place of the wish, which may be one past the last. It is not yet started.
  Host& add_newcomer(Wish& wish, size_t place, Member member);
  void start_all();

  /// False if `longest` passed first. `done` is asked whenever something has happened.
  bool run_until(const std::function<bool()>& done, Duration longest = 20s);
  void run_for(Duration duration);

  /// The host that serves in the highest epoch and ballot, or null.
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
  HostId next_id() const { return static_cast<HostId>(100 + hosts.size()); }
  Host& add_host(HostId id, NodeId member, const Wish& listed);
  Wish as_laid_out() const;
};

uint64_t counter(const NodeStatus& status, std::string_view name);

}  // namespace sherd::sim
