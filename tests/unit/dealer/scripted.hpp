// A dealer among four scripted nodes, so that each answer, and the order of their coming, is the test's to choose.
#pragma once

#include <catch2/catch.hpp>

#include "client/dealer/byzantine/parcel.hpp"
#include "client/dealer/dealer.hpp"
#include "controlplane/byzantine/founding.hpp"
#include "link/control_channel.hpp"
#include "protocol/byzantine/dealer_messages.hpp"
#include "tests/sim/memory_stream.hpp"
#include "tests/sim/seeded_randomness.hpp"

namespace sherd::dealer::scripted {

using namespace byzantine;
using Catch::Contains;
using Catch::StartsWith;

/// In the order of the seats.
using Answers = std::array<Reading, 4>;
using Complaints = std::vector<std::pair<unsigned, Offence>>;

class Scripted : public ControlNetwork {
 public:
  explicit Scripted(Checking checking = Checking::commitments)
      : council(std::make_shared<Council>(
            found_council({.checking = checking, .seats = {{"b1"}, {"b2"}, {"b3"}, {"b4"}}}, randomness)
                .constitution)) {
    Settings settings{.council = council};
    for (unsigned seat = 0; seat < 4; ++seat)
      settings.seeds.push_back({name_of(seat), *Endpoint::parse("127.0.0.1:" + std::to_string(seat + 1))});
    dealer.emplace(*this, randomness, settings);
    talk = dealer->open();
    turn();
    const std::array executed{uint64_t{1} << 60, uint64_t{7}, uint64_t{9}, uint64_t{8}};
    for (unsigned seat = 0; seat < 4; ++seat) bulletins[seat] = {{}, true, Slot(executed[seat])};
    announce();
  }

  std::unique_ptr<ControlStream> connect(const Endpoint& to) override {
    const auto wire = std::make_shared<sim::Wire>();
    wire->ends[1].identity = {Authority::untrusted_node, name_of(to.port - 1)};
    nodes.at(to.port - 1).emplace(std::make_unique<sim::MemoryStream>(wire, 1)).set_frame_limit(dealer_frame_bytes);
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
    while (nodes[seat]->flush()) turn();
  }

  void announce() {
    for (unsigned seat = 0; seat < 4; ++seat) say(seat, bulletins[seat]);
  }

  /// With the lines kept alive.
  void wait(int seconds) {
    for (; seconds != 0; --seconds) {
      turn(1s);
      announce();
    }
  }

  void submit(const std::vector<std::string_view>& words) {
    talk->submit(words, now);
    turn();
  }

  std::string reply() const { return reply_to(*talk); }

  static std::string reply_to(Conversation& conversation) {
    std::string text(conversation.replies());
    conversation.consume(text.size());
    return text;
  }

  Purpose last_purpose() const { return decode<Body>(deals.back().body)->purpose(); }

  template <typename Asked>
  Asked last() const {
    return std::get<Asked>(decode<Body>(deals.back().body)->operation);
  }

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

  /// Of lookups, or else of sums.
  Answers integers(const std::vector<verifiable::Exponent>& values, bool summed = false) {
    Findings findings;
    Answers answers;
    for (const verifiable::Exponent& value : values) {
      const verifiable::Dealt dealt = council->pedersen().deal(value, 4, randomness);
      findings.integers.push_back(dealt.commitment);
      const Amount amount{.committed = static_cast<Place>(findings.integers.size())};
      if (summed) findings.totals.emplace_back(amount);
      if (!summed) findings.sightings.push_back({.version = Version(5), .kind = Kind::integer, .amount = amount});
      for (unsigned seat = 0; seat < 4; ++seat) answers[seat].portion.integers.emplace_back(dealt.openings[seat]);
    }
    for (Reading& each : answers) each.findings = encode(findings);
    return answers;
  }

  Answers integer(const verifiable::Exponent& value) { return integers({value}); }

  static Answers without_shares(const Findings& findings) {
    Answers answers;
    answers.fill({encode(findings)});
    return answers;
  }

  static std::string name_of(unsigned seat) { return "b" + std::to_string(seat + 1); }

  sim::SeededRandomness randomness{1};
  std::shared_ptr<const Council> council;
  std::array<Bulletin, 4> bulletins;
  std::array<std::optional<ControlChannel>, 4> nodes;
  std::optional<Dealer> dealer;
  std::unique_ptr<Conversation> talk;
  Instant now = Instant{} + 1s;
  std::vector<Deal> deals;
  Complaints complaints;
};

}  // namespace sherd::dealer::scripted
