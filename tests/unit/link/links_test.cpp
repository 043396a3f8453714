#include "link/links.hpp"

#include <catch2/catch.hpp>

#include "link/aead/gcm.hpp"
#include "tests/sim/manual_clock.hpp"
#include "tests/sim/network.hpp"

namespace sherd {
namespace {

constexpr NodeId left_id{1};
constexpr NodeId right_id{2};

/// Two ends of one link. Left sends and right receives.
struct Linked {
  Linked() {
    rekey();
    network.filter = [this](sim::HostId from, sim::HostId, const ClearHeader&, ByteView datagram) {
      if (from == left_id.value) captured.emplace_back(datagram.begin(), datagram.end());
      return !dropping;
    };
  }

  void rekey() {
    const LinkKeys rightwards{0x100 | left_id.value, random.draw<Aead::Key>(), random.draw<std::array<uint8_t, 16>>()};
    const LinkKeys leftwards{0x100 | right_id.value, random.draw<Aead::Key>(), random.draw<std::array<uint8_t, 16>>()};
    left.open({right_id, right_port->address(), 1472, rightwards, leftwards});
    right.open({left_id, left_port->address(), 1472, leftwards, rightwards});
  }

  void send(size_t size) {
    std::string& text = sent.emplace_back(size, 0);
    random.fill({reinterpret_cast<uint8_t*>(text.data()), size});
    OutgoingMessage message = left.lay_out({MessageKind::accept}, size).value();
    message.write(0, bytes_of(text));
    left.to(right_id)->send(std::move(message));
  }

  void run_for(Duration duration) {
    for (const Instant end = clock.now() + duration; clock.now() < end;) {
      std::vector<Arrival> arrivals;
      for (Links* links : {&left, &right}) {
        while (links->receive(clock.now(), arrivals)) continue;
        links->flush(clock.now());
      }
      for (const Arrival& arrival : arrivals) {
        const auto* message = std::get_if<Bytes>(&arrival.content);
        received.emplace_back(message != nullptr ? text_of(message->view()) : "signal");
      }
      const Instant next = std::min({end, left.deadline(), right.deadline(), network.next_arrival()});
      clock.advance_to(std::max(next, clock.now() + 1us));
    }
  }

  void inject(ByteView datagram) {
    network.inject(right_id.value, datagram);
    run_for(1us);
  }

  sim::ManualClock clock;
  sim::SeededRandomness random{GENERATE(1U, 2U)};
  sim::Network network{clock, random};
  std::unique_ptr<AeadSource> ciphers = make_aead_source();
  std::unique_ptr<DatagramPort> left_port = network.open_port(left_id.value, 5000);
  std::unique_ptr<DatagramPort> right_port = network.open_port(right_id.value, 100);
  Links left{*left_port, *ciphers};
  Links right{*right_port, *ciphers};

  bool dropping = false;
  std::vector<std::vector<uint8_t>> captured;
  std::vector<std::string> sent;
  std::vector<std::string> received;
};

}  // namespace

TEST_CASE_METHOD(Linked, "every message arrives once through loss, duplication and reordering") {
  const double loss = GENERATE(0.0, 0.02, 0.3);
  network.weather = {.delay = 1ms, .jitter = 500us, .loss = loss, .duplication = 0.05};
  for (const size_t size : {size_t{1}, size_t{1407}, size_t{1408}, size_t{1409}, limits::datagram_message_bytes})
    send(size);
  for (int count = 0; count < 100; ++count) send(1 + random.below(50'000));
  run_for(120s);

  std::ranges::sort(sent);
  std::ranges::sort(received);
  CHECK((received == sent));
  CHECK(left.to(right_id)->held() == 0);
  CHECK(left.deadline() == never);
  CHECK(std::ranges::all_of(captured, [](const auto& datagram) { return datagram.size() <= 1472; }));
}

TEST_CASE_METHOD(Linked, "only what was lost is sent again") {
  int count = 0;
  network.filter = [&](sim::HostId from, sim::HostId, const ClearHeader&, ByteView) {
    if (from != left_id.value) return true;
    ++count;
    return count != 10 && count != 20;
  };
  send(50 * 1408);
  run_for(1s);
  CHECK((received == sent));
  CHECK(left.counters().retransmitted == 2);
}

TEST_CASE_METHOD(Linked, "a dead path is probed ever more rarely, and the window starts small afterwards") {
  send(100);
  run_for(100ms);
  dropping = true;
  for (int count = 0; count < 4; ++count) send(limits::entry_bytes);
  run_for(10s);
  CHECK(left.counters().retransmitted < 30);

  dropping = false;
  network.weather.delay = 10ms;
  const size_t before = captured.size();
  while (captured.size() < before + 2) run_for(1ms);
  run_for(5ms);
  CHECK(captured.size() - before < 16);
  run_for(10s);
  CHECK(received.size() == sent.size());
}

TEST_CASE_METHOD(Linked, "loss shrinks the window if it is heavy, or comes with a longer round trip") {
  const auto most_in_one_burst = [&](double loss, Duration delay = 10ms) {
    network.weather = {.delay = delay, .loss = loss};
    for (int count = 0; count < 20; ++count) send(limits::entry_bytes);
    size_t burst = 0;
    while (left.to(right_id)->held() > 1000) {
      const size_t before = captured.size();
      run_for(2 * delay);
      burst = captured.size() - before;
    }
    run_for(60s);
    return burst;
  };
  CHECK(most_in_one_burst(0) > 500);
  SECTION("heavy") { CHECK(most_in_one_burst(0.05) < 50); }
  // The window falls once in a round trip, so slight loss takes a while to bring it down.
  const auto in_the_end = [&](Duration delay) {
    for (int count = 0; count < 2; ++count) most_in_one_burst(0.005, delay);
    for (int count = 0; count < 20; ++count) send(limits::entry_bytes);
    const size_t before = captured.size();
    run_for(5 * 2 * delay);
    return (captured.size() - before) / 5;
  };
  SECTION("slight, on a path with no queue") { CHECK(in_the_end(10ms) > 300); }
  SECTION("slight, behind a queue") { CHECK(in_the_end(20ms) < 75); }
}

TEST_CASE_METHOD(Linked, "a cut, forged or replayed datagram is counted and dropped") {
  dropping = true;
  SECTION("a fragment") { send(100); }
  SECTION("a signal") { left.to(right_id)->send({MessageKind::canvass}, Canvass{1}); }
  run_for(1us);
  const std::vector<uint8_t> genuine = captured.at(0);
  const LinkCounters& counters = right.counters();
  const auto dropped = [&] {
    return counters.dropped_malformed + counters.dropped_unknown_link + counters.dropped_forged;
  };

  for (size_t size = 0; size < genuine.size(); ++size) inject({genuine.data(), size});
  CHECK(dropped() == genuine.size());
  for (size_t bit = 0; bit < genuine.size() * 8; ++bit) {
    std::vector<uint8_t> forged = genuine;
    forged[bit / 8] ^= static_cast<uint8_t>(1U << (bit % 8));
    inject(forged);
  }
  CHECK(dropped() == genuine.size() * 9);
  CHECK(received.empty());

  // None of those used up the genuine one's sequence number.
  inject(genuine);
  inject(genuine);
  CHECK(received.size() == 1);
  CHECK(counters.dropped_replayed == 1);

  rekey();
  inject(genuine);
  CHECK(received.size() == 1);
}

TEST_CASE("signals may be reordered within the replay window, and never repeated") {
  ReplayWindow window;
  for (const uint64_t sequence : {0U, 2U, 1U, 100U, 37U}) CHECK(window.admit(sequence));
  for (const uint64_t sequence : {0U, 2U, 100U, 37U, 36U}) CHECK_FALSE(window.admit(sequence));
}

TEST_CASE("fragments that contradict their message are refused") {
  using Outcome = ReceiveWindow::Outcome;
  ReceiveWindow window;
  const auto add = [&](uint64_t sequence, FragmentHeader header, size_t size) {
    std::vector<uint8_t> body(sizeof header + size);
    std::memcpy(body.data(), &header, sizeof header);
    Bytes message;
    return window.add(sequence, body, message);
  };
  REQUIRE(add(0, {40, 0, 16}, 16) == Outcome::partial);
  CHECK(add(1, {48, 1, 16}, 16) == Outcome::malformed);
  CHECK(add(1, {40, 1, 32}, 8) == Outcome::malformed);
  CHECK(add(1, {40, 1, 16}, 15) == Outcome::malformed);
  CHECK(add(3, {40, 3, 16}, 16) == Outcome::malformed);
  CHECK(add(1, {40, 2, 16}, 8) == Outcome::malformed);
  CHECK(add(5, {UINT32_MAX, 0, 16}, 16) == Outcome::malformed);
  CHECK(add(1 + window_fragments, {8, 0, 16}, 8) == Outcome::malformed);
  CHECK(add(2, {40, 2, 16}, 8) == Outcome::partial);
  CHECK(add(1, {40, 1, 16}, 16) == Outcome::complete);
}

}  // namespace sherd
