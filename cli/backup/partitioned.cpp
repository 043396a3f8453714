#include "cli/backup/partitioned.hpp"

#include <algorithm>
#include <list>

#include "base/codec.hpp"
#include "cli/console.hpp"
#include "cli/status_partitioned.hpp"
#include "client/dealer/body.hpp"
#include "client/dealer/dealer.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/epochs/archive.hpp"
#include "controlplane/partition/shelves.hpp"
#include "controlplane/scribe.hpp"
#include "node/config/credential_files.hpp"
#include "sharing/dealing.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;
using dealer::Exported;
using partition::Kind;

constexpr size_t batch_bytes = 128 * KiB;
constexpr size_t record_overhead = 64;
/// Without any progress. Long enough for an election, or for the log's stop between two epochs.
constexpr Duration export_patience = 5s;
/// A log that is short of space waits for more, rather than fail.
constexpr Duration longest_stall = 20s;
constexpr size_t burst_bytes = 4 * MiB;
constexpr size_t longest_problem = 1000;

std::span<const Exported> take_batch(std::span<const Exported>& records) {
  size_t count = 0;
  for (size_t bytes = 0; count < records.size() && bytes < batch_bytes; ++count)
    bytes += records[count].body.bytes.size() + record_overhead;
  return std::exchange(records, records.subspan(count)).first(count);
}

/// A voter's shelf, with the checkpoint that is being written to it.
class NewShelf final : public Stage {
 public:
  NewShelf(const partition::Era& era, const Member& voter, const fs::path& folder, EventLoop& loop,
           Randomness& randomness)
      : device_(open_folder(folder, loop)), archive_(*device_, randomness, {}) {
    const FolderIdentity identity{era.charter.cluster, voter.id};
    store_ = &archive_.open_annex(partition::Shelf::of(era).prefix(), &identity);
    partition::write_era(archive_.folder(), era);
    scribe_.attach(store_->rings, {}, 0, 0);
  }

  bool poll(Instant now) override {
    bool worked = scribe_.take_news();
    worked |= scribe_.flush(now);
    return archive_.poll(now) || worked;
  }
  Instant deadline() const override { return archive_.deadline(); }

  /// Each as a group of its own, since damage costs all of a group.
  void write(const partition::Note& note) {
    scribe_.journal().write(note, Journal::Haste::urgent);
    scribe_.flush(never);
  }
  size_t backlog() const { return scribe_.journal().backlog(); }
  bool short_of_space() const { return scribe_.journal().short_of_space; }
  void finish() { store_->log.finish(); }

 private:
  std::unique_ptr<BlockDevice> device_;
  Archive archive_;
  Archive::Store* store_ = nullptr;
  Scribe scribe_{partition::partitioned_log};
};

/// A stamp is a version, and those start again in the new log.
void append_unstamped(Buffer& bodies, ByteView body) {
  const std::optional<dealer::Contents> contents = dealer::read_body(body);
  // A tenant can store any bytes at all, which must not keep the others from being restored.
  if (!contents || contents->stamp == 0) return bodies.append(body);
  dealer::write_body({contents->key, contents->value}, {bodies.extend(body.size()), body.size()});
}

/// One piece of a checkpoint for each x.
std::vector<partition::CheckpointRecords> deal(std::span<const Exported> batch, partition::Version version,
                                               unsigned threshold, std::span<const uint8_t> xs,
                                               Randomness& randomness) {
  Buffer bodies;
  std::vector<Element> integers;
  for (const Exported& record : batch) {
    append_unstamped(bodies, record.body.bytes.view());
    if (record.kind == Kind::integer) integers.push_back(record.integer);
  }
  const auto dealing =
      Dealing::fresh(Scheme::shamir, threshold, {Bytes(std::move(bodies))}, CoefficientSource::aes_ctr, randomness);
  const std::vector<std::vector<Element>> elements = deal_elements(integers, threshold, xs, randomness);
  const partition::Source source{randomness.draw<partition::Id>()};

  std::vector<partition::CheckpointRecords> pieces(xs.size());
  for (size_t voter = 0; voter < xs.size(); ++voter) {
    const Bytes share = dealing->share_for(xs[voter]).bytes;
    auto element = elements[voter].begin();
    size_t offset = 0;
    for (const Exported& each : batch) {
      const auto bytes = static_cast<uint32_t>(each.body.bytes.size());
      partition::Record record{version, each.kind, {source, bytes, {share.slice(offset, bytes)}}};
      if (each.kind == Kind::integer) record.terms.push_back({source, *element++});
      pieces[voter].records.push_back({each.key, std::move(record)});
      offset += bytes;
    }
  }
  return pieces;
}

}  // namespace

Records fetch_records(const Administrator& admin, const ClusterReport& report) {
  const auto is_voter_up = [](const NodeReport& node) { return node.status && node.member.votes(); };
  if (std::ranges::none_of(report.nodes, is_voter_up))
    throw Error("nothing was saved, since no voter answers to say whether the partitioned keyspace is in use");
  if (!partitioned_log_in(report)) return {};

  const AdminConfig& config = admin.config();
  dealer::Settings settings{.deadline = export_patience};
  for (const Member& member : config.description.cluster.members) {
    if (member.votes()) settings.seeds.push_back({member.name, config.description.control_addresses.at(member.id)});
  }
  const SystemClock clock;
  EventLoop loop(clock);
  SystemRandomness randomness;
  const std::unique_ptr<TlsNetwork> network = open_tls_network(config.credentials, std::nullopt, loop);
  network->reload(load_serials(config.revoked_file()));
  std::optional<dealer::Export> result;
  dealer::Dealer dealer(*network, randomness, settings);
  dealer.export_everything([&](dealer::Export done) { result = std::move(done); });
  for (loop.add(dealer); !result; loop.turn(100ms)) StagedFolder::stop_if_interrupted();
  if (!result->failure.empty()) {
    throw Error("nothing was saved, since the partitioned keyspace is in use and cannot be read: {}",
                printable(result->failure, longest_problem));
  }
  return std::move(result->records);
}

Plaintext encode_batch(std::span<const Exported>& records) {
  const std::span<const Exported> batch = take_batch(records);
  Buffer bytes;
  Writer writer(bytes);
  writer(static_cast<uint32_t>(batch.size()));
  for (const Exported& record : batch) writer(record.key, record.kind, record.integer, record.body.bytes);
  return {Bytes(std::move(bytes))};
}

bool decode_batch(ByteView batch, Records& records) {
  Reader reader(batch);
  const auto count = reader.read<uint32_t>();
  for (uint32_t index = 0; index < count && reader.ok(); ++index) {
    Exported record;
    reader(record.key, record.kind, record.integer, record.body.bytes);
    const bool sound = record.kind != Kind::absent && record.kind <= Kind::integer && record.integer.well_formed() &&
                       !record.body.bytes.empty() && (records.empty() || records.back().key < record.key);
    if (!sound) reader.fail();
    records.push_back(std::move(record));
  }
  if (!reader.finished()) throw Error("these files do not combine, so one has been altered: a record is malformed");
  return count != 0;
}

void store_records(const Records& records, const Charter& charter, const std::vector<fs::path>& folders) {
  if (records.empty()) return;
  const SystemClock clock;
  EventLoop loop(clock);
  SystemRandomness randomness;
  std::list<NewShelf> shelves;
  std::vector<uint8_t> xs;
  for (size_t index = 0; index < folders.size(); ++index) {
    const Member& member = charter.cluster.members[index];
    if (!member.votes()) continue;
    loop.add(shelves.emplace_back(partition::Era{charter}, member, folders[index], loop, randomness));
    xs.push_back(member.x);
  }
  const auto await_disks = [&](size_t most_backlog) {
    const auto lags = [&](const NewShelf& shelf) { return shelf.backlog() > most_backlog; };
    for (const Instant limit = clock.now() + longest_stall; std::ranges::any_of(shelves, lags);) {
      loop.turn(10ms);
      StagedFolder::stop_if_interrupted();
      if (clock.now() >= limit || std::ranges::any_of(shelves, &NewShelf::short_of_space))
        throw Error("the new data folders take nothing more. Their disk needs room for {} copies of the data",
                    shelves.size());
    }
  };

  // With a slot applied, the log counts as founded.
  partition::Core core{.applied = Slot(1)};
  ++core.latest;
  for (NewShelf& shelf : shelves) shelf.write(partition::CheckpointBegin{});
  for (std::span rest(records); !rest.empty(); await_disks(burst_bytes)) {
    auto shelf = shelves.begin();
    for (auto& piece : deal(take_batch(rest), core.latest, charter.cluster.threshold, xs, randomness))
      (shelf++)->write(std::move(piece));
  }
  for (NewShelf& shelf : shelves) shelf.write(partition::CheckpointEnd{core});
  await_disks(0);
  for (NewShelf& shelf : shelves) shelf.finish();
}

}  // namespace sherd::cli
