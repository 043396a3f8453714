// Real dealers, with real keys, against whole nodes on simulated time.
#include "client/dealer/dealer.hpp"

#include <catch2/catch.hpp>

#include "client/dealer/crdt/worker.hpp"
#include "tests/sim/simulation.hpp"

namespace sherd::dealer {
namespace {

using Command = std::vector<std::string_view>;

/// On the dealer's own thread.
class LateWorker final : public Worker {
 public:
  void post(std::function<void()> work, std::function<void()> done) override {
    jobs_.emplace_back(std::move(work), std::move(done));
  }
  bool collect() override {
    const auto jobs = std::exchange(jobs_, {});
    for (const auto& [work, done] : jobs) {
      work();
      done();
    }
    return !jobs.empty();
  }

 private:
  std::vector<std::pair<std::function<void()>, std::function<void()>>> jobs_;
};

struct Seat {
  Seat(sim::Simulation& simulation, sim::HostId id, const std::string& name)
      : host(id),
        replica(simulation.host(name)),
        control(simulation.network.open_control(host, {Authority::tenant, "a"})),
        dealer(*control, simulation.random,
               {.seeds = {{"", sim::address_of(1)}}, .tenant = "a", .replica = name, .paillier_bits = 2048},
               tenant_ciphers(worker)) {}

  std::optional<std::string> poll(Instant now) {
    while (dealer.poll(now)) continue;
    std::string_view replies = conversation->replies();
    const std::optional<std::string> reply = sim::take_reply(replies);
    conversation->consume(conversation->replies().size());
    return reply;
  }

  sim::HostId host;
  sim::Host& replica;
  std::unique_ptr<ControlNetwork> control;
  LateWorker worker;
  Dealer dealer;
  std::unique_ptr<Conversation> conversation = dealer.open();
};

}  // namespace

TEST_CASE("racing dealers sell the whole stock and no more, though answers are lost and their replicas crash") {
  sim::Simulation simulation(sim::make_cluster(1, 4));
  simulation.start_all();
  std::deque<Seat> seats;
  for (const char* replica : {"u1", "u1", "u1", "u2"})
    seats.emplace_back(simulation, static_cast<sim::HostId>(200 + seats.size()), replica);
  const auto call = [&](Seat& seat, const Command& command) {
    seat.conversation->submit(command, simulation.clock.now());
    for (;; simulation.run_for(2ms)) {
      if (const std::optional<std::string> reply = seat.poll(simulation.clock.now())) return *reply;
    }
  };
  REQUIRE(call(seats[0], {"BOUND.CREATE", "stock", "5"}) == "OK");
  REQUIRE(call(seats[0], {"BOUND.INCRBY", "stock", "40"}) == "OK");
  REQUIRE(call(seats[0], {"BOUND.TRANSFER", "stock", "10", "u2"}) == "OK");
  simulation.run_for(1s);
  for (Seat& seat : seats) REQUIRE(call(seat, {"CRDT.COUNT", "stock"}) == "45");

  // Each takes one from the stock and then adds one to the sales, until it has no rights.
  const std::array<Command, 2> commands{Command{"BOUND.DECRBY", "stock", "1"}, Command{"CRDT.INCRBY", "sales", "1"}};
  std::map<Seat*, size_t> selling;
  for (Seat& seat : seats) seat.conversation->submit(commands.at(selling[&seat]), simulation.clock.now());
  size_t successes = 0;
  size_t crashes = 0;
  for (; !selling.empty(); simulation.run_for(2ms)) {
    for (Seat& seat : seats) {
      if (!selling.contains(&seat)) continue;
      if (simulation.random.chance(0.1)) simulation.network.reset_streams(seat.host, seat.replica.id);
      if (simulation.random.chance(0.005)) {
        ++crashes;
        seat.replica.kill();
        seat.replica.start();
      }
      const std::optional<std::string> reply = seat.poll(simulation.clock.now());
      if (reply && reply->starts_with("-NORIGHTS")) {
        selling.erase(&seat);
      } else if (reply) {
        REQUIRE(*reply == "OK");
        ++successes;
        seat.conversation->submit(commands.at(++selling[&seat] % 2), simulation.clock.now());
      }
    }
  }
  CHECK(crashes != 0);
  CHECK(successes == 2 * 40);
  simulation.run_for(2s);
  for (Seat& seat : seats) {
    CHECK(call(seat, {"CRDT.COUNT", "stock"}) == "5");
    CHECK(call(seat, {"CRDT.COUNT", "sales"}) == "40");
  }
}

}  // namespace sherd::dealer
