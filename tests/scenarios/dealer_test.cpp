// The real dealer, in front of real nodes.
#include "client/dealer/dealer.hpp"

#include <catch2/catch.hpp>

#include "protocol/partition/dealer_messages.hpp"
#include "tests/sim/simulation.hpp"

namespace sherd::sim {
namespace {

class Shop {
 public:
  explicit Shop(Simulation& cluster, bool veil = false, HostId host = dealer_host)
      : simulation(cluster), network_(simulation.network.open_control(host, {Authority::administrator, "admin"})) {
    simulation.start_all();
    dealer_.emplace(*network_, simulation.random, dealer::Settings{.seeds = {{"", address_of(2)}}, .veil = veil});
    conversation_ = dealer_->open();
  }

  void submit(std::vector<std::string_view> command) { conversation_->submit(command, simulation.clock.now()); }
  /// Whatever has been answered by the time that everything has, or that much time has passed.
  std::string await(Duration longest = 20s) {
    run(longest, [&] { return conversation_->unanswered() == 0; });
    std::string replies(conversation_->replies());
    conversation_->consume(replies.size());
    return replies;
  }
  std::string call(std::vector<std::string_view> command) {
    submit(std::move(command));
    return await();
  }
  void run(Duration longest, const std::function<bool()>& done) {
    for (const Instant end = simulation.clock.now() + longest; simulation.clock.now() < end; simulation.run_for(2ms)) {
      while (dealer_->poll(simulation.clock.now())) continue;
      if (done()) return;
    }
  }
  void stall_disks(bool stalled) {
    for (Host& host : simulation.hosts) host.stall_disk(stalled);
  }

  static constexpr HostId dealer_host = 200;
  Simulation& simulation;

 private:
  std::unique_ptr<ControlNetwork> network_;
  std::optional<dealer::Dealer> dealer_;
  std::unique_ptr<dealer::Conversation> conversation_;
};

}  // namespace

TEST_CASE("A deletion that finds nothing still comes after a write that was called uncertain") {
  Simulation simulation(make_cluster(1, 4));
  Shop shop(simulation);
  for (Host& host : simulation.hosts) host.config.tuning.fast_rounds = false;
  REQUIRE(shop.call({"SET", "other", "1"}) == "+OK\r\n");
  shop.stall_disks(true);
  REQUIRE_THAT(shop.call({"SET", "k", "v"}), Catch::StartsWith("-UNCERTAIN"));
  REQUIRE(shop.call({"GET", "k"}) == "$-1\r\n");
  shop.submit({"DEL", "k"});
  CHECK(shop.await(1s).empty());
  shop.stall_disks(false);
  CHECK(shop.await() == ":1\r\n");
  CHECK(shop.call({"GET", "k"}) == "$-1\r\n");
}

TEST_CASE("A dealer whose session expired while it was suspended goes on with a new one") {
  Simulation simulation(make_cluster(1, 4));
  Shop shop(simulation);
  for (Host& host : simulation.hosts) host.config.tuning.dealer_timeout = 8s;
  REQUIRE(shop.call({"INCR", "k"}) == ":1\r\n");
  simulation.run_for(12s);
  REQUIRE(counter(simulation.host("u1").status(), "partitioned_sessions") == 0);
  shop.run(1s, [] { return false; });
  CHECK(shop.call({"INCR", "k"}) == ":2\r\n");
}

TEST_CASE("A deposed leader and t holders cannot give a dealer a stale value") {
  Simulation simulation(make_cluster(1, 5));
  Shop stale(simulation);
  for (Host& host : simulation.hosts) host.config.tuning.fast_rounds = false;
  REQUIRE(stale.call({"SET", "k", "old"}) == "+OK\r\n");
  for (const HostId left : {HostId{1}, HostId{2}, Shop::dealer_host}) {
    for (HostId right = 3; right <= 6; ++right) simulation.network.block(left, right, true);
  }
  simulation.host("t1").config.tuning.election_timeout = simulation.host("u1").config.tuning.election_timeout = 1min;
  Shop fresh(simulation, false, Shop::dealer_host + 1);
  fresh.run(1500ms, [] { return false; });
  REQUIRE(fresh.call({"SET", "k", "new"}) == "+OK\r\n");
  REQUIRE(counter(simulation.host("t1").status(), "partitioned_leading") == 1);
  CHECK_THAT(stale.call({"GET", "k"}), Catch::StartsWith("-NOQUORUM"));
}

TEST_CASE("Under the veil a voter is sent the same for a read, a write and a deletion") {
  Simulation simulation(make_cluster(1, 4));
  Shop shop(simulation, true);
  std::string seen;
  simulation.network.make_tap = [&](HostId from, HostId to) {
    return [&, watched = from == Shop::dealer_host && to == 1, input = std::make_shared<Buffer>()](ByteView bytes) {
      if (watched) input->append(bytes);
      for (ByteView frame; !(frame = Reader(input->view()).read<ByteView>()).empty();
           input->erase_front(4 + frame.size())) {
        const auto message =
            decode<partition::FromDealer>(std::get<Partitioned>(decode<ControlMessage>(frame).value()).message);
        if (!message) continue;
        if (const auto* read = std::get_if<partition::Read>(&*message)) {
          for (const partition::Lookup& lookup : read->lookups) seen += fmt::format("read {};", lookup.wants_value);
        } else if (const auto* deal = std::get_if<partition::Deal>(&*message)) {
          const auto docket = decode<partition::Docket>(deal->docket).value();
          for (const partition::Step& step : docket.steps) {
            seen += fmt::format("step {} {} {};", static_cast<int>(step.action),
                                step.expected != partition::any_version, step.body_bytes);
          }
        }
      }
    };
  };
  REQUIRE(shop.call({"SET", "other", "1"}) == "+OK\r\n");
  using Command = std::vector<std::string_view>;
  for (const Command& command : {Command{"GET", "k"}, Command{"SET", "k", "value"}, Command{"GET", "k"},
                                 Command{"EXISTS", "k"}, Command{"SET", "k", "x", "NX"}, Command{"DEL", "k"}}) {
    seen.clear();
    CHECK_THAT(shop.call(command), !Catch::StartsWith("-"));
    CHECK(seen == "read true;step 2 true 128;");
  }
}

}  // namespace sherd::sim
