// The stage for traces of the partitioned log: real nodes, and a dealer's hand that a trace moves one card at a time.
// Nodes are named in lists such as "t1 u1 u2". Keys are single letters, which stand as their own tags.
#pragma once

#include <map>
#include <string>

#include "controlplane/partition/depot.hpp"
#include "tests/sim/simulation.hpp"

namespace sherd::sim {

class Table {
 public:
  /// One dealing, with every voter's shares.
  struct Card {
    partition::Origin origin;
    partition::Id id{};
    std::map<std::string, partition::Deal> deals;
  };

  enum class Rounds : bool { classic, fast };
  /// Starts nothing.
  Table(const Cluster& cluster, Rounds rounds);
  /// Starts every node, and waits for t1 to lead.
  void begin();

  /// A registered session of its own for each, so that no card waits for another.
  Card put(char key, const std::string& value);
  Card add(char key, int64_t amount, int times = 1);
  void await_fast_round();
  /// Then lets the disks finish.
  void hand(const Card& card, const std::string& to);
  bool is_done(const Card& card) const;

  /// Through the leader, as a dealer would. An integer comes as text, and nothing as "(nil)".
  std::string read(char key);
  bool run_until(const std::function<bool()>& done, Duration longest = 20s);
  void run_for(Duration duration);

  std::vector<Host*> hosts(const std::string& names);
  /// Between each of the one list and each of the other.
  void separate(const std::string& some, const std::string& others);
  const partition::Holder& holder(const std::string& name);
  /// Null if that node has none.
  const partition::Record* record(const std::string& name, char key);
  /// The names of the running nodes whose holders pass.
  std::string those(const std::function<bool(const partition::Holder&)>& test);
  Host* leader();

  Simulation simulation;
  /// In the order in which their outcomes came.
  std::vector<partition::Origin> done;
  /// The last that each node sent.
  std::map<std::string, partition::Bulletin> bulletins;

 private:
  Card deal(partition::Session session, uint64_t sequence, std::vector<partition::Step> steps,
            const std::string& bodies, const std::vector<Element>& elements);
  partition::Session open_session();
  void send(const std::string& name, const partition::FromDealer& message);
  void pump();

  std::unique_ptr<ControlNetwork> network_;
  std::map<std::string, std::unique_ptr<ControlChannel>> lines_;
  Instant ping_at_;
  uint64_t ticket_ = 0;
  std::map<std::string, partition::Answer> answers_;
};

}  // namespace sherd::sim
