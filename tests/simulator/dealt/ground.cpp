#include "tests/simulator/dealt/ground.hpp"

#include "base/error.hpp"

namespace sherd::sim::dealt {
namespace {

constexpr size_t most_restless_turns = 2000;

bool is_only_zeroing(const SimDisk& disk) {
  if (disk.pending().size() != 1) return false;
  const DiskOperation& only = disk.pending().front();
  return only.kind == DiskOperation::Kind::write && only.buffer.size() > block_bytes &&
         load<uint64_t>(only.buffer.data()) == 0;
}

}  // namespace

Ground::Ground(const Setting& seed_setting, uint64_t seed, Record& run_record, bool verbose)
    : setting(seed_setting),
      record(run_record),
      random(seed),
      narrate(clock, verbose),
      distances_(random.draw<uint64_t>()) {
  log::configure("simulation", log::Level::off);
  network.stream_delay = [this](HostId from, HostId to) { return delay(from, to); };
}

Duration Ground::delay(HostId from, HostId to) {
  if (setting.calm) return setting.delay;
  const auto quarters = static_cast<int>(((distances_ | 1) * (from * 257U + to) * (to * 263U + from)) >> 62);
  return setting.delay * (1 + quarters) / 4 + (random.chance(0.2) ? up_to(random, setting.jitter) : 0s);
}

void Ground::trace(ByteView sent) {
  record.trace(sent);
  record.trace_hash += static_cast<uint64_t>(now().time_since_epoch().count());
}

void Ground::enlist(Box& box) {
  boxes.push_back(&box);
  SHERD_ASSERT(box.id == boxes.size());
  if (!setting.calm) box.disk.set_slowness(10);
}

void Ground::start(Box& box) {
  if (box.running() || box.gone) return;
  narrate("{} starts", box.name);
  narrate.speak_as(box.name);
  box.disk.take_write_failure();
  ++box.starts;
  box.wake_at = now();
  box.disk_done_at = never;
  box.restless_turns = 0;
  try {
    launch(box);
  } catch (const Error& error) {
    judge_stop(box, error.what());
  }
}

void Ground::crash(Box& box) {
  for (const DiskOperation& operation : box.disk.pending()) {
    if (operation.kind != DiskOperation::Kind::read) record.count(Tally::interrupted_writes);
  }
  if (box.running()) {
    narrate("{} crashes", box.name);
    record.count(Tally::crashes);
    halt(box);
  }
  box.disk.crash();
  box.paused = false;
}

Instant Ground::due(const Box& box) const {
  if (box.paused || !box.running()) return never;
  return std::min({box.wake_at, box.disk_stalled ? never : box.disk_done_at, network.due(box.id)});
}

void Ground::step(Instant limit) {
  const Duration tick = setting.tick;
  for (const Box* box : boxes) limit = std::min(limit, due(*box));
  clock.advance_to(now() + tick * std::max<int64_t>((limit - now() + tick - 1ns) / tick, 1));
  for (Box* box : boxes) {
    if (due(*box) > now()) continue;
    narrate.speak_as(box->name);
    network.attend(box->id);
    try {
      poll(*box);
    } catch (const Error& error) {
      judge_stop(*box, error.what());
    }
  }
}

bool Ground::take_turn(Box& box, Archive& archive, const std::function<bool()>& serve) {
  const bool disk_done = !box.disk_stalled && box.disk_done_at <= now();
  if (disk_done) box.disk_done_at = never;
  box.disk.stall(!disk_done);
  bool busy = disk_done && archive.poll(now());
  box.disk.stall(true);
  busy |= serve();
  busy |= archive.poll(now());
  // The zeros that prepare a segment would otherwise take up most of the turns after each start.
  while (!box.disk_stalled && is_only_zeroing(box.disk) && setting.tick >= 1ms) {
    box.disk.stall(false);
    archive.poll(now());
  }
  return busy;
}

void Ground::wake_at(Box& box, Instant when) {
  box.wake_at = when;
  box.restless_turns = when <= now() ? box.restless_turns + 1 : 0;
  if (box.restless_turns == most_restless_turns) record.fail("spin", "{} never rests", box.name);
  if (box.disk_done_at == never && !box.disk.pending().empty())
    box.disk_done_at = now() + up_to(random, setting.disk_latency);
}

void Ground::judge_stop(Box& box, std::string_view reason) {
  narrate("{} stops: {}", box.name, reason);
  crash(box);
  if (box.disk.take_write_failure()) {
    record.count(Tally::failed_writes);
  } else if (!box.damaged) {
    record.fail("needless stop", "{}: {}", box.name, reason);
  }
}

}  // namespace sherd::sim::dealt
