// Real dealers, each on a host of its own, and the clients that talk to them.
#pragma once

#include "client/dealer/dealer.hpp"
#include "tests/simulator/dealt/books.hpp"
#include "tests/simulator/dealt/ground.hpp"

namespace sherd::sim::dealt {

class Dealers {
 public:
  struct Client {
    std::unique_ptr<dealer::Conversation> conversation;
    std::optional<Script> script;
    std::vector<std::string> replies;
    uint64_t began = 0;
    Instant began_at;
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

  explicit Dealers(Ground& ground);
  virtual ~Dealers() = default;

  void start(Seat& seat);
  void kill(Seat& seat);
  /// What has no reply yet goes into the books as uncertain.
  void abandon_scripts(Seat& seat);
  /// Every client that is at rest writes within that time.
  void hurry(Duration within);
  void step();
  Instant deadline() const;
  /// From now on, each dealer only surveys its tenant's keys, until that has worked once more.
  void wind_down();
  /// Empty once every survey has worked.
  std::string find_unserved() const;
  void check() const;

  std::deque<Seat> seats;
  /// Runs whenever a dealer may have sent something.
  std::function<void()> on_polled;

 protected:
  /// Adds where the nodes are, and whatever else this kind of cluster needs.
  virtual void brief(dealer::Settings& settings) = 0;
  /// Whether none of the nodes that it was told of is left.
  virtual bool is_stranded(const Seat&) const { return false; }
  virtual void on_submitted() {}
  virtual void on_concluded(Duration) {}
  bool winding_down() const { return winding_down_; }

 private:
  Instant due(const Seat& seat) const;
  void submit(Seat& seat, Client& client);
  void collect(Seat& seat, Client& client);
  void conclude(const Seat& seat, Client& client);

  Ground& ground_;
  std::array<Books, 2> books_;
  HostId next_host_ = Ground::first_dealer;
  uint64_t ticks_ = 0;
  Instant hurried_until_;
  bool winding_down_ = false;
};

}  // namespace sherd::sim::dealt
