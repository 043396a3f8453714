// A dealer at the limits of a Byzantine cluster: of its disks, its sessions and its integers.
#include "tests/unit/dealer/scripted.hpp"

namespace sherd::dealer::scripted {
namespace {

const auto disks_are_full = StartsWith("-NOQUORUM the disks of too many nodes are full");

struct Filling : Scripted {
  Filling() {
    ask({"EXISTS", "k"});
    answer(present, {0, 1, 2, 3});
    REQUIRE(reply() == ":1\r\n");
  }

  /// Those of the first seats.
  void fill_disks(unsigned count) {
    for (unsigned seat = 0; seat < 4; ++seat) bulletins[seat].disk_is_full = seat < count;
    announce();
  }

  /// So that they share a batch.
  void erase_and_set() {
    submit({"DEL", "k"});
    const Outcome read = outcome();
    answer(present, {0}, read);
    setter->submit(std::vector<std::string_view>{"SET", "other", "v"}, now);
    answer(present, {1}, read);
  }

  const Answers present = without_shares({.sightings = {{Version(5), Kind::string}}});
  const std::unique_ptr<Conversation> setter = dealer->open();
};

struct Summing : Scripted {
  using Scripted::Scripted;

  verifiable::Exponent exponent(Element value) const { return field.from_element(value); }

  /// The replies to a transaction that the dealer has to work out by itself.
  std::string add_to(Element stored, std::string_view amount) {
    for (const auto& words : {std::vector<std::string_view>{"MULTI"}, {"INT.ADD", "a", amount}, {"EXISTS", "a"}})
      submit(words);
    reply();
    ask({"EXEC"});
    answer(integer(exponent(stored)), {0, 1, 2, 3});
    return reply();
  }

  const verifiable::Field& field = council->pedersen().field();
  const Element greatest = Element::reduced(Element::prime / 2);
  const Element least = Element{} - greatest;
};

struct SummingByQuorum : Summing {
  SummingByQuorum() : Summing(Checking::quorum) {}
};

std::vector<std::string_view> sum_of_many(size_t count) {
  std::vector<std::string_view> words(count + 1, "a");
  words[0] = "INT.SUM";
  return words;
}

}  // namespace

TEST_CASE_METHOD(Filling, "with too many full disks, what has shares is refused at once and gets no number") {
  fill_disks(2);
  const uint64_t before = deals.back().sequence;
  for (const std::string_view verb : {"SET", "INT.SET", "INT.ADD"}) {
    submit({verb, "k", "1"});
    CHECK_THAT(reply(), disks_are_full);
  }
  submit({"SET", "k", "1", "XX"});
  answer(present, {0, 1, 2, 3});
  CHECK_THAT(reply(), disks_are_full);
  CHECK(deals.back().sequence == before + 1);

  // One node's word is not enough.
  fill_disks(1);
  submit({"SET", "k", "1"});
  agree(outcome());
  CHECK(reply() == "+OK\r\n");
}

TEST_CASE_METHOD(Filling, "with too many full disks, an erasure goes without the rest of its batch") {
  fill_disks(4);
  erase_and_set();
  REQUIRE(last<Write>().steps.size() == 1);
  CHECK(last<Write>().steps[0].action == Action::erase);
  agree(outcome());
  CHECK(reply() == ":1\r\n");
  CHECK_THAT(reply_to(*setter), disks_are_full);
}

TEST_CASE_METHOD(Filling, "a write that full disks hold up is withdrawn, and the verdict tells whether in time") {
  const bool with_erasure = GENERATE(false, true);
  const bool in_time = GENERATE(false, true);
  with_erasure ? erase_and_set() : setter->submit(std::vector<std::string_view>{"SET", "other", "v"}, now);
  turn();
  Outcome whole = outcome();
  whole.verdict->results.resize(with_erasure ? 2 : 1);
  REQUIRE(deals.back().shares.key);

  fill_disks(2);
  CHECK(deals.back().sequence == whole.sequence);
  CHECK(!deals.back().shares.key);
  CHECK(setter->replies().empty());
  agree(in_time ? outcome() : whole);
  CHECK(reply() == (with_erasure ? ":1\r\n" : ""));
  CHECK_THAT(reply_to(*setter), in_time ? disks_are_full : StartsWith("+OK"));
}

TEST_CASE_METHOD(Filling, "only the replies that lead up to an EXEC may wait for it") {
  const bool follows_a_ping = GENERATE(false, true);
  if (follows_a_ping) submit({"PING"});
  submit({"MULTI"});
  submit({"SET", "k", "1"});
  CHECK(!talk->replies_can_wait());
  submit({"EXEC"});
  CHECK(talk->replies_can_wait() == !follows_a_ping);
  agree(outcome());
  CHECK(!talk->replies_can_wait());
  CHECK(reply().ends_with("+OK\r\n+QUEUED\r\n*1\r\n+OK\r\n"));
}

TEST_CASE_METHOD(Filling, "one full disk and a node that only pretends to have room do not stop a session") {
  fill_disks(1);
  submit({"SET", "k", "1"});
  const uint64_t sequence = deals.back().sequence;
  wait(4);
  CHECK(deals.back().shares.key);
  wait(2);
  CHECK_THAT(reply(), StartsWith("-UNCERTAIN"));
  CHECK(deals.back().sequence == sequence);
  CHECK(last_purpose() == Purpose::read);
}

TEST_CASE_METHOD(Scripted, "a dealer that the nodes have no session for says why, and begins once they have") {
  for (Bulletin& each : bulletins) each.obstacle = "shop has 256 dealers, which is the limit";
  announce();
  submit({"RANDOM"});
  wait(6);
  CHECK_THAT(reply(), StartsWith("-NOQUORUM") && Contains("shop has 256 dealers"));
  CHECK(deals.empty());
  for (Bulletin& each : bulletins) each.obstacle.clear();
  announce();
  REQUIRE(deals.size() == 1);
  CHECK(last_purpose() == Purpose::begin);
}

TEST_CASE_METHOD(Summing, "sums and comparisons do not wrap around") {
  const int sign = GENERATE(1, -1);
  const verifiable::Exponent far = exponent(sign == 1 ? greatest : least);
  const verifiable::Exponent opposite = field.subtract({}, far);
  SECTION("a sum") {
    ask({"INT.SUM", "a", "a"});
    answer(integers({field.add(far, far)}, true), {0, 1, 2, 3});
    answer(integer(far), {0, 1, 2, 3});
    CHECK_THAT(reply(), Contains("outside the signed 64-bit range"));
  }
  SECTION("a comparison") {
    ask({"INT.CMP", "a", "b"});
    answer(integers({field.add(far, far)}, true), {0, 1, 2, 3});
    answer(integers({far, opposite}), {0, 1, 2, 3});
    CHECK(reply() == ":" + std::to_string(sign) + "\r\n");
  }
  SECTION("a sum that leaves the range, and comes back") {
    std::vector<std::string_view> words = sum_of_many(600);
    words.insert(words.end(), 600, "b");
    words.emplace_back("c");
    ask(words);
    answer(integers({far, opposite, {7}}), {0, 1, 2, 3});
    CHECK(reply() == ":7\r\n");
  }
  SECTION("an addition") {
    CHECK_THAT(add_to(sign == 1 ? greatest : least, std::to_string(sign)), Contains("would leave the range"));
    CHECK(last_purpose() == Purpose::read);
  }
}

TEST_CASE_METHOD(SummingByQuorum, "an integer that could make a sum of bare shares wrap around is never dealt bare") {
  const int bits = GENERATE(100, 120);
  const Element stored = Element::reduced(Wide{1} << bits) * Element::of(GENERATE(1, -1));
  add_to(stored, "1");
  CHECK(last_purpose() == (bits == 100 ? Purpose::bare_write : Purpose::write));
}

TEST_CASE_METHOD(SummingByQuorum, "while any disk is full, nothing is dealt bare") {
  bulletins[0].disk_is_full = true;
  announce();
  add_to({}, "1");
  CHECK(last_purpose() == Purpose::write);
}

TEST_CASE_METHOD(Summing, "the dealer adds up what is too much for the nodes") {
  ask(sum_of_many(limits::committed_integers));
  CHECK(last<Read>().sums.size() == 1);
  answer(integers({{9}}, true), {0, 1, 2, 3});
  CHECK(reply() == ":9\r\n");

  submit(sum_of_many(limits::committed_integers + 1));
  CHECK(last<Read>().sums.empty());
  answer(integer({2}), {0, 1, 2, 3});
  CHECK(reply() == ":2050\r\n");

  // These two are too much only together.
  const std::unique_ptr<Conversation> other = dealer->open();
  other->submit(sum_of_many(600), now);
  submit(sum_of_many(600));
  REQUIRE(last<Read>().sums.size() == 2);
  answer(without_shares({.too_large = true}), {0, 1, 2, 3});
  Outcome earlier = outcome();
  --earlier.sequence;
  answer(integers({{3}}, true), {0, 1, 2, 3}, earlier);
  answer(integers({{4}}, true), {0, 1, 2, 3});
  CHECK(reply_to(*other) + reply() == ":3\r\n:4\r\n");
}

}  // namespace sherd::dealer::scripted
