#include "protocol/learner.hpp"

#include <catch2/catch.hpp>

#include "tests/unit/protocol/entries.hpp"

namespace sherd {
namespace {

struct Learning {
  void chosen(EntryId id, EntryId prev, std::string_view body, EntryKind kind = EntryKind::change) {
    learner.on_chosen(header(id, prev, kind), {bytes(body)});
  }
  std::string changes() const {
    std::string text;
    for (const SidecarEvent& event : effects.events) {
      for (const Plaintext& piece : std::get<Committed>(event).pieces) text += text_of(piece.bytes.view());
      text += ';';
    }
    return text;
  }

  Effects effects;
  Learner learner{effects};
};

}  // namespace

TEST_CASE_METHOD(Learning, "a diff is void unless it follows the tip, whatever its ballot") {
  chosen(entry_id(1, 1), {}, "a");
  chosen(entry_id(2, 2), entry_id(1, 1), "", EntryKind::barrier);
  chosen(entry_id(3, 1), entry_id(2, 1), "b");
  chosen(entry_id(4, 2), entry_id(3, 2), "c");
  chosen(entry_id(5, 3), entry_id(2, 2), "d");
  CHECK(changes() == "a;d;");
  CHECK(learner.applied() == Slot(5));
}

TEST_CASE_METHOD(Learning, "pieces take effect with the last, and are dropped if it never comes") {
  chosen(entry_id(1, 1), {}, "a", EntryKind::first_piece);
  chosen(entry_id(2, 2), entry_id(1, 1), "", EntryKind::no_op);
  chosen(entry_id(3, 1), entry_id(2, 1), "c", EntryKind::last_piece);
  chosen(entry_id(4, 2), entry_id(2, 2), "x", EntryKind::first_piece);
  chosen(entry_id(5, 2), entry_id(4, 2), "y", EntryKind::middle_piece);
  CHECK(changes().empty());
  chosen(entry_id(6, 2), entry_id(5, 2), "z", EntryKind::last_piece);
  CHECK(changes() == "xyz;");
}

TEST_CASE_METHOD(Learning, "plaintext is applied only under the watermark of the ballot that sent it") {
  learner.on_proposal(ballot(1), header(entry_id(1, 1)), {bytes("v")});
  learner.on_proposal(ballot(2), header(entry_id(2, 2), entry_id(1, 2)), {bytes("x")});
  learner.on_commit({ballot(2), Slot(2)});
  CHECK(changes().empty());
  CHECK(learner.behind());
  chosen(entry_id(1, 2), {}, "w");
  CHECK(changes() == "w;x;");
  CHECK_FALSE(learner.behind());
}

}  // namespace sherd
