// The replica within whole nodes, beside the sealed log that tells it of the members.
#include <catch2/catch.hpp>

#include "controlplane/crdt/exchange.hpp"
#include "controlplane/framing.hpp"
#include "tests/sim/simulation.hpp"
#include "tests/sim/toy_paillier.hpp"
#include "tests/unit/crdt/replicas.hpp"

namespace sherd::crdt::test {
namespace {

namespace paillier = sim::toy_paillier;
using sim::Host;

struct Nodes : sim::Simulation {
  Nodes() : Simulation(sim::make_cluster(1, 4)) {
    start_all();
    await_leader();
  }

  /// In a session of its own. Nothing if the node refuses, and then `refusal` says why.
  std::optional<Answer> ask(Host& host, const Call& call, uint64_t number = 1) {
    ControlChannel channel(dealer->connect(sim::address_of(host.id)));
    const auto receive = [&] {
      std::optional<ToDealer> message;
      REQUIRE(run_until([&] {
        channel.flush();
        return message || (message = receive_on<ToDealer>(channel)) || !channel.closed().empty();
      }));
      refusal = channel.closed();
      return message;
    };
    send_on(channel, partition::Greeting{.from = partition::ReplicaGreeting{random.draw<partition::DealerToken>()}});
    if (!receive()) return std::nullopt;
    send_on(channel, Calls{number, 0, paillier::modulus(), {call}});
    const std::optional<ToDealer> answers = receive();
    return answers ? std::optional(std::get<Answers>(*answers).answers.at(0)) : std::nullopt;
  }

  void update(Host& host, Verb verb, const Bytes& value) {
    REQUIRE(ask(host, {verb, {1}, value}).value().status == Status::done);
  }
  int64_t number(Host& host, Verb verb) {
    const Answer answer = ask(host, {verb, {1}}).value();
    return answer.values.empty() ? 0 : paillier::decrypt(answer.values.front());
  }

  std::unique_ptr<ControlNetwork> dealer = network.open_control(200, {Authority::tenant, "a"});
  std::string refusal;
};

/// On the disk of a node that is down, and with a configuration of the test's choosing.
struct Bare {
  Bare(Nodes& nodes, Host& host, const Charter& listed)
      : control(nodes.network.open_control(host.id, {})),
        archive(host.disk, nodes.random, host.log_settings),
        exchange(listed, host.config.self, host.config.tuning, MiB,
                 {*control, archive, nodes.random, [] { return 0; }, [](const std::string& reason) { FAIL(reason); }}) {
    exchange.resume();
  }

  void poll() {
    while (exchange.poll({}) || archive.poll({})) continue;
  }

  std::unique_ptr<ControlNetwork> control;
  Archive archive;
  Exchange exchange;
};

Charter without(Charter charter, const Host& host) {
  std::erase(charter.cluster.members, host.member());
  std::erase_if(charter.postings, [&](const Posting& posting) { return posting.node == host.config.self; });
  return charter;
}

bool has_shelf(Host& host) {
  return std::ranges::any_of(host.disk.list(),
                             [](const FileInfo& file) { return file.name.starts_with(shelf_prefix); });
}

}  // namespace

TEST_CASE("a lone untrusted node takes updates, keeps them through a crash, and wakes the others with them") {
  Nodes nodes;
  CHECK(std::ranges::none_of(nodes.hosts, has_shelf));
  for (Host& host : nodes.hosts) host.kill();
  Host& lone = nodes.host("u3");
  lone.start();
  nodes.update(lone, Verb::increment, paillier::encrypt(7));
  lone.kill();
  nodes.start_all();
  nodes.run_for(1s);
  CHECK(std::ranges::all_of(nodes.hosts, has_shelf));
  lone.kill();
  CHECK(nodes.number(nodes.host("u1"), Verb::count) == 7);
}

TEST_CASE("a node that is replaced hands in its updates and its rights before it says that it is done") {
  Nodes nodes;
  Host& leaver = nodes.host("u4");
  Host& leader = nodes.host("t1");
  nodes.isolate(leaver);
  nodes.update(leaver, Verb::create_bound, bytes("0"));
  nodes.update(leaver, Verb::gain, paillier::encrypt(9));

  Wish wish = leader.charter()->renewal();
  Host& newcomer = nodes.add_newcomer(wish, 4, leaver.member());
  newcomer.start();
  CHECK_FALSE(nodes.ask(newcomer, {Verb::count, {1}}));
  nodes.isolate(leaver);
  REQUIRE(leader.node().steward().begin_change(wish, nodes.clock.now()).empty());
  REQUIRE(nodes.run_until([&] { return newcomer.charter() != nullptr; }));
  nodes.network.heal();
  REQUIRE(nodes.run_until(
      [&] {
        const Details details = leaver.node().steward().details();
        return details.membership == Membership::removed && details.tidings.erased;
      },
      60s));
  CHECK_FALSE(nodes.ask(leaver, {Verb::count, {1}}));
  CHECK_THAT(nodes.refusal, Catch::Contains("not a member"));
  leaver.kill();
  nodes.run_for(3s);
  CHECK(nodes.number(leader, Verb::rights) == 9);
  CHECK(nodes.number(newcomer, Verb::count) == 9);
}

TEST_CASE("an older copy of a folder is found out, even if it has since used more ticks than its peers know of") {
  Nodes nodes;
  Host& restored = nodes.host("u1");
  restored.stops_on_error = true;
  // With no trusted node, the sealed log cannot be the one to notice.
  nodes.host("t1").kill();
  nodes.update(restored, Verb::increment, paillier::encrypt(1));
  restored.kill();
  const sim::DiskImage copy = sim::save_disk(restored.disk);
  restored.start();
  nodes.update(restored, Verb::increment, paillier::encrypt(10));
  nodes.run_for(1s);
  restored.kill();

  sim::restore_disk(restored.disk, copy);
  nodes.isolate(restored);
  restored.start();
  for (int count = 0; count < 3; ++count) nodes.update(restored, Verb::increment, paillier::encrypt(100));
  nodes.network.heal();
  REQUIRE(nodes.run_until([&] { return !restored.running(); }));
  CHECK_THAT(restored.stop_reason, Catch::Contains("older copy"));
  CHECK(nodes.number(nodes.host("u2"), Verb::count) == 11);
}

TEST_CASE("a call that is malformed, out of sequence or too large is refused, and changes nothing") {
  Nodes nodes;
  Host& host = nodes.host("u1");
  for (const Call& call :
       {Call{Verb::set, tag_of_modulus}, Call{static_cast<Verb>(static_cast<int>(Verb::rights) + 1), {1}}}) {
    CHECK_FALSE(nodes.ask(host, call));
    CHECK_THAT(nodes.refusal, Catch::Contains("malformed"));
  }
  for (const uint64_t number : {uint64_t{0}, uint64_t{2}, UINT64_MAX}) {
    CHECK_FALSE(nodes.ask(host, {Verb::set, {1}}, number));
    CHECK_THAT(nodes.refusal, Catch::Contains("out of sequence"));
  }
  const Bytes large = bytes(std::string(limits::partitioned_value_bytes + KiB, 'v'));
  for (const Verb verb : {Verb::set, Verb::multi_set, Verb::add_member, Verb::create_bound})
    CHECK(nodes.ask(host, {verb, {1}, large}).value().status == Status::too_large);
  CHECK(sim::counter(host.status(), "crdt_cells") == 0);
}

TEST_CASE(
    "a trusted node that has left is heard only if it joined after the last fence, and else is made to back off") {
  Nodes nodes;
  Host& leaver = nodes.host("t1");
  nodes.update(leaver, Verb::increment, paillier::encrypt(1));
  nodes.run_for(1s);
  nodes.isolate(leaver);
  nodes.update(leaver, Verb::increment, paillier::encrypt(10));

  const bool is_fenced = GENERATE(false, true);
  Charter charter = *leaver.charter();
  charter.fences = {"r-1"};
  charter.postings.front().generation = is_fenced ? "" : "r-1";
  for (Charter next : {charter, without(charter, leaver)}) {
    next.cluster.epoch = ++charter.cluster.epoch;
    for (Host& host : nodes.hosts) host.node().exchange().observe(next, {});
  }
  CHECK(leaver.node().exchange().has_more_to_hand_over() == !is_fenced);
  size_t dialled = 0;
  nodes.network.make_tap = [&](sim::HostId from, sim::HostId) {
    dialled += from == leaver.id ? 1 : 0;
    return [](ByteView) {};
  };
  nodes.network.heal();
  nodes.run_for(5s);
  CHECK(nodes.number(nodes.host("u1"), Verb::count) == (is_fenced ? 1 : 11));
  CHECK_FALSE(leaver.node().exchange().has_more_to_hand_over());
  CHECK(dialled < 100);
}

TEST_CASE("a newcomer that restarts in an epoch before its first keeps its rights until it is removed") {
  Nodes nodes;
  Host& host = nodes.host("u4");
  nodes.update(host, Verb::create_bound, bytes("0"));
  nodes.update(host, Verb::gain, paillier::encrypt(9));
  Charter listed = *host.charter();
  Charter others = without(listed, host);
  listed.cluster.epoch = Epoch(2);
  host.kill();
  Bare bare(nodes, host, listed);
  const Dot next = bare.exchange.store()->next_dot();
  bare.exchange.observe(others, {});
  bare.poll();
  CHECK(bare.exchange.store()->next_dot() == next);
  others.cluster.epoch = Epoch(3);
  bare.exchange.observe(others, {});
  bare.poll();
  CHECK(bare.exchange.store()->next_dot() > next);
}

TEST_CASE("a damaged node waits for the members that there are, not for those that its configuration lists") {
  Nodes nodes;
  Host& host = nodes.host("u4");
  nodes.update(host, Verb::set, bytes("canary"));
  nodes.update(host, Verb::set, bytes("later"));
  const Charter charter = *host.charter();
  host.kill();
  for (const FileInfo& file : host.disk.list()) {
    const size_t at = text_of(host.disk.contents(file.name)).find("canary");
    if (at != std::string_view::npos) host.disk.flip_bit(file.name, at);
  }
  Charter alone = charter;
  for (const Host& other : nodes.hosts) alone = &other == &host ? alone : without(alone, other);
  Bare bare(nodes, host, alone);
  bare.exchange.observe(charter, {});
  bare.poll();
  CHECK(bare.exchange.store()->is_unsure());
}

TEST_CASE("a node starts on a full disk though a crash cut the formatting of its CRDTs short") {
  Nodes nodes;
  Host& host = nodes.host("u1");
  host.kill();
  host.disk.perform(DiskOperation::create(std::string(shelf_prefix) + "root-a", block_bytes));
  host.disk.set_capacity(0);
  CHECK_NOTHROW(host.start());
  host.disk.set_capacity(UINT64_MAX);
  nodes.update(host, Verb::set, bytes("v"));
}

}  // namespace sherd::crdt::test
