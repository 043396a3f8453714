// Whole runs on a cable in memory and a clock of our own, with faults that the checks have to notice.
#include <catch2/catch.hpp>
#include <functional>

#include "cli/line_rate/audit.hpp"
#include "cli/line_rate/leader_end.hpp"
#include "cli/line_rate/voters_end.hpp"
#include "link/aead/gcm.hpp"

using namespace sherd;
using namespace sherd::line_rate;
using Catch::Contains;

namespace {

using Datagram = std::vector<uint8_t>;

class CableEnd final : public DatagramPort {
 public:
  CableEnd* far = nullptr;
  size_t largest = 1472;
  /// May change what is being sent. False drops it.
  std::function<bool(Datagram&)> fault = [](Datagram&) { return true; };
  std::deque<Datagram> inbox;

  std::string_view kind() const override { return "cable"; }
  Address address() const override { return {}; }
  size_t largest_datagram() const override { return largest; }
  bool wakes_loop() const override { return false; }

  bool allocate(size_t count, std::vector<Packet>& out) override {
    for (; count != 0; --count) {
      auto* data = new uint8_t[largest];
      out.emplace_back(*this, data, data);
    }
    return true;
  }

  void send(const Address&, std::span<const Packet* const> packets) override {
    for (const Packet* packet : packets) {
      Datagram datagram(packet->data(), packet->data() + packet->size());
      if (fault(datagram)) far->inbox.push_back(std::move(datagram));
    }
  }

  std::span<const MutableBytes> receive() override {
    burst_.clear();
    for (; !inbox.empty() && burst_.size() < 64; inbox.pop_front()) burst_.push_back(std::move(inbox.front()));
    views_.assign(burst_.begin(), burst_.end());
    return views_;
  }

 private:
  void release(void* handle) noexcept override { delete[] static_cast<uint8_t*>(handle); }

  std::vector<Datagram> burst_;
  std::vector<MutableBytes> views_;
};

/// Zero for a note.
size_t recipient(ByteView datagram) {
  return datagram[0] == wire_version ? recipient_of(load<uint32_t>(&datagram[offsetof(ClearHeader, link_id)])) : 0;
}

bool is_fragment(ByteView datagram) {
  return recipient(datagram) != 0 && datagram[offsetof(ClearHeader, kind)] == static_cast<uint8_t>(MessageKind::accept);
}

/// Spoils one voter's shares before they are sealed, as a fault in dealing would.
class SpoilingCiphers final : public AeadSource {
 public:
  size_t victim = 0;

  std::unique_ptr<Aead> make(const Aead::Key& key) override {
    return std::make_unique<Cipher>(real_->make(key), victim);
  }

 private:
  struct Cipher final : Aead {
    Cipher(std::unique_ptr<Aead> wrapped, size_t voter) : real(std::move(wrapped)), victim(voter) {}

    void seal(const Nonce& nonce, ByteView associated, MutableBytes text, uint8_t* tag) override {
      if (is_fragment(associated) && recipient(associated) == victim && text.size() > KiB) text.back() ^= 1;
      real->seal(nonce, associated, text, tag);
    }
    bool open(const Nonce& nonce, ByteView associated, MutableBytes text, const uint8_t* tag) override {
      return real->open(nonce, associated, text, tag);
    }

    std::unique_ptr<Aead> real;
    size_t victim;
  };

  std::unique_ptr<AeadSource> real_ = make_aead_source();
};

struct Bench {
  Bench() {
    near.far = &far;
    far.far = &near;
  }

  void run(const std::function<void()>& each_turn = [] {}) {
    voters.emplace(far, Address{}, ciphers, 10s);
    leader.emplace(workload, near, Address{}, ciphers, 5s);
    for (Instant now{1s}; !leader->finished(); now += 1ms) {
      if (now > Instant{10min}) FAIL("the run does not end");
      leader->poll(now);
      voters->poll(now);
      each_turn();
    }
  }

  const Measurement& passed() const {
    REQUIRE(leader->failure().empty());
    REQUIRE(leader->measurement());
    CHECK(leader->measurement()->checks.size() == 4);
    return *leader->measurement();
  }

  std::string failed_checks() const {
    REQUIRE(leader->measurement());
    std::string names;
    for (const Check& check : leader->measurement()->checks) names += check.passed ? "" : check.name;
    return names;
  }

  Workload workload{.value_bytes = 1000, .batch_values = 8, .in_flight = 8, .ramp = 5ms, .batches = 40};
  CableEnd near;
  CableEnd far;
  SpoilingCiphers ciphers;
  std::optional<VotersEnd> voters;
  std::optional<LeaderEnd> leader;
};

uint64_t laps_of(const Tally& tally, Step step) { return tally.laps[static_cast<size_t>(step)]; }

}  // namespace

TEST_CASE_METHOD(Bench, "what is counted is the batches after the ramp, and every packet of theirs") {
  run();
  const Measurement& counted = passed();
  CHECK(voters->finished());
  CHECK(voters->failure().empty());
  CHECK(counted.ramp_batches > 0);
  CHECK(counted.batches == 40);
  // 8,000 bytes and a head, at 1,408 to a fragment.
  CHECK(counted.leader.port.sent.fragments == 40 * 4 * 6);
  CHECK(counted.voters.port.received.fragments == 40 * 4 * 6);
  CHECK(counted.leader.port.repeats == 0);
  CHECK(counted.leader.port.received.fragments == 0);

  CHECK(laps_of(counted.leader, Step::seal) == counted.leader.port.sent.packets);
  CHECK(laps_of(counted.leader, Step::open) == counted.leader.port.received.packets);
  CHECK(laps_of(counted.leader, Step::random) == 40);
  CHECK(laps_of(counted.voters, Step::open) == counted.voters.port.received.packets);
  CHECK(laps_of(counted.voters, Step::deal) == 0);
}

TEST_CASE_METHOD(Bench, "entries too small for a worker are timed as dealing, once each") {
  workload.batch_values = 1;
  run();
  CHECK(laps_of(passed().leader, Step::deal) == 40);
}

TEST_CASE_METHOD(Bench, "without stages, only whole turns are timed") {
  workload.stages = false;
  run();
  for (const Tally& tally : {passed().leader, passed().voters}) {
    for (size_t step = 0; step < step_count; ++step) {
      CHECK((tally.laps[step] != 0) == (step >= static_cast<size_t>(Step::protocol)));
    }
  }
}

TEST_CASE_METHOD(Bench, "the smallest and the largest clusters pass under every scheme") {
  const auto [nodes, threshold] = GENERATE(table<uint8_t, uint8_t>({{2, 1}, {6, 3}, {16, 2}, {16, 15}}));
  workload.shape = {nodes, threshold, GENERATE(SchemePolicy::shamir, SchemePolicy::ssms, SchemePolicy::automatic)};
  workload.ramp = 0s;
  workload.batches = 16;
  near.largest = far.largest = limits::least_mtu - 28;
  run();
  CHECK(passed().batches == 16);
  CHECK(passed().ramp_batches == 0);
}

TEST_CASE_METHOD(Bench, "a batch of several entries counts once") {
  workload = {.shape = {.scheme = SchemePolicy::automatic},
              .value_bytes = 2 * limits::entry_bytes + 100,
              .batch_values = 1,
              .in_flight = 2,
              .ramp = 0s,
              .batches = 3};
  run();
  CHECK(passed().batches == 3);
  CHECK_THAT(passed().checks[1].finding, Contains("exactly 10 entries"));
}

TEST_CASE_METHOD(Bench, "a timed run counts something, however short it is") {
  workload.batches.reset();
  workload.duration = 1ns;
  run();
  CHECK(passed().batches > 0);
}

TEST_CASE_METHOD(Bench, "lost datagrams and notes are repeated, and strangers' datagrams ignored") {
  size_t datagrams = 0;
  std::array<size_t, 2> notes{};
  const auto lossy = [&](size_t end) {
    return [&, end](Datagram& datagram) {
      return recipient(datagram) == 0 ? ++notes[end] % 2 == 0 : ++datagrams % 23 != 0;
    };
  };
  near.fault = lossy(0);
  far.fault = lossy(1);
  run([&] {
    far.inbox.emplace_back(100, wire_version);
    far.inbox.emplace_back();
  });
  const Measurement& counted = passed();
  CHECK(counted.batches == 40);
  CHECK(counted.leader.port.repeats > 0);
  CHECK(counted.leader.port.sent.fragments > counted.voters.port.received.fragments);
  CHECK(counted.voters.port.strays > 0);
}

TEST_CASE_METHOD(Bench, "one forged datagram, in either direction, fails the run at both ends") {
  size_t sent = 0;
  (GENERATE(true, false) ? near : far).fault = [&](Datagram& datagram) {
    if (recipient(datagram) != 0 && ++sent == 30) datagram.back() ^= 1;
    return true;
  };
  run();
  CHECK(failed_checks() == "authentic");
  CHECK_THAT(leader->failure(), Contains("1 datagrams were dropped as forged"));
  CHECK(voters->failure() == leader->failure());
}

TEST_CASE_METHOD(Bench, "wrong shares fail the run, whichever voter has them") {
  workload.shape.nodes = 6;
  ciphers.victim = GENERATE(2, 3, 4, 5, 6);
  run();
  CHECK(failed_checks() == "recombined");
  CHECK_THAT(leader->failure(), Contains("failed its checks"));
}

TEST_CASE_METHOD(Bench, "a quorum does not run ahead of a voter that gets no shares") {
  workload.ramp = 0s;
  workload.batches = 1000;
  near.fault = [](Datagram& datagram) { return datagram.size() < KiB || recipient(datagram) != 5; };
  run();
  CHECK(!leader->measurement());
  // Its link's first window of 64 fragments reaches into the eleventh batch, and eight more may be in flight.
  CHECK_THAT(leader->failure(), Contains("nothing has moved for 5s, with 19 of 19 batches"));
}

TEST_CASE_METHOD(Bench, "a run that cannot go on says why") {
  std::string cause;
  std::function<void()> each_turn = [] {};
  SECTION("no cable") {
    near.fault = [](Datagram&) { return false; };
    cause = "did not answer in 5s";
  }
  SECTION("a path that drops large packets") {
    near.fault = [](Datagram& datagram) { return datagram.size() < 1400; };
    cause = "carries packets of --mtu";
  }
  SECTION("ends that differ") {
    far.largest = 8972;
    cause = "MTU of 1500 and the voters' has 9000";
  }
  SECTION("an interruption") {
    each_turn = [&] { leader->interrupt(); };
    cause = "interrupted";
  }
  run(each_turn);
  CHECK(!leader->measurement());
  CHECK_THAT(leader->failure(), Contains(cause));
}

TEST_CASE_METHOD(Bench, "the voters wait for a first leader for good, and for its next word only so long") {
  voters.emplace(far, Address{}, ciphers, 10s);
  voters->poll(Instant{1h});
  CHECK(!voters->finished());
  leader.emplace(workload, near, Address{}, ciphers, 5s);
  leader->poll(Instant{1h});
  voters->poll(Instant{1h});
  voters->poll(Instant{1h + 9s});
  CHECK(!voters->finished());
  voters->poll(Instant{1h + 11s});
  CHECK(voters->finished());
  CHECK_THAT(voters->failure(), Contains("silent for 10s"));
}

TEST_CASE("the checks fail on a missing entry, a wrong secret, no samples, and a commit out of place") {
  const Workload workload{.shape = {.nodes = 3}, .value_bytes = 10, .batch_values = 1};
  SidecarRings rings;
  SystemRandomness randomness;
  BatchSource source(workload, rings, randomness);
  rings.events.push(Serving{});
  source.take_events();
  source.propose(2, Slot(1));
  CHECK(source.content_of(Slot(2)) != source.content_of(Slot(3)));
  rings.events.push(Committed{{Slot(2)}, {{source.content_of(Slot(2))}}});
  rings.events.push(Committed{{Slot(3)}, {{source.content_of(Slot(2))}}});
  source.take_events();

  Evidence evidence{.holdings = {{3, 20}, {2, 10}}};
  CHECK_THAT(failures_among(judge(workload, source, evidence)),
             Contains("1 of 2 batches") && Contains("1 of 2 voters") && Contains("0 of 0 sampled"));
  evidence.samples = {{Slot(2), Digest{}}};
  CHECK_THAT(failures_among(judge(workload, source, evidence)), Contains("0 of 1 sampled"));
}

TEST_CASE("a note that is cut short, or whose tally lacks steps, is not taken") {
  const Buffer whole = encode_note({.run = 7, .number = 1, .body = Tally{}});
  REQUIRE(decode_note(whole.view()));
  for (size_t size = 0; size < whole.size(); ++size) REQUIRE(!decode_note(whole.view().first(size)));
  CHECK(!decode_note(encode_note({.body = Tally{.cycles = {1}}}).view()));
}
