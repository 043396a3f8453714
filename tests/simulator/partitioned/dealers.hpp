// Real dealers, each on a host of its own, and the clients that talk to them. In a calm run it counts the one-way
// delays that each write takes.
#pragma once

#include "client/dealer/dealer.hpp"
#include "tests/simulator/partitioned/books.hpp"
#include "tests/simulator/partitioned/fleet.hpp"

namespace sherd::partition::simulated {

class Dealers {
 public:
  struct Client {
    std::unique_ptr<dealer::Conversation> conversation;
    std::optional<Script> script;
    std::vector<std::string> replies;
    uint64_t began = 0;
    Instant began_at;
    /// How many delays the script must take, if that is known.
    int delays = 0;
    Instant act_at;
    bool surveying = false;
    bool surveyed = false;
  };
  struct Seat {
    bool running() const { return dealer != nullptr; }

    size_t tenant = 0;
    HostId host = 0;
    std::vector<dealer::Seed> seeds;
    std::unique_ptr<ControlNetwork> control;
    std::unique_ptr<dealer::Dealer> dealer;
    std::vector<Client> clients;
    bool paused = false;
    Instant wake_at;
  };

  explicit Dealers(Fleet& fleet);

  void start(Seat& seat);
  void kill(Seat& seat);
  /// What has no reply yet goes into the books as uncertain.
  void abandon_scripts(Seat& seat);
  /// Every client that is at rest writes within that time.
  void hurry(Duration within);
  void step();
  Instant deadline() const;
  /// From now on, each dealer only surveys its tenant's keys, until that has worked.
  void wind_down();
  /// Empty once every survey has worked.
  std::string find_unserved() const;
  void check() const;

  std::deque<Seat> seats;
  /// Runs whenever a dealer may have sent something.
  std::function<void()> on_polled;

 private:
  Instant due(const Seat& seat) const;
  void submit(Seat& seat, Client& client);
  void collect(Seat& seat, Client& client);
  void conclude(const Seat& seat, Client& client);
  int delays_due() const;

  Fleet& fleet_;
  std::array<Books, 2> books_;
  HostId next_host_ = Fleet::first_dealer;
  uint64_t ticks_ = 0;
  Instant hurried_until_;
  bool winding_down_ = false;
  bool any_written_ = false;
  bool any_timed_ = false;
};

}  // namespace sherd::partition::simulated
