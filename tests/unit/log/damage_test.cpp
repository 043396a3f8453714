// Damage makes slots unknown, or refuses the start if they cannot be named. It is never read as an empty slot or as the
// end of the log.
#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <map>

#include "base/codec.hpp"
#include "controlplane/log/batch.hpp"
#include "tests/unit/log/rig.hpp"

namespace sherd::test {
namespace {

using Catch::Contains;
using Slots = std::vector<uint64_t>;
using Image = std::vector<uint8_t>;

std::map<std::string, Image> image_of(sim::SimDisk& disk) {
  std::map<std::string, Image> files;
  for (const FileInfo& file : disk.list()) files[file.name] = disk.contents(file.name);
  return files;
}

/// Why the start is refused. A refusal must leave the disk as it was.
std::string refusal(Rig& rig) {
  rig.stop();
  const auto before = image_of(rig.disk);
  std::string error = error_of([&] { rig.restart(); });
  const bool unchanged = image_of(rig.disk) == before;
  CHECK(unchanged);
  return error;
}

auto names(uint32_t segment, size_t offset) {
  return Contains(fmt::format("simulated-disk/{} is damaged at offset {}:", segment_name(segment), offset));
}

/// Slots 1 to 5, each in one block of its own.
struct FiveBatches : Rig {
  FiveBatches() {
    write(PromiseRecord{ballot(1)});
    for (uint64_t slot = 1; slot <= 5; ++slot) write(entry(slot, 1, 1000));
  }

  void zero(size_t offset, size_t bytes) { disk.overwrite(segment_name(1), offset, Image(bytes)); }
  /// Which of the five are unknown. The others must be intact.
  Slots unknown() {
    const Page page = read(1, 5);
    REQUIRE(page.highest >= Slot(5));
    REQUIRE(page.entries.size() + page.unknown.size() == 5);
    for (const StoredEntry& each : page.entries) REQUIRE(same(each, entry(each.header.slot().value, 1, 1000)));
    Slots slots;
    for (const Slot slot : page.unknown) slots.push_back(slot.value);
    return slots;
  }
  ByteView part(const Image& image, size_t offset, size_t bytes) { return ByteView(image).subspan(offset, bytes); }
};

}  // namespace

TEST_CASE("a flipped bit in any sector costs only the record that lies there, the last write's too") {
  const CapturedLog log;
  for (size_t sector = 0; sector < 7 * 8; ++sector) {
    FiveBatches rig;
    CAPTURE(sector);
    rig.disk.flip_bit(segment_name(1), sector * sector_bytes + sector * 73 % sector_bytes);
    const Slots lost = sector / 8 < 5 && sector % 8 < 3 ? Slots{sector / 8 + 1} : Slots{};
    const uint64_t progress = rig.reported.progress;
    rig.restart();
    const RecoveredLog found = rig.store->take_recovered(sealed_log);
    REQUIRE(found.progress == progress);
    REQUIRE(found.open.size() == 5 - lost.size());
    REQUIRE(rig.unknown() == lost);

    rig.write(entry(6));
    rig.restart();
    REQUIRE(rig.unknown() == lost);
    for (const uint64_t slot : lost) rig.write(entry(slot, 1, 1000));
    rig.restart();
    REQUIRE(rig.read_all().size() == 6);
  }
}

TEST_CASE_METHOD(FiveBatches, "a damaged committed slot keeps its id, and hides the entry that it replaced") {
  const CapturedLog log;
  write(entry(2, 2));
  push(commit(5));
  write(entry(6));
  disk.make_unreadable(segment_name(1), 5 * block_bytes);
  restart();
  const RecoveredLog found = store->take_recovered(sealed_log);
  CHECK(found.damaged == std::vector{Slot(2)});
  CHECK(found.ids.contains(entry(2, 2).header.id));
  CHECK(unknown() == Slots{2});

  SECTION("until it is written again") { write(entry(2, 2)); }
  SECTION("or lies below the floor") { write(floor_at(2, GENERATE(false, true))); }
  CHECK(read(1).unknown.empty());
  restart();
  CHECK(store->take_recovered(sealed_log).damaged.empty());
  CHECK(read(1).unknown.empty());
}

TEST_CASE_METHOD(FiveBatches, "any one copy of a summary names a write's slots") {
  const CapturedLog log;
  Slots lost{2};
  SECTION("the next write's") { zero(block_bytes, block_bytes); }
  SECTION("its head's") {
    zero(block_bytes + sector_bytes, block_bytes);
    lost = {2, 3};
  }
  SECTION("its foot's") {
    zero(block_bytes, sector_bytes);
    zero(2 * block_bytes, block_bytes);
    lost = {2, 3};
  }
  restart();
  CHECK(unknown() == lost);
}

TEST_CASE_METHOD(FiveBatches, "a lost last write is unknown once the root knows of it") {
  const CapturedLog log;
  SECTION("after a clean shutdown") { store->finish(); }
  SECTION("after a promise") { write(PromiseRecord{ballot(2)}); }
  SECTION("after a start that found it") { restart(); }
  zero(4 * block_bytes, block_bytes);
  restart();
  CHECK(unknown() == Slots{5});
  write(entry(6));
  restart();
  CHECK(unknown() == Slots{5});
}

TEST_CASE_METHOD(FiveBatches, "losing every copy of a summary refuses the start") {
  const CapturedLog log;
  size_t batch = 2 * block_bytes;
  SECTION("a write and the next one's head") { zero(batch, block_bytes + sector_bytes); }
  SECTION("all but one sector of the last write") { zero(batch, 3 * block_bytes - sector_bytes); }
  SECTION("two writes that the root knows of") {
    store->finish();
    zero(batch = 3 * block_bytes, 2 * block_bytes);
  }
  SECTION("both ends of the last write") {
    disk.flip_bit(segment_name(1), batch = 4 * block_bytes);
    disk.flip_bit(segment_name(1), 5 * block_bytes - 1);
  }
  SECTION("all of the last write") { disk.make_unreadable(segment_name(1), batch = 4 * block_bytes); }
  CHECK_THAT(refusal(*this), names(1, batch) && Contains("every copy of its summary"));
}

TEST_CASE_METHOD(FiveBatches, "unreadable space beyond the log is zeroed and used") {
  disk.make_unreadable(segment_name(1), 6 * block_bytes);
  disk.make_unreadable(segment_name(2), 9 * block_bytes);
  restart();
  write(entry(6));
  restart();
  CHECK(read_all().size() == 6);
}

TEST_CASE_METHOD(FiveBatches, "the scrub finds rot at its pace, and restores the root and the identity") {
  const CapturedLog log;
  settings.scrub_bytes_per_second = 1 * MiB;
  for (uint64_t slot = 6; slot <= 15; ++slot) write(entry(slot, 1, 100'000));
  restart();
  settle();
  const Image identity = disk.contents("identity");
  const bool second = GENERATE(false, true);
  disk.flip_bit("identity", second ? 32 * KiB : 0);
  disk.flip_bit(second ? "root-b" : "root-a", 30);
  disk.flip_bit(segment_name(1), block_bytes + 600);
  disk.flip_bit(segment_name(1), 3 * block_bytes - 1);
  disk.make_unreadable(segment_name(3), 120'000);
  REQUIRE(store->deadline() == now + settings.scrub_pause);
  const Instant begin = store->deadline();
  do {
    now = store->deadline();
    settle();
  } while (store->deadline() < now + settings.scrub_pause);
  CHECK(now - begin >= 1s);
  CHECK(damage == Slots{2, 13});
  CHECK(unknown() == Slots{2});
  CHECK(disk.contents("identity") == identity);
  CHECK(disk.contents("root-a") == disk.contents("root-b"));

  // What is still not repaired is reported again.
  write(entry(2, 1, 1000));
  for (const Instant end = now + settings.scrub_pause + 10s; now < end; now += 100ms) settle();
  CHECK(damage == Slots{2, 13, 13});
}

TEST_CASE_METHOD(FiveBatches, "lost writes at the end of a segment are damage") {
  write(entry(6, 1, 200'000));
  write(entry(7, 1, 200'000));
  REQUIRE(!is_blank(disk.contents(segment_name(2)).data()));
  zero(4 * block_bytes, least_segment_bytes - 4 * block_bytes);
  CHECK_THAT(refusal(*this), names(1, 4 * block_bytes) && Contains("every copy of its summary"));
}

TEST_CASE_METHOD(FiveBatches, "intact sectors in the wrong place are damage") {
  const Image image = disk.contents(segment_name(1));
  SECTION("another offset") {
    disk.overwrite(segment_name(1), 4 * block_bytes, part(image, block_bytes, block_bytes));
    CHECK_THAT(refusal(*this), names(1, 4 * block_bytes));
  }
  SECTION("another segment") {
    write(entry(6, 1, 200'000));
    write(entry(7, 1, 200'000));
    disk.overwrite(segment_name(1), 0, disk.contents(segment_name(2)));
    CHECK_THAT(refusal(*this), names(1, 0));
  }
  SECTION("another folder") {
    sim::SimDisk other(randomness);
    format_folder(other, sample_identity(2));
    disk.overwrite("identity", 0, other.contents("identity"));
    CHECK_THAT(refusal(*this), Contains("both missing or damaged"));
  }
}

TEST_CASE_METHOD(FiveBatches, "a missing or short segment refuses the start") {
  const uint32_t segment = GENERATE(1U, 2U);
  SECTION("missing") {
    disk.remove(segment_name(segment));
    CHECK_THAT(refusal(*this), names(segment, 0) && Contains("missing"));
  }
  SECTION("short") {
    disk.truncate(segment_name(segment), 40'000);
    CHECK_THAT(refusal(*this), names(segment, 40'000) && Contains("cut short"));
  }
}

TEST_CASE_METHOD(FiveBatches, "either copy of the promise may be lost, and is restored") {
  const CapturedLog log;
  push(PromiseRecord{ballot(7)});
  while (durable < 7) step();
  stop();
  const bool a_first = GENERATE(false, true);
  const int how = GENERATE(0, 1, 2, 3);
  for (const char* copy : {a_first ? "root-a" : "root-b", a_first ? "root-b" : "root-a"}) {
    if (how == 0) disk.flip_bit(copy, 30);
    if (how == 1) disk.remove(copy);
    if (how == 2) disk.truncate(copy, 100);
    if (how == 3) disk.make_unreadable(copy, 0);
    restart();
    CHECK(store->take_recovered(sealed_log).promised == ballot(7));
    CHECK(log.count(fmt::format("{} is missing or damaged", copy)) == 1);
  }
}

TEST_CASE_METHOD(FiveBatches, "losing both copies of the promise refuses the start") {
  disk.flip_bit("root-a", 30);
  disk.remove("root-b");
  CHECK_THAT(refusal(*this), Contains("root-a and root-b are both missing or damaged"));
}

TEST_CASE_METHOD(FiveBatches, "root files from an older copy of the folder are noticed") {
  const Image old_root = disk.contents("root-a");
  SECTION("by the run") {
    restart();
    write(entry(6));
  }
  SECTION("by the segments") {
    for (uint64_t slot = 6; slot <= 9; ++slot) write(entry(slot, 1, 200'000));
  }
  disk.overwrite("root-a", 0, old_root);
  disk.overwrite("root-b", 0, old_root);
  CHECK_THAT(refusal(*this), Contains("newer than the root files"));
}

TEST_CASE_METHOD(FiveBatches, "the identity has two copies, and an emptied folder is refused") {
  const CapturedLog log;
  disk.flip_bit("identity", 20);
  CHECK(read_identity(disk) == sample_identity());
  CHECK(log.count("identity is damaged at offset 0") == 1);
  restart();
  disk.flip_bit("identity", 32 * KiB + 20);
  CHECK(read_identity(disk) == sample_identity());
  disk.flip_bit("identity", 20);
  CHECK_THAT(refusal(*this), Contains("simulated-disk/identity is damaged"));
  disk.wipe();
  CHECK_THAT(refusal(*this), Contains("simulated-disk is not a formatted data folder"));
}

TEST_CASE_METHOD(FiveBatches, "what a newer version wrote is refused by name") {
  const auto rewrite = [&](const char* file, const FolderId& folder, size_t offset, uint8_t value) {
    const SectorChecksum checksum(folder);
    Image sector = disk.contents(file);
    sector.resize(sector_bytes);
    const Stamp stamp = checksum.verify(sector.data(), 0).value();
    sector[offset] = value;
    checksum.seal(sector.data(), 0, stamp);
    disk.overwrite(file, 0, sector);
  };
  const FolderId folder = sample_identity().folder();
  SECTION("the format") {
    rewrite("identity", {}, 12, disk_format_version + 1);
    CHECK_THAT(refusal(*this), Contains("is in disk format version 3, and this Sherd reads versions 1 to 2"));
  }
  SECTION("a fact") {
    for (const char* copy : {"root-a", "root-b"}) rewrite(copy, folder, 8, 99);
    CHECK_THAT(refusal(*this), Contains("holds facts that this version of Sherd does not know"));
  }
  SECTION("a record") {
    rewrite("log-0000000001", folder,
            encode(BatchHead{.contents = {.summary = {.spans = {{}}}, .record_bytes = {0}}}).size() + 6, 99);
    CHECK_THAT(refusal(*this), Contains("holds a record at offset 0 that this version of Sherd does not know"));
  }
}

TEST_CASE_METHOD(FiveBatches, "damage found by a page read makes that slot unknown, until it is accepted anew") {
  const CapturedLog log;
  const size_t sector = 2 * block_bytes + sector_bytes;
  SECTION("a flipped bit") { disk.flip_bit(segment_name(1), sector + 9); }
  SECTION("a lost sector") { zero(sector, sector_bytes); }
  SECTION("a sector that cannot be read") { disk.make_unreadable(segment_name(1), sector); }
  SECTION("another run's sector") {
    const SectorChecksum checksum(sample_identity().folder());
    Image image = disk.contents(segment_name(1));
    Stamp stamp = checksum.verify(&image[sector], sector).value();
    stamp.run = stamp.run - 1;
    checksum.seal(&image[sector], sector, stamp);
    disk.overwrite(segment_name(1), 0, image);
  }
  const Page page = read(1);
  CHECK(page.unknown == std::vector{Slot(3)});
  CHECK(slots_of(page.entries) == std::vector<uint64_t>{1, 2, 4, 5});
  CHECK(log.count("log-0000000001 is damaged at offset 8192") == 1);
  CHECK(damage == Slots{3});

  write(entry(3, 2));
  CHECK(same(read_all().at(2), entry(3, 2)));
}

}  // namespace sherd::test
