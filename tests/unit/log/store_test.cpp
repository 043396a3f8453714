// The log on a healthy disk, and on one that is slow, full or failing.
#include <catch2/catch.hpp>

#include "base/codec.hpp"
#include "controlplane/log/batch.hpp"
#include "tests/unit/log/rig.hpp"

namespace sherd::test {

using Catch::Contains;
using Slots = std::vector<uint64_t>;

TEST_CASE("a folder says whose it is, and is never formatted twice") {
  sim::SeededRandomness randomness(1);
  sim::SimDisk disk(randomness);
  CHECK_THAT(error_of([&] { read_identity(disk); }), Contains("simulated-disk is not a formatted data folder"));
  format_folder(disk, sample_identity());
  CHECK_THAT(error_of([&] { format_folder(disk, sample_identity(2)); }), Contains("already holds"));
  CHECK(read_identity(disk) == sample_identity());
}

TEST_CASE("a new log is empty") {
  Rig rig;
  const RecoveredLog found = rig.store->take_recovered(sealed_log);
  CHECK(found.promised == Ballot{});
  CHECK(found.ids.last() == Slot{});
  CHECK(found.open.empty());
  const Page page = rig.read(1);
  CHECK(page.highest == Slot{});
  CHECK(page.entries.empty());
  CHECK(rig.store->deadline() == never);
}

TEST_CASE("promises, entries and commits come back after a restart") {
  Rig rig;
  rig.write(PromiseRecord{ballot(1)});
  rig.write(entry(1, 1, 0));
  rig.write(PromiseRecord{ballot(2)});
  rig.write(entry(2, 2));
  rig.push(commit(2, 2));
  StoredEntry open = entry(3, 2, 5000);
  open.chosen = true;
  open.header.public_body = Bytes::copy_of(bytes_of("manifest"));
  rig.write(open);
  rig.write(entry(5, 2));
  CHECK(rig.durable == 6);

  rig.restart();
  const RecoveredLog found = rig.store->take_recovered(sealed_log);
  CHECK(found.promised == ballot(2));
  CHECK(found.ids.last() == Slot(2));
  CHECK(found.ids.contains({Slot(1), ballot(1)}));
  CHECK(found.ids.contains({Slot(2), ballot(2)}));
  CHECK(found.committed.tip == commit(2, 2).committed.tip);
  REQUIRE(slots_of(found.open) == Slots{3, 5});
  CHECK(found.open[0].header == open.header);
  CHECK(found.open[0].accepted == ballot(2));
  CHECK(found.open[0].chosen);
  CHECK(found.open[0].share.bytes.empty());

  const Page page = rig.read(1);
  CHECK(page.promised == ballot(2));
  CHECK(page.committed == Slot(2));
  CHECK(page.highest == Slot(5));
  REQUIRE(slots_of(page.entries) == Slots{1, 2, 3, 5});
  CHECK(page.entries[1].chosen);
  CHECK(same(page.entries[2], open));
  CHECK_FALSE(page.entries[3].chosen);
}

TEST_CASE("shares of every size around the ends of sectors and blocks come back") {
  Rig rig;
  constexpr size_t sizes = 1100;
  const auto sized = [](size_t slot) { return entry(slot, 1, slot < 600 ? slot : 2900 + slot); };
  for (size_t slot = 1; slot <= sizes; ++slot) rig.write(sized(slot));
  rig.restart();
  const std::vector<StoredEntry> entries = rig.read_all();
  REQUIRE(entries.size() == sizes);
  for (size_t slot = 1; slot <= sizes; ++slot) REQUIRE(same(entries[slot - 1], sized(slot)));
}

TEST_CASE("slots come in any order, and the latest entry of each wins") {
  Rig rig;
  rig.write(entry(7));
  rig.write(entry(50'000));
  rig.push(entry(2));
  rig.push(entry(7, 2));
  rig.write(entry(2, 3));
  if (GENERATE(false, true)) rig.restart();
  const std::vector<StoredEntry> entries = rig.read_all();
  REQUIRE(slots_of(entries) == Slots{2, 7, 50'000});
  CHECK(same(entries[0], entry(2, 3)));
  CHECK(same(entries[1], entry(7, 2)));
}

TEST_CASE("several logs share the segments and nothing else") {
  Rig rig;
  constexpr LogId other{2};
  rig.push(PromiseRecord{ballot(1)});
  rig.push(PromiseRecord{ballot(9)}, other);
  rig.push(entry(1, 1));
  rig.write(entry(1, 9), other);
  rig.push(commit(1, 9), other);
  rig.write(entry(2, 1));
  rig.restart();
  CHECK(slots_of(rig.store->take_recovered(sealed_log).open) == Slots{1, 2});
  CHECK(rig.store->take_recovered(other).ids.last() == Slot(1));
  CHECK(rig.read(1).promised == ballot(1));
  CHECK(rig.read(1, 9, other).promised == ballot(9));
  CHECK(same(rig.read_all().at(0), entry(1, 1)));
  CHECK(same(rig.read_all(other).at(0), entry(1, 9)));
  CHECK(rig.read_all(LogId(3)).empty());
}

TEST_CASE("everything that waits goes in one write, and a lone entry waits for nothing") {
  Rig rig(1, 4 * MiB);
  rig.disk.stall(true);
  rig.write(entry(1));
  const auto first_writes = [&](uint64_t below) {
    return std::ranges::count_if(rig.disk.pending(), [&](const DiskOperation& each) {
      return each.file == segment_name(1) && each.offset < below;
    });
  };
  REQUIRE(first_writes(block_bytes) == 1);
  for (uint64_t slot = 2; slot <= 500; ++slot) rig.write(entry(slot));
  CHECK(rig.durable == 0);

  rig.disk.stall(false);
  rig.step();
  CHECK(rig.durable == 1);
  CHECK(first_writes(256 * KiB) == 1);
  rig.step();
  CHECK(rig.durable == 500);
}

TEST_CASE("a commit record goes alone after a while, or at a clean shutdown") {
  Rig rig;
  rig.write(entry(1));
  rig.write(commit(1));
  CHECK(rig.read(1).committed == Slot(1));
  CHECK(rig.store->deadline() == rig.now + 100ms);
  Slot expected(1);
  SECTION("a crash before that loses it") { expected = Slot{}; }
  SECTION("the timer") {
    rig.now = rig.store->deadline();
    rig.settle();
    CHECK(rig.store->deadline() == never);
    CHECK(rig.durable == 1);
  }
  SECTION("shutdown") {
    rig.push(entry(2));
    rig.push(commit(2));
    rig.store->finish();
    expected = Slot(2);
  }
  rig.restart();
  CHECK(rig.store->take_recovered(sealed_log).ids.last() == expected);
}

TEST_CASE("a page shows only what is durable") {
  Rig rig;
  rig.write(PromiseRecord{ballot(1)});
  rig.write(entry(1));
  rig.disk.stall(true);
  rig.push(entry(1, 2));
  rig.push(PromiseRecord{ballot(3)});
  rig.push(entry(2, 3));
  rig.rings->reads.push(LogRead{5, sealed_log, Slot(1), Slot(9)});
  rig.settle();
  rig.disk.stall(false);
  rig.settle();
  const Page page = rig.rings->pages.pop().value().page;
  CHECK(page.promised == ballot(1));
  CHECK(page.highest == Slot(1));
  CHECK(same(page.entries.at(0), entry(1, 1)));
  CHECK(rig.read(1).promised == ballot(3));
}

TEST_CASE("pages keep to their limits") {
  Rig rig(1, 2 * MiB);
  SECTION("slots") {
    for (uint64_t slot = 1; slot <= 3000; ++slot) {
      rig.push(entry(slot, 1, 10));
      if (slot % 1000 == 0) rig.settle();
    }
    const Page page = rig.read(10);
    CHECK(page.entries.size() == limits::page_slots);
    CHECK(page.last == Slot(9 + limits::page_slots));
    CHECK(slots_of(rig.read(20, 22).entries) == Slots{20, 21, 22});
    CHECK(slots_of(rig.read(20, 3).entries) == Slots{20});
    CHECK(rig.read(UINT64_MAX).entries.empty());
  }
  SECTION("bytes") {
    for (uint64_t slot = 1; slot <= 20; ++slot) rig.push(entry(slot, 1, limits::entry_bytes));
    rig.settle();
    const Page page = rig.read(1);
    CHECK(page.entries.size() == 7);
    CHECK(page.last == Slot(7));
    CHECK(encode(page).size() < limits::frame_bytes);
    CHECK(rig.read_all().size() == 20);
  }
}

TEST_CASE("neighbouring records are read together") {
  Rig rig;
  for (uint64_t slot = 1; slot <= 50; ++slot) rig.write(entry(slot));
  rig.rings->reads.push(LogRead{1, sealed_log, Slot(1), Slot(50)});
  rig.step();
  CHECK(rig.disk.pending().size() == 1);
  rig.step();
  CHECK(rig.rings->pages.pop().value().page.entries.size() == 50);
}

TEST_CASE("full rings delay reports and pages, and lose none") {
  Rig rig;
  for (uint64_t slot = 1; slot <= 20; ++slot) {
    rig.push(entry(slot));
    rig.rings->reads.push(LogRead{slot, sealed_log, Slot(1), Slot(1)});
    while (rig.store->poll(rig.now)) {
    }
  }
  for (uint64_t ticket = 1; ticket <= 20; ++ticket) {
    CHECK(rig.rings->pages.pop().value().ticket == ticket);
    rig.settle();
  }
  CHECK(rig.durable == 20);
}

TEST_CASE("the log rolls over segments, whose size may change between starts") {
  Rig rig;
  uint64_t slot = 0;
  for (const size_t segment_bytes : {size_t{1}, 1 * MiB + 1, 512 * KiB}) {
    rig.settings.segment_bytes = segment_bytes;
    rig.restart();
    for (int count = 0; count < 30; ++count) rig.write(entry(++slot, 1, 70'000));
    CHECK(rig.durable == 30);
  }
  rig.restart();
  CHECK(rig.disk.list().size() > 12);
  const std::vector<StoredEntry> entries = rig.read_all();
  REQUIRE(entries.size() == slot);
  for (const StoredEntry& each : entries) REQUIRE(same(each, entry(each.header.slot().value, 1, 70'000)));
}

TEST_CASE("the least segment holds the largest entry, after the longest summary") {
  Rig rig;
  for (uint64_t count = 1; count <= most_batch_records; ++count) rig.push(entry(2 * count, 1, 0));
  rig.settle();
  StoredEntry largest = entry(1, 1, limits::entry_bytes + 3 * KiB);
  largest.header.public_body = entry(1, 1, limits::entry_public_bytes).share.bytes;
  rig.write(largest);
  CHECK(rig.durable == most_batch_records + 1);
  rig.restart();
  CHECK(same(rig.read(1, 1).entries.at(0), largest));
}

TEST_CASE("an idle folder is small, and restarts do not make it grow") {
  Rig rig(1, LogSettings{}.segment_bytes);
  for (uint64_t slot = 1; slot <= 3; ++slot) {
    rig.write(entry(slot));
    rig.restart();
    rig.settle();
    CHECK(rig.disk.used_bytes() < 33 * MiB);
  }
}

TEST_CASE("a full disk holds writes back, serves reads, and resumes alone") {
  const CapturedLog log;
  Rig rig;
  rig.disk.set_capacity(rig.disk.used_bytes());
  rig.write(entry(1));
  for (uint64_t slot = 2; slot <= 20; ++slot) rig.write(entry(slot, 1, 100'000));
  const uint64_t stored = rig.durable;
  CHECK(stored < 20);
  for (int retry = 0; retry < 5; ++retry) {
    REQUIRE(rig.store->deadline() > rig.now);
    rig.now = rig.store->deadline();
    rig.settle();
  }
  CHECK(rig.durable == stored);
  CHECK(rig.read_all().size() == stored);
  CHECK(log.count("No space left on device") == 1);

  SECTION("once freed") {
    rig.disk.set_capacity(UINT64_MAX);
    rig.now = rig.store->deadline();
    rig.settle();
    CHECK(rig.durable == 20);
    CHECK(log.count("has room again") == 1);
  }
  SECTION("it still stops, starts and promises") {
    rig.store->finish();
    CHECK(log.count("has no room for the last records") == 1);
    rig.restart();
    rig.write(PromiseRecord{ballot(4)});
    CHECK(rig.durable == 1);
    CHECK(rig.read_all().size() == stored);
  }
}

TEST_CASE("a failed write stops the node and is not acknowledged") {
  Rig rig;
  rig.write(entry(1));
  rig.disk.fail_writes(true);
  rig.push(GENERATE(LogRecord(entry(2)), LogRecord(PromiseRecord{ballot(2)})));
  CHECK_THAT(error_of([&] { rig.settle(); }), Contains("cannot write simulated-disk/") && Contains("Input/output"));
  CHECK(rig.durable == 1);
  rig.stop();
  rig.disk.fail_writes(false);
  rig.restart();
  CHECK(same(rig.read_all().at(0), entry(1)));
}

}  // namespace sherd::test
