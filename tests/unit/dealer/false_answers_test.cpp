// A dealer among four scripted nodes, so that each answer, and the order of their coming, is the test's to choose.
#include <catch2/catch.hpp>

#include "client/dealer/byzantine/parcel.hpp"
#include "client/dealer/dealer.hpp"
#include "controlplane/byzantine/founding.hpp"
#include "link/control_channel.hpp"
#include "protocol/byzantine/dealer_messages.hpp"
#include "tests/sim/memory_stream.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::dealer {
namespace {

using namespace byzantine;
using Catch::Contains;
using Catch::StartsWith;

/// In the order of the seats.
using Answers = std::array<Reading, 4>;
using Complaints = std::vector<std::pair<unsigned, Offence>>;

class Scripted : public ControlNetwork {
 public:
  Scripted() {
    Settings settings{.council = council};
    for (unsigned seat = 0; seat < 4; ++seat)
      settings.seeds.push_back({name_of(seat), *Endpoint::parse("127.0.0.1:" + std::to_string(seat + 1))});
    dealer.emplace(*this, randomness, settings);
    talk = dealer->open();
    turn();
    const std::array executed{uint64_t{1} << 60, uint64_t{7}, uint64_t{9}, uint64_t{8}};
    for (unsigned seat = 0; seat < 4; ++seat) say(seat, Bulletin{{}, true, Slot(executed[seat])});
  }

  std::unique_ptr<ControlStream> connect(const Endpoint& to) override {
    const auto wire = std::make_shared<sim::Wire>();
    wire->ends[1].identity = {Authority::untrusted_node, name_of(to.port - 1)};
    nodes.at(to.port - 1).emplace(std::make_unique<sim::MemoryStream>(wire, 1));
    return std::make_unique<sim::MemoryStream>(wire, 0);
  }
  std::unique_ptr<ControlStream> accept() override { return nullptr; }

  /// What the dealer sends is noted as the last node gets it.
  void turn(Duration passing = {}) {
    now += passing;
    while (dealer->poll(now)) continue;
    while (const std::optional<ControlMessage> frame = nodes[3]->receive()) {
      const std::optional<FromDealer> message = decode<FromDealer>(std::get<Partitioned>(*frame).message);
      if (!message) continue;
      if (const auto* deal = std::get_if<Deal>(&*message)) deals.push_back(*deal);
      if (const auto* each = std::get_if<Complaint>(&*message))
        complaints.emplace_back(each->node.value - 1, each->offence);
    }
  }

  void say(unsigned seat, const ToDealer& message) {
    nodes[seat]->send(Partitioned{encode(message)});
    nodes[seat]->flush();
    turn();
  }

  void submit(const std::vector<std::string_view>& words) {
    talk->submit(words, now);
    turn();
  }

  std::string reply() {
    std::string text(talk->replies());
    talk->consume(text.size());
    return text;
  }

  Purpose last_purpose() const { return decode<Body>(deals.back().body)->purpose(); }

  Outcome outcome(Bytes value = {}) const {
    return {deals.back().session, deals.back().sequence, Verdict{last_purpose(), {Result::done}, std::move(value)}};
  }

  void agree(const Outcome& given) {
    for (const unsigned seat : {2, 3}) say(seat, given);
  }

  /// To the last request, unless another outcome is given.
  void answer(const Answers& answers, std::initializer_list<unsigned> seats, std::optional<Outcome> given = {}) {
    if (!given) given = outcome();
    for (const unsigned seat : seats) {
      given->reading = answers[seat];
      say(seat, *given);
      turn(1ms);
    }
  }

  /// Leaves the command's own Read as the last request.
  void ask(const std::vector<std::string_view>& words) {
    submit(words);
    if (last_purpose() != Purpose::begin) return;
    agree(outcome());
    answer(committed("default", std::string(32, 'k')), {0, 1, 2, 3});
  }

  static Manuscript manuscript_of(std::string_view key, std::string_view value) {
    Draft draft;
    draft.add({}, Action::put_string, {key, value});
    return Manuscript(std::move(draft));
  }

  Answers committed(std::string_view key, std::string_view value) {
    const Parcel parcel =
        pack_committed(manuscript_of(key, value), *council, council->keys().make_key(randomness), randomness);
    const auto& write = std::get<Write>(parcel.operation);
    const Sighting sighting{Version(5), Kind::string, write.steps[0].body_bytes, 0, 1, 0, write.ciphertext};
    const Bytes findings = encode(Findings{.sightings = {sighting}, .keys = {write.key->commitment}});
    Answers answers;
    for (unsigned seat = 0; seat < 4; ++seat) answers[seat] = {findings, {.keys = {parcel.shares[seat].key->opening}}};
    return answers;
  }

  Answers bare(std::string_view key, std::string_view value) {
    const Manuscript manuscript = manuscript_of(key, value);
    const Parcel parcel = pack_bare(manuscript, *council, CoefficientSource::aes_ctr, randomness);
    const Bytes findings =
        encode(Findings{.sightings = {{Version(5), Kind::string, manuscript.steps[0].body_bytes, 1}}});
    Answers answers;
    for (const NodeId node : council->everyone())
      answers[node.value - 1U] = {findings, {{parcel.shares_for(node).bare.bodies}}};
    return answers;
  }

  Answers integer(const verifiable::Exponent& value) {
    const verifiable::Dealt dealt = council->pedersen().deal(value, 4, randomness);
    const Sighting sighting{.version = Version(5), .kind = Kind::integer, .amount = {.committed = 1}};
    const Bytes findings = encode(Findings{.sightings = {sighting}, .integers = {dealt.commitment}});
    Answers answers;
    for (unsigned seat = 0; seat < 4; ++seat) answers[seat] = {findings, {.integers = {dealt.openings[seat]}}};
    return answers;
  }

  static std::string name_of(unsigned seat) { return "b" + std::to_string(seat + 1); }

  sim::SeededRandomness randomness{1};
  std::shared_ptr<const Council> council =
      std::make_shared<Council>(found_council({.seats = {{"b1"}, {"b2"}, {"b3"}, {"b4"}}}, randomness).constitution);
  std::array<std::optional<ControlChannel>, 4> nodes;
  std::optional<Dealer> dealer;
  std::unique_ptr<Conversation> talk;
  Instant now = Instant{} + 1s;
  std::vector<Deal> deals;
  Complaints complaints;
};

}  // namespace

TEST_CASE_METHOD(Scripted, "one node can neither date a session, nor decide a request, nor end the session") {
  submit({"RANDOM", "1", "1"});
  CHECK(deals.back().session.born == Slot(9));
  agree(outcome());
  REQUIRE(last_purpose() == Purpose::threshold_draw);
  Outcome denial = outcome();
  denial.verdict->results = {Result::denied};
  for (int repeat = 0; repeat < 2; ++repeat) {
    say(0, denial);
    say(0, Outcome{denial.session});
  }
  CHECK(reply().empty());
  agree(outcome(Bytes::copy_of(Digest{})));
  CHECK(reply() == ":1\r\n");
  CHECK(complaints == Complaints{{0, Offence::wrong_answer}});
}

TEST_CASE_METHOD(Scripted, "a draw whose session ends is uncertain, and is not made again") {
  submit({"RANDOM"});
  agree(outcome());
  agree({deals.back().session});
  CHECK_THAT(reply(), StartsWith("-UNCERTAIN"));
  turn(1s);
  REQUIRE(last_purpose() == Purpose::begin);
  agree(outcome());
  CHECK(last_purpose() == Purpose::begin);
}

TEST_CASE_METHOD(Scripted, "a false answer changes no reply, and is reported once, however late it comes") {
  const int lie = GENERATE(range(0, 5));
  const bool late = GENERATE(false, true);
  for (int repeat = 0; repeat < 2; ++repeat) {
    ask({lie == 4 ? "INT.GET" : "GET", "k"});
    Answers answers = lie < 2 ? committed("k", "v") : lie < 4 ? bare("k", "v") : integer({42});
    if (lie == 0) answers[0] = committed("k", "w")[0];
    if (lie == 1) answers[0].portion.keys[0]->value[0] ^= 1;
    if (lie == 2) answers[0] = bare("k", "w")[0];
    if (lie == 3) answers[0].portion.bodies[0].bytes = Bytes::copy_of(Digest{});
    if (lie == 4) answers[0].portion.integers[0]->value.fill(0xFF);
    late ? answer(answers, {1, 2, 3, 0}) : answer(answers, {0, 1, 2, 3});
    CHECK(reply() == (lie == 4 ? ":42\r\n" : "$1\r\nv\r\n"));
  }
  CHECK(complaints == Complaints{{0, lie == 0 ? Offence::wrong_answer : Offence::wrong_share}});
}

TEST_CASE_METHOD(Scripted, "what too few nodes have shares of is read again, and that is no offence") {
  ask({"GET", "k"});
  const Answers answers = committed("k", "v");
  Answers lacking = answers;
  for (const unsigned seat : {1, 2}) lacking[seat].portion.keys[0].reset();
  const Outcome first = outcome();
  answer(lacking, {0, 1, 2});
  CHECK(reply().empty());
  turn(200ms);
  REQUIRE(deals.back().sequence == first.sequence + 1);
  SECTION("the second try settles it") { answer(answers, {1, 2}); }
  SECTION("a late answer to the first does") {
    answer(answers, {3}, first);
    answer(answers, {1, 2});
  }
  CHECK(reply() == "$1\r\nv\r\n");
  CHECK(complaints.empty());
}

TEST_CASE_METHOD(Scripted, "what a lying client has stored gives an error, and gets no node reported") {
  SECTION("a body that is not this key's") {
    ask({"GET", "k"});
    answer(committed("another", "v"), {0, 1});
    CHECK_THAT(reply(), Contains("the record is damaged"));
  }
  SECTION("bare shares on no polynomial") {
    ask({"GET", "k"});
    answer({bare("k", "v")[0], bare("k", "v")[1], bare("k", "v")[2], bare("k", "v")[3]}, {0, 1, 2, 3});
    CHECK_THAT(reply(), Contains("the record is damaged"));
  }
  SECTION("an integer out of range") {
    const size_t highest_byte = GENERATE(9, 25);
    verifiable::Exponent value{};
    value[highest_byte] = 1;
    ask({"INT.GET", "k"});
    answer(integer(value), {0, 1});
    CHECK_THAT(reply(), Contains(highest_byte == 9 ? "outside the signed 64-bit range" : "the integer is damaged"));
  }
  CHECK(complaints.empty());
}

TEST_CASE_METHOD(Scripted, "a list that is longer than any true one costs its sender the connection") {
  ask({"GET", "k"});
  Answers answers = committed("k", "v");
  answers[0].portion.integers.resize(limits::dealing_keys + 1);
  answer(answers, {0, 1, 2});
  CHECK(reply() == "$1\r\nv\r\n");
  submit({"INFO"});
  CHECK_THAT(reply(), Contains("voters_reached:3"));
}

}  // namespace sherd::dealer
