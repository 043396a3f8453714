// Saving a backup. The leader sends its state over TLS, and the voters their shares of any partitioned records. All is
// dealt here, so plaintext touches no disk.
#include <csignal>
#include <list>

#include "base/randomness.hpp"
#include "cli/backup/snapshot.hpp"
#include "cli/console.hpp"
#include "node/process.hpp"
#include "sharing/dealing.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr Duration longest_silence = 30s;
constexpr uint64_t progress_step = 256 * MiB;

class Dealer {
 public:
  Dealer(StagedFolder& staged, const fs::path& folder, const Cluster& cluster, bool plaintext, BackupFormat format)
      : policy_(plaintext ? SchemePolicy::shamir : cluster.scheme) {
    label_ = {.cluster = cluster.id,
              .saved_at_unix_seconds = static_cast<uint64_t>(std::time(nullptr)),
              .threshold = plaintext ? uint8_t{1} : cluster.threshold,
              .format = format};
    randomness_.fill(label_.id);
    const auto add = [&](const std::string& holder, uint8_t x) {
      const std::string name = holder + std::string(share_file_extension);
      files_.push_back(staged.add_file(name, "", FileAccess::secret));
      writers_.emplace_back(files_.back(), (folder / name).string(), label_, x);
      points_.push_back(x);
    };
    if (plaintext) add("plaintext", 1);
    for (const Member& member : cluster.members) {
      if (!plaintext && member.votes()) add(member.name, member.x);
    }
  }

  void deal(const BackupPiece& piece) {
    deal(choose_scheme(policy_, label_.threshold, piece.bytes.bytes.size()), piece.bytes, piece.ends_change);
  }

  /// By Shamir's scheme whatever the policy, as on the nodes.
  void deal(std::span<const dealer::Exported> records) {
    for (bool last = false; !last;) {
      StagedFolder::stop_if_interrupted();
      last = records.empty();
      const Bytes batch = encode_batch(records).bytes;
      for (size_t offset = 0; offset < batch.size(); offset += limits::entry_bytes) {
        const size_t bytes = std::min(limits::entry_bytes, batch.size() - offset);
        deal(Scheme::shamir, {batch.slice(offset, bytes)}, offset + bytes == batch.size());
      }
    }
  }

  const std::vector<fs::path>& finish() {
    for (ShareFileWriter& writer : writers_) writer.finish();
    return files_;
  }

 private:
  void deal(Scheme scheme, const Plaintext& piece, bool ends_change) {
    const auto dealing = Dealing::fresh(scheme, label_.threshold, piece, CoefficientSource::aes_ctr, randomness_);
    auto x = points_.begin();
    for (ShareFileWriter& writer : writers_)
      writer.add({scheme, static_cast<uint32_t>(piece.bytes.size()), ends_change, dealing->share_for(*x++)});
  }

  SchemePolicy policy_;
  BackupLabel label_;
  SystemRandomness randomness_;
  std::vector<fs::path> files_;
  std::list<ShareFileWriter> writers_;
  std::vector<uint8_t> points_;
};

void receive_state(Administrator& admin, const NodeReport& leader, Dealer& dealer) {
  Switchboard board(admin.config());
  Call& call = board.dial({leader.member, leader.address});
  call.allow_large_messages();
  call.send(BackupRequest{});
  const SystemClock clock;
  Instant heard_at = clock.now();
  for (uint64_t bytes = 0;;) {
    StagedFolder::stop_if_interrupted();
    if (admin.time_left() == 0s) admin.pause("nothing was saved");
    board.wait(100ms, [&] { return call.received() || !call.problem().empty(); });
    std::string problem = clock.now() >= heard_at + longest_silence ? "it has fallen silent" : call.problem();
    if (const std::optional<ControlMessage> message = std::exchange(call.received(), std::nullopt)) {
      if (const auto* piece = std::get_if<BackupPiece>(&*message)) {
        dealer.deal(*piece);
        heard_at = clock.now();
        bytes += piece->bytes.bytes.size();
        if (bytes >= progress_step)
          admin.tell(fmt::format("saved {} MiB", bytes / progress_step * progress_step / MiB));
        continue;
      }
      const auto* reply = std::get_if<Reply>(&*message);
      if (reply != nullptr && reply->problem.empty()) return;
      problem = reply != nullptr ? printable(reply->problem, limits::status_bytes) : "it sent something else";
    }
    if (!problem.empty())
      throw Error("nothing was saved, since {} could not send the data: {}. Try again", leader.member.name, problem);
  }
}

}  // namespace

Outcome save_snapshot(Administrator& admin, const fs::path& folder, bool plaintext) {
  forbid_core_dumps();
  std::signal(SIGXFSZ, SIG_IGN);
  const ClusterReport report = admin.await_leader();
  if (report.cluster.threshold == 1 && !plaintext)
    throw Error("with a threshold of 1 every share is the plaintext. Add --plaintext if that is meant");

  StagedFolder staged(folder);
  Records records = fetch_records(admin, report);
  Dealer dealer(staged, folder, report.cluster, plaintext,
                records.empty() ? BackupFormat::sealed_only : BackupFormat::with_partitioned);
  if (!records.empty()) dealer.deal(std::exchange(records, {}));
  receive_state(admin, *report.leader(), dealer);
  const Backup backup = read_backup(dealer.finish(), TooFew::refused);
  staged.commit();

  if (std::ranges::any_of(report.nodes, [](const NodeReport& node) { return node.counter("crdt_cells") != 0; }))
    complain("warning: the cluster also holds CRDTs, which are not in backups.");

  Facts facts = backup.facts();
  facts.emplace_back("folder", folder.string());
  return {fmt::format("Verified {}: {}.\n{}", folder.string(), backup.describe(),
                      plaintext ? "Its file is plaintext."
                                : fmt::format("Any {} of its {} files give all the data, so store them apart.",
                                              backup.label.threshold, backup.files)),
          std::move(facts)};
}

}  // namespace sherd::cli
