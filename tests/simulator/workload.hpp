// Pipelined clients on the trusted nodes, and the history of what they saw.
//
// Registers get SET, GET and SET GET, each time with a new value. A counter gets INCR and GET. Scratch keys come,
// change their type, move, expire and go, for the snapshots' sake, and are checked only by comparing keyspaces.
#pragma once

#include "sidecar/state/keyspace.hpp"
#include "tests/simulator/fleet.hpp"
#include "tests/simulator/history.hpp"

namespace sherd::sim {

class Workload {
 public:
  explicit Workload(Fleet& fleet);

  /// Takes replies, and sends what is due.
  void step();
  Instant deadline() const;
  /// Every client sends within `spread`.
  void hurry(Duration spread);
  /// From now on only probes are sent.
  void wind_down() { winding_down_ = true; }
  /// Keeps trying to increment the counter and read every register through this machine.
  void probe(Machine& machine);
  /// The name of a member whose probe has not yet succeeded, or nothing.
  std::string unanswered_probe() const;

  /// Why the history is not linearizable, or nothing.
  std::string check() const;
  /// The same, had a client read every key from `keyspace` just now.
  std::string check_against(const sidecar::Keyspace& keyspace) const;
  uint64_t digest(const sidecar::Keyspace& keyspace) const;

 private:
  enum class Verb : uint8_t { get, set, swap, increment, erase, edit };
  struct Command {
    size_t key = 0;
    Verb verb = Verb::get;
    /// Its place in that key's history.
    size_t call = 0;
  };
  struct User {
    Machine* machine = nullptr;
    std::optional<Client> client;
    std::deque<Command> outstanding;
    Instant send_at;
    bool probing = false;
    bool probe_failed = false;
  };
  using History = std::vector<std::vector<Call>>;

  void take_replies(User& user);
  void judge(User& user, const Command& command, const std::string& reply);
  void send_some(User& user);
  void send(User& user, size_t key, Verb verb);
  std::vector<std::string> draw_edit(size_t key);
  std::string new_value();
  uint64_t number_of(size_t key, std::string_view value) const;
  std::string check(History history) const;

  Fleet& fleet_;
  /// The counter, the registers, then the scratch keys.
  std::vector<std::string> keys_;
  History history_;
  std::deque<User> users_;
  /// By number, from 1.
  std::vector<std::string> values_{{}};
  uint64_t ticks_ = 0;
  size_t large_values_left_;
  bool winding_down_ = false;
};

}  // namespace sherd::sim
