// Floors, and the compaction that follows them.
#include <catch2/catch.hpp>

#include "tests/unit/log/rig.hpp"

namespace sherd::test {
namespace {

using Slots = std::vector<uint64_t>;

/// Three to a segment of the least size.
StoredEntry large(uint64_t slot) { return entry(slot, 1, 100'000); }

struct TwentyEntries : Rig {
  TwentyEntries() {
    for (uint64_t slot = 1; slot <= 20; ++slot) write(large(slot));
  }
  bool has_file(uint32_t segment) { return std::ranges::count(disk.list(), segment_name(segment), &FileInfo::name); }
};

}  // namespace

TEST_CASE_METHOD(TwentyEntries, "a floor with its snapshot frees the segments below it, and keeps its commit") {
  push(commit(19));
  write(floor_at(14, true));
  CHECK(durable == 21);
  CHECK(!has_file(3));
  CHECK(!has_file(4));
  CHECK(has_file(5));
  if (GENERATE(false, true)) {
    restart();
    const RecoveredLog found = store->take_recovered(sealed_log);
    CHECK(found.floor == commit(14).committed);
    CHECK(found.kept == found.floor);
    CHECK(found.committed == commit(19).committed);
    CHECK_FALSE(found.ids.contains(large(14).header.id));
    CHECK(found.ids.contains(large(15).header.id));
    CHECK(slots_of(found.open) == Slots{20});
  }
  const Page page = read(1);
  CHECK(page.floor == commit(14).committed);
  CHECK(slots_of(page.entries) == Slots{15, 16, 17, 18, 19, 20});
  CHECK(read(2, 5).last == Slot(5));

  const uint64_t used = disk.used_bytes();
  for (uint64_t slot = 21; slot <= 26; ++slot) write(large(slot));
  CHECK(disk.used_bytes() == used);
  restart();
  CHECK(read_all().size() == 12);
}

TEST_CASE_METHOD(TwentyEntries, "a segment stays while any log needs it") {
  write(entry(1), LogId(2));
  for (uint64_t slot = 21; slot <= 40; ++slot) write(large(slot));
  push(commit(40));
  write(floor_at(39, true));
  restart();
  CHECK(!has_file(6));
  CHECK(same(read_all(LogId(2)).at(0), entry(1)));
}

TEST_CASE_METHOD(TwentyEntries, "a page that is being read when its records are freed reports no damage") {
  rings->reads.push(LogRead{1, sealed_log, Slot(1), Slot(20)});
  step();
  push(commit(20));
  write(floor_at(18, true));
  const Page page = rings->pages.pop().value().page;
  CHECK(page.floor.slot == Slot(18));
  CHECK(slots_of(page.entries) == Slots{19, 20});
  CHECK(page.unknown.empty());
  CHECK(damage.empty());
}

TEST_CASE("a jump keeps what lies below it, and calls chosen only what is") {
  Rig rig;
  constexpr uint64_t far = 1'000'000'000'000;
  for (uint64_t slot = 1; slot <= 3; ++slot) rig.write(entry(slot));
  StoredEntry flagged = entry(5);
  flagged.chosen = true;
  rig.push(flagged);
  rig.push(commit(2));
  FloorRecord jump = floor_at(far, false);
  jump.floor.fences = {"rescuer"};
  rig.write(jump);
  CHECK(rig.read(1).highest == Slot(far));
  rig.write(entry(far + 1));
  rig.push(commit(far + 1));
  rig.write(entry(far + 2));
  if (GENERATE(false, true)) {
    rig.restart();
    const RecoveredLog found = rig.store->take_recovered(sealed_log);
    CHECK(found.floor == jump.floor);
    CHECK(found.kept == Milestone{});
    CHECK(found.ids.last() == Slot(far + 1));
    CHECK(slots_of(found.open) == Slots{far + 2});
  }
  std::vector<StoredEntry> entries = rig.read_all();
  CHECK(slots_of(entries) == Slots{1, 2, 3, 5, far + 1, far + 2});
  std::erase_if(entries, [](const StoredEntry& each) { return !each.chosen; });
  CHECK(slots_of(entries) == Slots{1, 2, 5, far + 1});

  rig.write(floor_at(far, true));
  CHECK(slots_of(rig.read(1).entries) == Slots{far + 1, far + 2});
}

TEST_CASE("a busy log reuses all that it frees, and gives back what it has no more use for") {
  Rig rig;
  uint64_t slot = 0;
  // The most and the least that the folder holds on the way, in segments.
  const auto round = [&](size_t segments) {
    uint64_t most = 0;
    uint64_t least = UINT64_MAX;
    for (size_t count = 0; count < 3 * segments; ++count) {
      rig.now += 100ms;
      rig.write(large(++slot));
      most = std::max(most, rig.disk.used_bytes() / least_segment_bytes);
      least = std::min(least, rig.disk.used_bytes() / least_segment_bytes);
    }
    rig.push(commit(slot));
    rig.write(floor_at(slot - 1, true));
    return std::pair(most, least);
  };
  for (int count = 0; count < 3; ++count) round(20);
  const auto [most, least] = round(20);
  CHECK(most <= 25);
  CHECK(least + 1 >= most);

  SECTION("when less is written between floors") {
    for (int count = 0; count < 2; ++count) round(5);
    CHECK(round(5).first <= 12);
  }
  SECTION("when it has been idle") {
    for (int second = 0; second < 62; ++second) {
      rig.now += 1s;
      rig.settle();
    }
    CHECK(rig.disk.used_bytes() / least_segment_bytes <= 6);
  }
  rig.restart();
  CHECK(slots_of(rig.read_all()) == Slots{slot});
}

TEST_CASE("the folder's size follows the distance between floors") {
  // A 32nd of 16 MiB segments, 10 MB of live data and a floor every 85 MB.
  Rig rig(1, 512 * KiB);
  uint64_t greatest = 0;
  for (uint64_t slot = 1; slot <= 1000; ++slot) {
    rig.write(entry(slot, 1, 31'250));
    greatest = std::max(greatest, rig.disk.used_bytes());
    if (slot % 85 != 0) continue;
    rig.push(commit(slot));
    rig.write(floor_at(slot - 10, true));
  }
  CHECK(greatest * 32 < 160 * MiB);
}

TEST_CASE_METHOD(TwentyEntries, "all of a full disk's reserve can be written, and compaction ends the shortage") {
  const CapturedLog log;
  disk.set_capacity(disk.used_bytes());
  uint64_t slot = 20;
  while (!reported.reserve_bytes) write(large(++slot));
  CHECK(*reported.reserve_bytes >= least_segment_bytes / 2);
  const size_t bytes = GENERATE(0U, 3000U, 90'000U);
  const size_t cost = bytes + bytes / 16 + 8 * KiB;
  for (size_t left = *reported.reserve_bytes; left >= cost; left -= cost) {
    write(entry(++slot, 1, bytes));
    REQUIRE(durable == slot);
    const LogDurable before = reported;
    write(commit(slot));
    now += 1s;
    settle();
    REQUIRE(reported == before);
  }
  const Slot committed(slot);
  while (reported.reserve_bytes.value() > 300 * KiB) write(large(++slot));
  restart();
  settle();
  CHECK(store->take_recovered(sealed_log).committed.slot == committed);
  CHECK(reported.reserve_bytes.has_value());

  push(PromiseRecord{ballot(2)});
  push(commit(slot));
  write(floor_at(slot - 1, true));
  CHECK(durable == 2);
  CHECK_FALSE(reported.reserve_bytes.has_value());
}

}  // namespace sherd::test
