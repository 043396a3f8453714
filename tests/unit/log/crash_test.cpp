// Crashes at random moments, again and again on one disk. After each, the log must be exactly some prefix of what was
// pushed, and that prefix must include everything reported durable.
#include <catch2/catch.hpp>
#include <map>
#include <set>

#include "tests/unit/log/rig.hpp"

namespace sherd::test {
namespace {

struct ModelLog {
  Ballot promised;
  std::map<uint64_t, StoredEntry> entries;
  /// The highest commit pushed, and the highest found after a crash.
  uint64_t committed = 0;
  uint64_t surely_committed = 0;
};

constexpr std::array<LogId, 2> log_ids{LogId(1), LogId(2)};

class CrashTrial {
 public:
  explicit CrashTrial(uint64_t seed) : rig_(seed), random_(~seed) {}

  void cycle() {
    rig_.disk.set_slowness(static_cast<unsigned>(random_.below(80)));
    // Short lives too, so that one torn write lands on the remains of another.
    for (uint64_t steps = random_.below(random_.chance(0.5) ? 6 : 80); steps != 0; --steps) {
      for (uint64_t count = random_.below(3); count != 0; --count) push_something();
      rig_.now += 10ms * random_.below(4);
      rig_.step();
      check_pending_writes();
      for (; applied_ < rig_.durable; ++applied_) apply(model_, pushed_[applied_]);
    }
    rig_.restart();
    check_recovery();
  }

 private:
  using Model = std::map<LogId, ModelLog>;

  static void apply(Model& model, const LogWrite& write) {
    if (const auto* promise = std::get_if<PromiseRecord>(&write.record)) {
      model[write.log].promised = promise->ballot;
    } else {
      const auto& stored = std::get<StoredEntry>(write.record);
      model[write.log].entries[stored.header.slot().value] = stored;
    }
  }

  bool awaits_disk(LogId log, uint64_t slot) const {
    return std::any_of(pushed_.begin() + static_cast<ptrdiff_t>(applied_), pushed_.end(), [&](const LogWrite& write) {
      const auto* stored = std::get_if<StoredEntry>(&write.record);
      return write.log == log && stored != nullptr && stored->header.slot() == Slot(slot);
    });
  }

  void push_something() {
    const LogId log = log_ids[random_.below(log_ids.size())];
    ModelLog& state = model_[log];
    if (random_.chance(0.2)) {
      while (state.entries.contains(state.committed + 1) && !awaits_disk(log, state.committed + 1)) ++state.committed;
      if (state.committed == 0) return;
      rig_.push(CommitRecord{Slot(state.committed), state.entries[state.committed].header.id}, log);
      return;
    }
    const size_t bytes = random_.below(random_.chance(0.1) ? 120'000 : 3000);
    pushed_.push_back({log, random_.chance(0.1)
                                ? LogRecord(PromiseRecord{ballot(++round_)})
                                : LogRecord(entry(state.committed + 1 + random_.below(6), ++round_, bytes))});
    rig_.push(pushed_.back().record, log);
  }

  /// Two writes to one block could land in either order.
  void check_pending_writes() const {
    std::set<std::pair<std::string, uint64_t>> blocks;
    for (const DiskOperation& operation : rig_.disk.pending()) {
      for (size_t at = 0; at < operation.buffer.size(); at += block_bytes) {
        if (!blocks.emplace(operation.file, operation.offset + at).second) FAIL("overlapping writes");
      }
    }
  }

  void check_recovery() {
    std::map<LogId, std::vector<StoredEntry>> held;
    for (const LogId log : log_ids) held[log] = rig_.read_all(log);
    const auto matches = [&](LogId log) {
      return std::ranges::equal(held[log], model_[log].entries,
                                [](const StoredEntry& one, const auto& other) { return same(one, other.second); });
    };
    for (; !std::ranges::all_of(log_ids, matches); ++applied_) {
      if (applied_ == pushed_.size()) FAIL("the entries found are no prefix of those pushed");
      apply(model_, pushed_[applied_]);
    }

    for (const LogId log : log_ids) {
      ModelLog& state = model_[log];
      const RecoveredLog found = rig_.store->take_recovered(log);
      // A promise may get to the disk ahead of the entries before it, but never behind those after it.
      REQUIRE((found.promised == state.promised || std::ranges::any_of(pushed_, [&](const LogWrite& write) {
                 const auto* promise = std::get_if<PromiseRecord>(&write.record);
                 return write.log == log && promise != nullptr && promise->ballot == found.promised;
               })));
      REQUIRE(found.promised >= state.promised);
      state.promised = found.promised;
      check_slots(found, state);
    }
    pushed_.clear();
    applied_ = 0;
  }

  static void check_slots(const RecoveredLog& found, ModelLog& state) {
    const uint64_t committed = found.ids.last().value;
    REQUIRE(committed >= state.surely_committed);
    REQUIRE(committed <= state.committed);
    state.surely_committed = state.committed = committed;
    REQUIRE(found.committed.tip == (committed == 0 ? EntryId{} : state.entries[committed].header.id));
    REQUIRE(found.open.size() == state.entries.size() - committed);
    auto open = found.open.begin();
    REQUIRE(std::ranges::all_of(state.entries, [&](const auto& item) {
      const EntryHeader& header = item.second.header;
      return item.first <= committed ? found.ids.contains(header.id) : (open++)->header == header;
    }));
  }

  Rig rig_;
  sim::SeededRandomness random_;
  /// What is known to be on disk.
  Model model_;
  /// Promises and entries since the last start, of which the first `applied_` are in the model.
  std::vector<LogWrite> pushed_;
  size_t applied_ = 0;
  uint32_t round_ = 0;
};

}  // namespace

TEST_CASE("crashes lose nothing that was reported durable, and invent nothing") {
  const CapturedLog log;
  for (uint64_t seed = 1; seed <= 150; ++seed) {
    CrashTrial trial(seed);
    for (int cycle = 0; cycle < 12; ++cycle) {
      CAPTURE(seed, cycle);
      trial.cycle();
    }
  }
  CHECK(log.count("ignoring a write that was cut short") > 100);
}

TEST_CASE("halves of two torn writes do not make a whole") {
  const CapturedLog log;
  Rig rig;
  rig.write(entry(1));
  // The same entry both times, so that only the stamps differ.
  for (const size_t half : {size_t{0}, block_bytes / 2}) {
    rig.push(entry(2));
    rig.step();
    REQUIRE(rig.disk.pending().at(0).offset == block_bytes);
    const Bytes landed = Bytes::copy_of(rig.disk.pending()[0].buffer.view().subspan(half, block_bytes / 2));
    std::vector<uint8_t> image = rig.disk.contents(segment_name(1));
    std::ranges::copy(landed.view(), image.begin() + static_cast<ptrdiff_t>(block_bytes + half));
    rig.stop();
    rig.disk.overwrite(segment_name(1), 0, image);
    rig.restart();
    CHECK(rig.read_all().size() == 1);
    rig.settle();
  }
}

TEST_CASE("the old records of a recycled segment do not pass as new") {
  Rig rig;
  for (uint64_t slot = 1; slot <= 2; ++slot) rig.write(entry(1, static_cast<uint32_t>(slot), 100'000));
  rig.write(entry(1, 3));
  const std::vector<uint8_t> earlier_life = rig.disk.contents(segment_name(1));
  rig.stop();
  rig.disk.overwrite(segment_name(2), 0, earlier_life);
  rig.restart();
  CHECK(same(rig.read_all().at(0), entry(1, 3)));

  rig.write(entry(1, 4, 250'000));
  rig.restart();
  CHECK(same(rig.read_all().at(0), entry(1, 4, 250'000)));
}

TEST_CASE("a start that fails while it writes the root can be repeated") {
  const CapturedLog log;
  for (uint64_t seed = 1; seed <= 20; ++seed) {
    Rig rig(seed);
    // Enough that the root spans several sectors, and so can tear.
    for (uint16_t id = 1; id <= 100; ++id) rig.push(PromiseRecord{ballot(id)}, LogId(id));
    rig.settle();
    rig.disk.flip_bit(seed % 2 == 0 ? "root-a" : "root-b", 600);
    rig.disk.fail_writes(true);
    for (int attempt = 0; attempt < 3; ++attempt) {
      REQUIRE_THAT(error_of([&] { rig.restart(); }), Catch::Contains("cannot write"));
    }
    rig.disk.fail_writes(false);
    rig.restart();
    REQUIRE(rig.store->take_recovered(LogId(100)).promised == ballot(100));
  }
}

}  // namespace sherd::test
