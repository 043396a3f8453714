// What a dealer makes of answers that are false, late or lacking.
#include "tests/unit/dealer/scripted.hpp"

namespace sherd::dealer::scripted {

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

TEST_CASE_METHOD(Scripted, "a draw that is overdue is uncertain, and its value serves no other command") {
  submit({"RANDOM", "1", "6", GENERATE("THRESHOLD", "AGREED")});
  agree(outcome());
  const Deal draw = deals.back();
  const Outcome late = outcome(Bytes::copy_of(Digest{}));
  wait(6);
  CHECK_THAT(reply(), StartsWith("-UNCERTAIN"));
  CHECK(deals.back().sequence == draw.sequence);
  CHECK(digest_of_body(deals.back().body.view()) == digest_of_body(draw.body.view()));
  submit({"RANDOM", "1", "6"});
  agree(late);
  CHECK(reply().empty());
}

TEST_CASE_METHOD(Scripted, "a false answer changes no reply, and is reported once, however late it comes") {
  const int lie = GENERATE(range(0, 6));
  const bool late = GENERATE(false, true);
  for (int repeat = 0; repeat < 2; ++repeat) {
    ask({lie >= 4 ? "INT.GET" : "GET", "k"});
    Answers answers = lie < 2 ? committed("k", "v") : lie < 4 ? bare("k", "v") : integer({42});
    if (lie == 0) answers[0] = committed("k", "w")[0];
    if (lie == 1) answers[0].portion.keys[0]->value[0] ^= 1;
    if (lie == 2) answers[0] = bare("k", "w")[0];
    if (lie == 3) answers[0].portion.bodies[0].bytes = Bytes::copy_of(Digest{});
    if (lie == 4) answers[0].portion.integers[0]->value.fill(0xFF);
    if (lie == 5) answers[0].portion.integers.resize(2);
    late ? answer(answers, {1, 2, 3, 0}) : answer(answers, {0, 1, 2, 3});
    CHECK(reply() == (lie >= 4 ? ":42\r\n" : "$1\r\nv\r\n"));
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

TEST_CASE_METHOD(Scripted, "reads that a liar leaves unanswered do not crowd out one that still waits") {
  ask({"GET", "k"});
  const Answers answers = committed("k", "v");
  Answers lacking = answers;
  lacking[2].portion.keys[0].reset();
  const Outcome first = outcome();
  answer(lacking, {1, 2});
  const std::unique_ptr<Conversation> waiting = std::exchange(talk, dealer->open());
  const bool heavy = GENERATE(false, true);
  for (int count = 0; count < (heavy ? 8 : 200); ++count) {
    submit({"GET", "absent"});
    Outcome each = outcome();
    each.reading = without_shares({.sightings = {{Version(1)}}})[0];
    if (heavy) {
      Outcome padded = each;
      padded.verdict->value = Bytes(Buffer(20 * MiB));
      say(0, padded);
    }
    for (const unsigned seat : {1, 2}) say(seat, each);
    REQUIRE(reply() == "$-1\r\n");
  }
  answer(answers, {3}, first);
  CHECK(reply_to(*waiting) == "$1\r\nv\r\n");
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

TEST_CASE_METHOD(Scripted, "a list that would take too much memory costs its sender the connection") {
  ask({"GET", "k"});
  Answers answers = committed("k", "v");
  answers[0].portion.integers.resize(limits::list_bytes / sizeof(std::optional<Opening>) + 1);
  answer(answers, {0, 1, 2});
  CHECK(reply() == "$1\r\nv\r\n");
  submit({"INFO"});
  CHECK_THAT(reply(), Contains("voters_reached:3"));
}

}  // namespace sherd::dealer::scripted
