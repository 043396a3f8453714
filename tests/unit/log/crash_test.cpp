// Crashes at random moments, again and again on one disk. After each, the log must be exactly some prefix of what was
// pushed, and that prefix must include everything reported durable. Where bits are flipped too, a few
// slots may be unknown, but none may be wrong or empty.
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
  /// The highest floor pushed, and the floors known to be on disk.
  uint64_t pushed_floor = 0;
  uint64_t floor = 0;
  uint64_t kept = 0;
  /// By floor: the commit that it jumped from.
  std::map<uint64_t, uint64_t> jumps;
};

constexpr std::array<LogId, 2> log_ids{LogId(1), LogId(2)};

class CrashTrial {
 public:
  CrashTrial(uint64_t seed, bool rots) : rig_(seed), random_(~seed), rots_(rots), compacts_(seed % 4 != 0) {
    rig_.settings.scrub_bytes_per_second = 20 * MiB;
    rig_.settings.scrub_pause = 300ms;
  }

  size_t renames_seen = 0;
  size_t slots_lost = 0;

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
    REQUIRE(std::ranges::all_of(rig_.damage, [&](uint64_t slot) { return unrepaired_.contains(slot); }));
    progress_ = std::max(progress_, rig_.reported.progress);
    rig_.stop();
    if (rots_) flip_a_bit();
    rig_.restart();
    check_recovery();
  }

 private:
  using Model = std::map<LogId, ModelLog>;

  static void apply(Model& model, const LogWrite& write) {
    if (const auto* promise = std::get_if<PromiseRecord>(&write.record)) {
      model[write.log].promised = promise->ballot;
    } else if (const auto* floor = std::get_if<FloorRecord>(&write.record)) {
      model[write.log].floor = floor->floor.slot.value;
      if (floor->drop_earlier) model[write.log].kept = floor->floor.slot.value;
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

  void flip_a_bit() {
    const std::vector<FileInfo> files = rig_.disk.list();
    const FileInfo& file = files[random_.below(files.size())];
    if (!segment_number(file.name) || file.bytes == 0) return;
    rig_.disk.flip_bit(file.name, random_.below(1 + random_.below(file.bytes)));
  }

  void push_floor(LogId log, ModelLog& state) {
    const bool drop_earlier = random_.chance(0.7);
    if (drop_earlier) {
      state.pushed_floor += random_.below(state.committed - state.pushed_floor + 1);
    } else {
      state.pushed_floor = state.committed + 1 + random_.below(8);
      state.jumps[state.pushed_floor] = std::exchange(state.committed, state.pushed_floor);
    }
    pushed_.push_back({log, floor_at(state.pushed_floor, drop_earlier)});
    rig_.push(pushed_.back().record, log);
  }

  void push_something() {
    const LogId log = log_ids[random_.below(log_ids.size())];
    ModelLog& state = model_[log];
    if (compacts_ && random_.chance(0.08)) return push_floor(log, state);
    if (random_.chance(0.2)) {
      while (state.entries.contains(state.committed + 1) && !awaits_disk(log, state.committed + 1)) ++state.committed;
      if (state.committed == state.pushed_floor) return;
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
  void check_pending_writes() {
    std::set<std::pair<std::string, uint64_t>> blocks;
    for (const DiskOperation& operation : rig_.disk.pending()) {
      renames_seen += operation.kind == DiskOperation::Kind::rename ? 1 : 0;
      if (operation.kind != DiskOperation::Kind::write) continue;
      for (size_t at = 0; at < operation.buffer.size(); at += block_bytes) {
        if (!blocks.emplace(operation.file, operation.offset + at).second) FAIL("overlapping writes");
      }
    }
  }

  struct Held {
    RecoveredLog found;
    std::map<uint64_t, StoredEntry> entries;
    std::set<uint64_t> unknown;
  };

  Held read_back(LogId log) {
    Held held{rig_.store->take_recovered(log)};
    for (uint64_t first = 1;;) {
      const Page page = rig_.read(first, UINT64_MAX, log);
      for (const StoredEntry& each : page.entries) held.entries[each.header.slot().value] = each;
      for (const Slot slot : page.unknown) held.unknown.insert(slot.value);
      if (page.last >= page.highest) return held;
      first = page.last.value + 1;
    }
  }

  bool explains(const ModelLog& state, const Held& held) const {
    size_t explained = 0;
    for (auto at = state.entries.upper_bound(held.found.kept.slot.value); at != state.entries.end(); ++at) {
      const auto found = held.entries.find(at->first);
      if (found != held.entries.end() ? same(found->second, at->second) : held.unknown.contains(at->first)) {
        ++explained;
      } else if (found != held.entries.end() || !rots_ || at->first > held.found.floor.slot.value) {
        return false;
      }
    }
    return explained == held.entries.size() + held.unknown.size();
  }

  void check_recovery() {
    std::map<LogId, Held> held;
    for (const LogId log : log_ids) held[log] = read_back(log);
    const auto matches = [&](LogId log) { return explains(model_[log], held[log]); };
    for (; !std::ranges::all_of(log_ids, matches); ++applied_) {
      if (applied_ == pushed_.size()) FAIL("the entries found are no prefix of those pushed");
      apply(model_, pushed_[applied_]);
    }

    for (const LogId log : log_ids) {
      ModelLog& state = model_[log];
      const RecoveredLog& found = held[log].found;
      REQUIRE(found.progress >= std::exchange(progress_, found.progress));
      // A promise may get to the disk ahead of the entries before it, but never behind those after it.
      REQUIRE((found.promised == state.promised || std::ranges::any_of(pushed_, [&](const LogWrite& write) {
                 const auto* promise = std::get_if<PromiseRecord>(&write.record);
                 return write.log == log && promise != nullptr && promise->ballot == found.promised;
               })));
      REQUIRE(found.promised >= state.promised);
      state.promised = found.promised;
      check_floors(found, state);
      check_slots(held[log], state);
    }
    pushed_.clear();
    applied_ = 0;
    repair(held);
  }

  static void check_floors(const RecoveredLog& found, ModelLog& state) {
    REQUIRE(found.floor.slot.value >= state.floor);
    REQUIRE(found.floor.slot.value <= state.pushed_floor);
    REQUIRE(found.kept.slot.value >= state.kept);
    state.pushed_floor = state.floor = found.floor.slot.value;
    state.kept = found.kept.slot.value;
    state.jumps.erase(state.jumps.upper_bound(state.floor), state.jumps.end());
    state.entries.erase(state.entries.begin(), state.entries.upper_bound(state.kept));
  }

  void check_slots(const Held& held, ModelLog& state) const {
    const RecoveredLog& found = held.found;
    const uint64_t committed = found.ids.last().value;
    REQUIRE(committed >= (rots_ ? state.floor : state.surely_committed));
    REQUIRE(committed <= state.committed);
    state.surely_committed = state.committed = committed;
    if (committed > state.floor) REQUIRE(found.committed.tip == state.entries[committed].header.id);

    std::vector<uint64_t> open;
    std::vector<Slot> damaged;
    for (const auto& [slot, stored] : state.entries) {
      if (slot > state.floor && slot <= committed) REQUIRE(found.ids.contains(stored.header.id));
      if (held.unknown.contains(slot) && slot <= committed) damaged.emplace_back(slot);
      if (!held.entries.contains(slot)) continue;
      const auto jump = state.jumps.lower_bound(slot);
      const bool jumped_over = jump != state.jumps.end() && jump->second < slot;
      REQUIRE(held.entries.at(slot).chosen == (slot <= committed && !jumped_over));
      if (slot > committed) open.push_back(slot);
    }
    REQUIRE(found.damaged == damaged);
    REQUIRE(slots_of(found.open) == open);
    for (const StoredEntry& each : found.open) REQUIRE(each.header == state.entries[each.header.slot().value].header);
  }

  /// Some committed slots are left damaged, to be found again by the next start.
  void repair(const std::map<LogId, Held>& held) {
    size_t lost = 0;
    size_t left = 0;
    unrepaired_.clear();
    for (const auto& [log, each] : held) {
      for (const uint64_t slot : each.unknown) {
        ++lost;
        unrepaired_.insert(slot);
        if (slot <= model_[log].committed && random_.chance(0.5)) {
          ++left;
          continue;
        }
        pushed_.push_back({log, model_[log].entries.at(slot)});
        rig_.push(pushed_.back().record, log);
      }
    }
    // One sector touches few records.
    REQUIRE(lost <= (rots_ ? std::exchange(left_damaged_, left) + 6 : 0));
    slots_lost += lost;
    for (; rig_.durable < pushed_.size(); applied_ = rig_.durable) rig_.step();
  }

  Rig rig_;
  sim::SeededRandomness random_;
  bool rots_;
  bool compacts_;
  uint64_t progress_ = 0;
  /// Of either log: the slots that the last start found unknown.
  std::set<uint64_t> unrepaired_;
  size_t left_damaged_ = 0;
  /// What is known to be on disk.
  Model model_;
  /// Counted writes since the last start, of which the first `applied_` are in the model.
  std::vector<LogWrite> pushed_;
  size_t applied_ = 0;
  uint32_t round_ = 0;
};

}  // namespace

TEST_CASE("crashes lose nothing that was reported durable, and invent nothing") {
  const CapturedLog log;
  const bool rots = GENERATE(false, true);
  size_t renames_seen = 0;
  size_t slots_lost = 0;
  for (uint64_t seed = 1; seed <= 150; ++seed) {
    CrashTrial trial(seed, rots);
    for (int cycle = 0; cycle < 12; ++cycle) {
      CAPTURE(rots, seed, cycle);
      trial.cycle();
    }
    renames_seen += trial.renames_seen;
    slots_lost += trial.slots_lost;
  }
  CHECK(renames_seen > 100);
  CHECK((slots_lost > 30) == rots);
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
