// Restoring a backup: it is dealt afresh into the new cluster's data folders, as the snapshot with which its log
// begins.
#include <list>

#include "base/event_loop.hpp"
#include "cli/backup/snapshot.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/init.hpp"
#include "controlplane/disk/folder_device.hpp"
#include "controlplane/epochs/nursery.hpp"
#include "controlplane/epochs/seed_dealer.hpp"
#include "controlplane/log/log_store.hpp"
#include "sidecar/state_cursor.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t step_bytes = 96 * KiB;
/// Well below what an acceptor lets wait for its disk.
constexpr size_t burst_bytes = 4 * MiB;
/// A log that is short of space waits for more, rather than fail.
constexpr Duration longest_stall = 20s;

class NewLog final : public Stage {
 public:
  NewLog(const Charter& draft, const Member& voter, const fs::path& folder, EventLoop& loop, Randomness& randomness)
      : voter_(voter),
        device_(open_folder(folder, loop)),
        store_(*device_, rings_, randomness),
        nursery_(draft, rings_, store_.take_recovered(sealed_log)) {}

  bool poll(Instant now) override {
    const bool worked = nursery_.poll();
    return store_.poll(now) || worked;
  }
  Instant deadline() const override { return store_.deadline(); }

  void take(const DealtEntry& entry) {
    const bool sound = nursery_.take({SeedDealer::share_of(entry, voter_)});
    SHERD_ASSERT(sound);
  }
  bool short_of_space() const { return nursery_.short_of_space(); }
  Slot held() const { return nursery_.held(); }
  void finish() {
    nursery_.poll();
    store_.finish();
  }

 private:
  const Member& voter_;
  std::unique_ptr<BlockDevice> device_;
  LogRings rings_;
  LogStore store_;
  Nursery nursery_;
};

void fill_folders(const std::vector<fs::path>& paths, Backup& backup, const Cluster& cluster,
                  const std::vector<fs::path>& folders) {
  const SystemClock clock;
  EventLoop loop(clock);
  SystemRandomness randomness;
  const Charter draft{.cluster = cluster, .seed = {.leader = {.node = cluster.members.front().id}}};
  std::list<NewLog> logs;
  for (size_t index = 0; index < folders.size(); ++index)
    loop.add(logs.emplace_back(draft, cluster.members[index], folders[index], loop, randomness));

  Slot last;
  size_t unheld = 0;
  const auto await_disks = [&] {
    const Instant limit = clock.now() + longest_stall;
    for (unheld = 0; !std::ranges::all_of(logs, [&](const NewLog& log) { return log.held() == last; });
         loop.turn(100ms)) {
      StagedFolder::stop_if_interrupted();
      if (clock.now() >= limit || std::ranges::any_of(logs, &NewLog::short_of_space))
        throw Error("the new data folders take nothing more. Their disk needs room for {} copies of the data",
                    logs.size());
    }
  };
  const auto store = [&](const DealtEntry& entry) {
    for (NewLog& log : logs) log.take(entry);
    last = entry.header.slot();
    unheld += entry.header.secret_bytes;
    if (unheld >= burst_bytes) await_disks();
  };

  // No client of the old cluster can resend a request to this one.
  const sidecar::Sessions no_sessions;
  sidecar::State& state = backup.state.value();
  for (const auto database : {sidecar::records::watches, sidecar::records::subscriptions, sidecar::records::once})
    state.keyspace[database].take_all();

  SeedDealer dealer(cluster, draft.seed_base(), CoefficientSource::aes_ctr, randomness);
  sidecar::ChangeWriter change;
  const auto store_change = [&] {
    if (change.empty()) return;
    for (const DealtEntry& entry : dealer.deal(change.finish())) store(entry);
  };
  for (sidecar::StateCursor cursor({state, no_sessions}); !cursor.done(); store_change())
    cursor.copy(change, step_bytes);
  read_extents(paths, backup, [&](const sidecar::PutExtent& extent) {
    change.add(extent);
    if (change.size() >= step_bytes) store_change();
  });
  store_change();
  store(dealer.finish());
  await_disks();
  for (NewLog& log : logs) log.finish();
}

}  // namespace

Outcome restore_snapshot(const std::vector<fs::path>& paths, const fs::path& folder, const InitFlags& flags) {
  Layout layout = layout_from(flags);
  require_fit("snapshot restore", layout.description.cluster);
  StagedFolder::require_vacant(folder);
  Backup backup = read_backup(paths, TooFew::refused);
  lay_out_cluster(folder, layout, flags, [&](const Cluster& cluster, const std::vector<fs::path>& folders) {
    fill_folders(paths, backup, cluster, folders);
    store_records(backup.records, first_charter(cluster, layout.description.control_addresses), folders);
  });

  Outcome outcome = describe_new_cluster(folder, layout, flags);
  outcome.text = fmt::format("Restored {}.\n{}", backup.describe(), outcome.text);
  if (!backup.records.empty()) outcome.text += "\nEach tenant needs a new bundle, from `sherd tenant add`.";
  outcome.facts.emplace_back("restored", backup.facts());
  return outcome;
}

}  // namespace sherd::cli
