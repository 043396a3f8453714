// Two meshes with their lanes and ferries, on the simulated network.
#include <catch2/catch.hpp>
#include <set>

#include "controlplane/framing.hpp"
#include "controlplane/lanes.hpp"
#include "controlplane/mesh.hpp"
#include "dataplane/ferry.hpp"
#include "link/aead/gcm.hpp"
#include "tests/sim/manual_clock.hpp"
#include "tests/sim/network.hpp"

namespace sherd {
namespace {

constexpr Duration patience = 100ms;
constexpr size_t packets = 2 * Links::most_held;

struct End final : Mesh::Owner {
  End(uint8_t own, sim::Network& network, Randomness& random, bool has_port, size_t rekey_bytes)
      : self(own),
        peer(static_cast<uint8_t>(3 - own)),
        port(network.open_port(own, packets)),
        control(network.open_control(own, {Authority::untrusted_node, "b", FolderId{own}})),
        ferry(LogId(3), rekey_bytes, rings, *port, *ciphers),
        lanes(self, {peer}, patience, {{"simulated", port->address(), port->largest_datagram()}, rings}, random),
        mesh("a test", {{}, {own}}, *control, *this) {
    if (has_port) mesh.route(folder, lanes.to(peer));
    if (own == 1) mesh.dial({{folder, sim::address_of(peer.value)}});
  }

  bool poll(Instant now) {
    if (auto stream = control->accept()) caller.open(std::move(stream), now);
    if (const auto greeting = caller.channel ? receive_on<partition::Greeting>(*caller.channel) : std::nullopt)
      mesh.take(std::exchange(caller, {}), std::get<Mesh::PeerGreeting>(greeting->from), now);
    bool worked = lanes.receive();
    worked |= mesh.receive(now);
    worked |= mesh.flush();
    return ferry.poll(now) || worked;
  }

  void send(size_t bytes, Randomness& random) {
    Buffer message(bytes);
    random.fill(message.span());
    mesh.send(folder, sent.emplace_back(std::move(message)));
  }
  /// Past its own lane, as a liar could.
  void smuggle(const Freight& freight) { rings.to_ferry.push(Ferried{peer, 0, encode(freight)}); }
  Lane& lane() { return lanes.to(peer); }

  bool has_room() const override { return reads; }
  bool may_own(const FolderId&, const Identity&) const override { return false; }
  void on_opened(const FolderId&, const Identity&) override { ++opened; }
  void on_closed(const FolderId&) override { ++closed; }
  bool on_message(const FolderId&, const Bytes& encoded) override {
    received.push_back(encoded);
    return true;
  }

  NodeId self;
  NodeId peer;
  FolderId folder{static_cast<uint8_t>(peer.value)};
  std::unique_ptr<AeadSource> ciphers = make_aead_source();
  std::unique_ptr<DatagramPort> port;
  std::unique_ptr<ControlNetwork> control;
  FerryRings rings;
  Ferry ferry;
  Lanes lanes;
  Mesh mesh;
  Line caller;

  bool reads = true;
  int opened = 0;
  int closed = 0;
  std::vector<Bytes> sent;
  std::vector<Bytes> received;
};

struct Pair {
  explicit Pair(uint64_t seed = 1, bool right_has_port = true, size_t rekey_bytes = GiB)
      : random(seed),
        left(1, network, random, true, rekey_bytes),
        right(2, network, random, right_has_port, rekey_bytes) {
    network.filter = [this](sim::HostId from, sim::HostId, const ClearHeader& header, ByteView datagram) {
      link_ids.insert(header.link_id);
      return passes(from, datagram.size());
    };
    network.make_tap = [this](sim::HostId, sim::HostId) {
      return [this](ByteView bytes) { streamed += bytes.size(); };
    };
  }

  /// It wakes only when a deadline or an arrival says so.
  void run_for(Duration duration) {
    for (const Instant end = clock.now() + duration; clock.now() < end;) {
      for (bool worked = true; std::exchange(worked, false);) {
        for (End* each : {&left, &right}) worked |= each->poll(clock.now());
      }
      const Instant next = std::min({end, left.mesh.deadline(), left.ferry.deadline(), right.mesh.deadline(),
                                     right.ferry.deadline(), network.next_arrival()});
      REQUIRE(next > clock.now());
      clock.advance_to(next);
    }
  }

  bool delivered_all() const { return left.received == right.sent && right.received == left.sent; }
  void darken() {
    passes = [](sim::HostId, size_t) { return false; };
  }
  void lighten() {
    passes = [](sim::HostId, size_t) { return true; };
  }

  sim::ManualClock clock;
  sim::SeededRandomness random;
  sim::Network network{clock, random};
  std::function<bool(sim::HostId from, size_t bytes)> passes = [](sim::HostId, size_t) { return true; };
  size_t streamed = 0;
  std::set<uint32_t> link_ids;
  End left;
  End right;
};

struct Connected : Pair {
  Connected() {
    run_for(10ms);
    REQUIRE((left.lane().uses_datagrams() && right.lane().uses_datagrams()));
  }
};

Cargo cargo_of(uint64_t number, size_t bytes = 1) { return {number, 0, {Bytes::copy_of(std::vector<uint8_t>(bytes))}}; }

TEST_CASE("messages arrive once and in order, whatever becomes of datagrams, keys and the reader") {
  const auto seed = GENERATE(range<uint64_t>(1, 13));
  Pair pair(seed, true, seed % 3 == 0 ? 256 * KiB : GiB);
  sim::SeededRandomness& random = pair.random;
  pair.network.weather = {.delay = 1ms, .jitter = 2ms, .loss = seed % 2 == 0 ? 0.03 : 0, .duplication = 0.05};
  pair.network.stream_delay = nullptr;
  pair.run_for(10ms);
  int by_datagrams = 0;
  for (int step = 0; step < 600; ++step) {
    End& end = random.chance(0.5) ? pair.left : pair.right;
    for (uint64_t count = random.below(6); count != 0; --count)
      end.send(random.below(random.chance(0.01) ? 200 * KiB : random.chance(0.2) ? 40 * KiB : 200), random);
    if (step % 200 == 100) pair.passes = [dark = end.self.value](sim::HostId from, size_t) { return from != dark; };
    if (step % 200 == 140) pair.lighten();
    if (random.chance(0.05)) end.reads = random.chance(0.7);
    by_datagrams += end.lane().uses_datagrams() ? 1 : 0;
    pair.run_for(Duration(1 + random.below(10'000'000)));
  }
  pair.left.reads = pair.right.reads = true;
  pair.run_for(1s);
  CAPTURE(seed);
  CHECK(pair.delivered_all());
  CHECK(pair.left.closed + pair.right.closed == 0);
  CHECK(by_datagrams > 50);
  CHECK((pair.link_ids.size() > 2) == (seed % 3 == 0));
  CHECK(pair.left.mesh.backlog(pair.left.folder) + pair.right.mesh.backlog(pair.right.folder) == 0);
}

TEST_CASE_METHOD(Connected, "while datagrams pass, the stream carries only enough to stay open") {
  const size_t before = streamed;
  for (int step = 0; step < 200; ++step) {
    left.send(3000, random);
    run_for(50ms);
  }
  CHECK(delivered_all());
  CHECK(streamed - before < 8 * KiB);
  run_for(20s);
  CHECK(left.closed + right.closed + left.lane().fallbacks() == 0);
}

TEST_CASE_METHOD(Connected, "a path that fails holds messages up for one patience, and is used again once it works") {
  darken();
  left.send(100, random);
  run_for(patience - 1ms);
  CHECK(right.received.empty());
  run_for(2ms);
  CHECK(delivered_all());
  left.send(100, random);
  run_for(1us);
  CHECK(delivered_all());

  run_for(30s);
  CHECK_FALSE(left.lane().uses_datagrams());
  lighten();
  run_for(1s);
  CHECK(left.lane().uses_datagrams());
  CHECK(delivered_all());
  CHECK(left.lane().fallbacks() == 1);
}

TEST_CASE_METHOD(Connected, "a path that passes only probes is tried ever less often") {
  for (int step = 0; step < 3000; ++step) {
    left.lane().uses_datagrams() ? darken() : lighten();
    left.send(10, random);
    run_for(10ms);
  }
  CHECK(left.lane().fallbacks() > 5);
  CHECK(left.lane().fallbacks() < 12);
}

TEST_CASE("no message waits for a path that has never worked") {
  const std::string path = GENERATE("no port", "one way", "too narrow");
  Pair pair(1, path != "no port");
  pair.passes = [&](sim::HostId from, size_t bytes) { return path == "one way" ? from == 1 : bytes < 1400; };
  pair.run_for(1ms);
  for (int step = 0; step < 100; ++step) {
    for (End* end : {&pair.left, &pair.right}) end->send(2000, pair.random);
    pair.run_for(1us);
    REQUIRE(pair.delivered_all());
    pair.run_for(100ms);
  }
  CHECK(pair.left.closed + pair.right.closed == 0);
}

TEST_CASE_METHOD(Connected, "a peer that breaks the lane's rules loses its connection") {
  SECTION("more than its window") {
    for (uint64_t number = 1; number < 20; ++number) left.smuggle(cargo_of(number, 60 * KiB));
  }
  SECTION("a confirmation of what was never sent") { left.smuggle(Cargo{.confirmed = 1}); }
  const auto on_stream = [&](ControlMessage frame) { CHECK(right.lane().take(frame)); };
  SECTION("a gap on the stream") { on_stream(cargo_of(1)); }
  SECTION("more in one cargo than a datagram message holds") { on_stream(cargo_of(0, freight_bytes)); }
  SECTION("keys of a generation that it has used") { on_stream(LinkOffer{1, 7, left.port->address(), 1472}); }
  SECTION("datagrams too small for a fragment") { on_stream(LinkOffer{2, 7, left.port->address(), 64}); }
  SECTION("no freight at all") { left.rings.to_ferry.push(Ferried{left.peer, 0, encode(uint8_t{9})}); }
  run_for(50ms);
  CHECK(right.closed == 1);
  CHECK(right.received.empty());
}

TEST_CASE_METHOD(Connected, "what came for an earlier connection is not delivered in the next") {
  left.smuggle(cargo_of(0));
  left.ferry.poll(clock.now());
  clock.advance_to(clock.now() + 1ms);
  right.ferry.poll(clock.now());
  FromFerry late = right.rings.from_ferry.pop().value();
  REQUIRE(std::holds_alternative<Ferried>(late));

  network.reset_streams(1, 2);
  run_for(200ms);
  REQUIRE(right.opened == 2);
  right.rings.from_ferry.push(std::move(late));
  left.send(100, random);
  run_for(10ms);
  CHECK(delivered_all());
}

TEST_CASE_METHOD(Connected, "a peer that acknowledges no datagram holds only its share of the packets") {
  darken();
  for (int step = 0; step < 200; ++step) {
    left.smuggle(cargo_of(0, 60 * KiB));
    left.ferry.poll(clock.now());
  }
  std::vector<Packet> spare;
  CHECK(left.port->allocate(packets - Links::most_held, spare));
}

}  // namespace
}  // namespace sherd
