// Clients count while nodes die, pause and lose each other, on a network that loses, repeats and reorders.
#include <catch2/catch.hpp>
#include <cstdlib>

#include "tests/scenarios/stored_shares.hpp"

namespace sherd::sim {
namespace {

/// Every reply must fit a counter that each command reaches at one instant, once.
class Counting {
 public:
  explicit Counting(Simulation& simulation) : simulation_(simulation) {
    for (Host& host : simulation.hosts) {
      if (host.member().trusted) users_.insert(users_.end(), {{&host}, {&host}});
    }
  }

  void run_for(Duration duration) {
    simulation_.run_until(
        [&] {
          for (User& user : users_) step(user);
          return !violation.empty();
        },
        duration);
  }

  std::string violation;
  uint64_t highest = 0;

 private:
  struct User {
    Host* host;
    std::shared_ptr<Client> client;
    bool waiting = false;
    bool increments = false;
    uint64_t least = 0;
    Instant rest_until;
  };

  void step(User& user) {
    if (user.waiting) {
      if (const std::optional<std::string> reply = user.client->reply()) judge(user, *reply);
    }
    if (user.client && user.client->disconnected()) user = {user.host};
    if (user.waiting || !user.host->running() || simulation_.clock.now() < user.rest_until) return;
    if (!user.client) user.client = std::make_shared<Client>(user.host->connect());
    user.waiting = true;
    user.increments = simulation_.random.chance(0.7);
    user.least = highest + (user.increments ? 1 : 0);
    attempts_ += user.increments ? 1 : 0;
    user.client->send({user.increments ? "INCR" : "GET", "n"});
  }

  void judge(User& user, const std::string& reply) {
    user.waiting = false;
    user.rest_until = simulation_.clock.now() + 1ms * simulation_.random.below(20);
    if (reply.starts_with("-NOQUORUM")) attempts_ -= user.increments ? 1 : 0;
    if (reply.starts_with("-NOQUORUM") || reply.starts_with("-UNCERTAIN")) return;
    const uint64_t value = reply == "(nil)" ? 0 : std::stoull(reply);
    if (value < user.least) violation = fmt::format("the counter went back to {} from {}", value, user.least);
    if (value > attempts_) violation = fmt::format("the counter is {} after {} increments", value, attempts_);
    if (user.increments && !results_.insert(value).second) violation = fmt::format("two increments gave {}", value);
    highest = std::max(highest, value);
  }

  Simulation& simulation_;
  std::vector<User> users_;
  uint64_t attempts_ = 0;
  std::set<uint64_t> results_;
};

void disturb(Simulation& simulation) {
  SeededRandomness& random = simulation.random;
  const auto any = [&]() -> Host& {
    return *std::next(simulation.hosts.begin(), static_cast<long>(random.below(simulation.hosts.size())));
  };
  Host& victim = simulation.leader() != nullptr && random.chance(0.5) ? *simulation.leader() : any();
  switch (random.below(8)) {
    case 0:
    case 1:
      return victim.kill();
    case 2:
      victim.paused = victim.running();
      return;
    case 3:
      return simulation.isolate(victim);
    case 4:
      return simulation.network.block(victim.id, any().id, true);
    case 5:
      return simulation.network.reset_streams(victim.id, any().id);
    case 6:
      return victim.stall_disk(true);
    default:
      for (Host& host : simulation.hosts) host.kill();
  }
}

void heal(Simulation& simulation) {
  simulation.network.heal();
  for (Host& host : simulation.hosts) {
    host.paused = false;
    host.stall_disk(false);
  }
  simulation.start_all();
}

unsigned seeds() {
  const char* wanted = std::getenv("SHERD_TEST_SEEDS");
  return wanted == nullptr ? 12 : static_cast<unsigned>(std::stoul(wanted));
}

}  // namespace

TEST_CASE("a counter stays consistent through random faults, and counts on after them") {
  const unsigned seed = GENERATE(range(0U, seeds()));
  CAPTURE(seed);
  Cluster cluster = seed % 3 == 0 ? make_cluster(3, 5, 3) : make_cluster(2, 4);
  cluster.scheme = seed % 2 == 0 ? SchemePolicy::shamir : SchemePolicy::ssms;
  Simulation simulation(cluster, seed);
  simulation.network.weather = {.jitter = 300us, .loss = 0.03, .duplication = 0.02};
  for (Host& host : simulation.hosts) host.disk.set_slowness(80);
  Counting counting(simulation);

  for (int round = 0; round < 8; ++round) {
    heal(simulation);
    counting.run_for(1ms * simulation.random.below(600));
    for (uint64_t faults = 1 + simulation.random.below(3); faults != 0; --faults) {
      disturb(simulation);
      counting.run_for(1ms * simulation.random.below(simulation.random.chance(0.5) ? 30 : 1500));
    }
  }
  heal(simulation);
  counting.run_for(2s);
  const uint64_t healed = counting.highest;
  counting.run_for(500ms);
  CHECK(counting.violation == "");
  CHECK(counting.highest > healed);
  simulation.run_for(6s);
  REQUIRE(await_caught_up(simulation));
  CHECK(find_disagreement(simulation) == "");
}

}  // namespace sherd::sim
