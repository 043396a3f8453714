#include "node/salvage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <map>
#include <memory>
#include <set>

#include "base/error.hpp"
#include "controlplane/epochs/cabinet.hpp"
#include "controlplane/epochs/tenure.hpp"
#include "controlplane/log/log_reader.hpp"
#include "protocol/learner.hpp"
#include "protocol/recovery.hpp"
#include "sidecar/state/change.hpp"

namespace sherd {
namespace {

/// A stopped node accepts nothing more, which is all that a promise says. So its pages are taken to carry this one.
constexpr Ballot last_ballot{.round = UINT32_MAX};

using Cabinets = std::list<Cabinet>;

struct Folder {
  std::string location;
  std::unique_ptr<LogReader> reader;

  const Cluster& cluster() const { return reader->identity().cluster; }
  const Member& member() const { return cluster().member(reader->identity().node); }
};

void require_companions(const Folder& one, const Folder& other) {
  if (one.cluster().id != other.cluster().id) {
    throw Error("{} and {} belong to different clusters; give the folders of one", one.location, other.location);
  }
  if (one.cluster() != other.cluster()) {
    throw Error(
        "{} (epoch {}) and {} (epoch {}) differ in configuration, so their shares do not combine; give the "
        "folders of one epoch",
        one.location, one.cluster().epoch.value, other.location, other.cluster().epoch.value);
  }
  if (one.member().id == other.member().id) {
    throw Error("{} and {} are both {}'s folder, so they hold the same shares; give each node once", one.location,
                other.location, one.member().name);
  }
}

std::vector<Folder> open_voters(std::span<const std::unique_ptr<BlockDevice>> shelves,
                                std::vector<std::string>& warnings) {
  std::vector<Folder> folders;
  for (const std::unique_ptr<BlockDevice>& device : shelves) {
    Folder folder{device->location()};
    try {
      folder.reader = std::make_unique<LogReader>(*device);
    } catch (const Error& error) {
      warnings.push_back(fmt::format("left out {}: {}", folder.location, error.what()));
      continue;
    }
    if (!folder.member().votes()) {
      warnings.push_back(fmt::format("left out {}: its node does not vote, so it holds no shares", folder.location));
      continue;
    }
    for (const Folder& earlier : folders) require_companions(earlier, folder);
    if (!folder.reader->trustworthy()) {
      warnings.push_back(
          fmt::format("{} has lost some of what it once held. Its shares are used, but it does not "
                      "count toward a quorum",
                      folder.location));
    }
    folders.push_back(std::move(folder));
  }
  return folders;
}

[[noreturn]] void refuse(const std::string& reason, const std::vector<std::string>& warnings) {
  throw Error("{}{}{}", reason, warnings.empty() ? "" : "\n  ", fmt::join(warnings, "\n  "));
}

/// One pass over the log, from the base of a snapshot to the first slot that the folders do not fill.
class Replay {
 public:
  Replay(std::span<const Folder> folders, NodeSet latecomers, const Milestone& base)
      : folders_(folders), threshold_(folders.front().cluster().threshold), quorums_(folders.front().cluster()) {
    learner_.start_over(base);
    for (const Folder& folder : folders) {
      pages_.push_back({folder.member().id, folder.member().x, read(folder, base.slot + 1)});
    }
    for (const NodeId node : latecomers) {
      pages_.push_back({node, folders.front().cluster().member(node).x, {.promised = last_ballot, .first = Slot(1)}});
    }
  }

  /// Nothing if it stopped inside the snapshot.
  std::optional<Salvaged> run() {
    result_.reached = learner_.applied();
    while (apply_slot(result_.reached + 1)) ++result_.reached;
    return learner_.whole() ? std::optional(std::move(result_)) : std::nullopt;
  }

 private:
  static Page read(const Folder& folder, Slot first) {
    Page page = folder.reader->read(sealed_log, first, first + (limits::page_slots - 1));
    page.promised = folder.reader->trustworthy() ? last_ballot : Ballot{};
    return page;
  }

  void turn_pages(Slot slot) {
    for (size_t index = 0; index < pages_.size(); ++index) {
      Page& page = pages_[index].page;
      if (slot > page.last && page.last < page.highest) page = read(folders_[index], slot);
    }
  }

  bool apply_slot(Slot slot) {
    turn_pages(slot);
    const Judgement judgement = recover_slot(slot, last_ballot, pages_, threshold_, quorums_);
    if (judgement.verdict != Verdict::chosen && judgement.verdict != Verdict::adopt) {
      // A write is acknowledged only once every earlier slot is chosen, so none lies beyond a free slot.
      result_.complete = judgement.verdict != Verdict::undecided;
      if (!result_.complete) result_.shortfall = why_undecided(slot);
      return false;
    }
    const std::shared_ptr<const Dealing> dealing = rebuild_dealing(judgement, threshold_);
    learner_.on_chosen(judgement.header, dealing ? dealing->secret() : Plaintext{});
    if (learner_.phase().activated()) {
      result_.next = decode<Charter>(learner_.phase().activation);
      result_.shortfall = "the cluster went on in a later epoch";
      return false;
    }
    try {
      for (const SidecarEvent& event : std::exchange(effects_.events, {})) {
        if (const auto* change = std::get_if<Committed>(&event)) {
          sidecar::apply_change(result_.state, change->pieces, change->id);
        }
      }
    } catch (const Error& error) {
      result_.shortfall = fmt::format("in slot {}, {}", slot.value, error.what());
      return false;
    }
    return true;
  }

  std::string why_undecided(Slot slot) const {
    NodeSet promisers;
    for (const auto& [voter, x, page] : pages_) {
      if (slot <= page.committed) {
        return fmt::format("slot {} is committed, but fewer than {} of these folders have a sound share of it",
                           slot.value, threshold_);
      }
      if (page.promised == last_ballot) promisers.add(voter);
    }
    if (quorums_.is_q1(promisers)) return fmt::format("damage hides whether slot {} was committed", slot.value);
    const Cluster& cluster = folders_.front().cluster();
    const std::string quorum = cluster.quorums.kind == QuorumKind::grid
                                   ? fmt::format("{} full columns of the grid", threshold_)
                                   : fmt::format("{} voters", quorums_.q1_size());
    return fmt::format("it takes the sound folders of {} to be sure where the log ends", quorum);
  }

  std::span<const Folder> folders_;
  unsigned threshold_;
  Quorums quorums_;
  /// In the order of the folders, and then the latecomers' empty ones.
  std::vector<Testimony> pages_;
  Effects effects_;
  Learner learner_{effects_};
  Salvaged result_;
};

/// Keeps the folders open, to read extents from them.
class ExtentShelf {
 public:
  ExtentShelf(std::shared_ptr<Cabinets> cabinets, std::vector<std::unique_ptr<BlockDevice>> shelves,
              std::vector<Folder> folders)
      : cabinets_(std::move(cabinets)), shelves_(std::move(shelves)), folders_(std::move(folders)) {}

  Bytes read(const sidecar::ExtentPlace& place) {
    const std::optional<Bytes> bytes =
        place.cut_from([&](Slot slot) { return plaintext_of({slot, place.entry.origin}); });
    if (!bytes) throw Error("a stream's data in slot {} cannot be read from these folders", place.entry.slot.value);
    return *bytes;
  }

 private:
  ByteView plaintext_of(const EntryId& id) {
    if (id == latest_) return plaintext_.bytes.view();
    pages_.resize(folders_.size());
    for (size_t index = 0; index < folders_.size(); ++index) {
      const Folder& folder = folders_[index];
      if (pages_[index].page.first <= id.slot && id.slot <= pages_[index].page.last) continue;
      pages_[index] = {folder.member().id, folder.member().x,
                       folder.reader->read(sealed_log, id.slot, id.slot + (limits::page_slots - 1))};
    }
    const unsigned threshold = folders_.front().cluster().threshold;
    const Judgement judgement = collect_chosen(id, pages_, threshold);
    plaintext_ = judgement.verdict == Verdict::chosen ? rebuild_dealing(judgement, threshold)->secret() : Plaintext{};
    latest_ = id;
    return plaintext_.bytes.view();
  }

  std::shared_ptr<Cabinets> cabinets_;
  std::vector<std::unique_ptr<BlockDevice>> shelves_;
  std::vector<Folder> folders_;
  std::vector<Testimony> pages_;
  EntryId latest_;
  Plaintext plaintext_;
};

/// The voter of that epoch whose folder this is, if the folder has not reached the epoch and so has not voted in it.
std::optional<NodeId> latecomer_in(const Charter& charter, BlockDevice& folder) {
  try {
    const std::optional<Tenure> tenure = read_tenure(folder);
    if (tenure && tenure->charter && tenure->charter->epoch() >= charter.epoch()) return std::nullopt;
    const Member* member = charter.holder_of(tenure ? tenure->folder : read_identity(folder).folder());
    return member != nullptr && member->votes() ? std::optional(member->id) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// From each folder's log of one epoch. With no charter, it is the one with which the cluster was laid out.
Salvaged salvage_epoch(const std::shared_ptr<Cabinets>& cabinets, const Charter* charter,
                       std::vector<std::string> warnings) {
  const bool seeded = charter != nullptr && charter->seed_end != Slot{};
  std::vector<std::unique_ptr<BlockDevice>> shelves;
  NodeSet latecomers;
  for (Cabinet& cabinet : *cabinets) {
    std::unique_ptr<BlockDevice> shelf = cabinet.shelf(seeded ? ShelfName::of(*charter).prefix() : "");
    const std::optional<NodeId> latecomer = seeded ? latecomer_in(*charter, *cabinet.shelf("")) : std::nullopt;
    if (latecomer) latecomers.add(*latecomer);
    if (!seeded || !shelf->list().empty()) {
      shelves.push_back(std::move(shelf));
    } else if (!latecomer) {
      warnings.push_back(fmt::format("left out {}: it holds nothing of the latest epoch", shelf->location()));
    }
  }
  std::vector<Folder> folders = open_voters(shelves, warnings);
  if (folders.empty()) refuse("no voter's data folder could be read", warnings);
  std::vector<std::string> voters(folders.size());
  std::ranges::transform(folders, voters.begin(), [](const Folder& folder) { return folder.member().name; });
  if (const unsigned threshold = folders.front().cluster().threshold; folders.size() < threshold) {
    refuse(fmt::format("it takes the data folders of {} voters to read anything, and there is only that of {}",
                       threshold, fmt::join(voters, " and of ")),
           warnings);
  }

  // A slot is judged alike wherever a replay began, so none gets further than the latest that becomes whole.
  std::map<Slot, Milestone, std::greater<>> bases;
  if (!seeded) bases.emplace(Slot{}, Milestone{});
  Slot known_committed;
  for (const Folder& folder : folders) {
    latecomers.remove(folder.member().id);
    const RecoveredLog& log = folder.reader->recovered(sealed_log);
    for (const Milestone& base : {log.floor, log.kept}) {
      if (base.slot != Slot{}) bases.emplace(base.slot, base);
    }
    known_committed = std::max(known_committed, log.committed.slot);
  }
  // A node that fell behind keeps its seed, but not the floor that the seed starts from.
  if (seeded) bases.emplace(charter->seed_base().slot, charter->seed_base());
  for (const auto& [slot, base] : bases) {
    std::optional<Salvaged> result = Replay(folders, latecomers, base).run();
    if (!result || (result->reached == Slot{} && known_committed != Slot{})) continue;
    result->known_committed = known_committed;
    result->voters = std::move(voters);
    result->warnings = std::move(warnings);
    const auto shelf = std::make_shared<ExtentShelf>(cabinets, std::move(shelves), std::move(folders));
    result->read_extent = [shelf](const sidecar::ExtentPlace& place) { return shelf->read(place); };
    return std::move(*result);
  }
  refuse(fmt::format("nothing reconstructs: the folders of {} have neither the start of the log nor a whole snapshot "
                     "in common. Add other nodes' folders",
                     fmt::join(voters, ", ")),
         warnings);
}

/// The epochs before that one in which some folder has made a promise, latest first. Only their names are known.
std::vector<Charter> earlier_epochs(Cabinets& cabinets, Epoch before) {
  std::set<ShelfName, std::greater<>> begun;
  for (Cabinet& cabinet : cabinets) {
    for (const FileInfo& file : cabinet.shelf("")->list()) {
      const std::optional<ShelfName> name = ShelfName::of_file(file.name);
      if (!name || name->epoch >= before || !file.name.ends_with(".identity")) continue;
      try {
        const std::unique_ptr<BlockDevice> shelf = cabinet.shelf(name->prefix());
        if (LogReader(*shelf).recovered(sealed_log).promised != Ballot{}) begun.insert(*name);
      } catch (const Error&) {
        continue;
      }
    }
  }
  std::vector<Charter> charters;
  charters.reserve(begun.size() + 1);
  for (const ShelfName& name : begun)
    charters.push_back({.cluster = {.epoch = name.epoch}, .seed = name.seed, .seed_end = Slot(1)});
  charters.emplace_back();
  return charters;
}

/// Folders keep an epoch's log until the next can do without it, and that one may need more of them.
Salvaged salvage_latest_readable(const std::shared_ptr<Cabinets>& cabinets, const Charter* latest,
                                 const std::vector<std::string>& warnings) {
  try {
    return salvage_epoch(cabinets, latest, warnings);
  } catch (const Error& error) {
    if (latest == nullptr) throw;
    for (const Charter& earlier : earlier_epochs(*cabinets, latest->epoch())) {
      try {
        Salvaged salvaged = salvage_epoch(cabinets, &earlier, warnings);
        salvaged.complete = false;
        salvaged.next.reset();
        salvaged.shortfall = fmt::format("this is epoch {}, and epoch {} cannot be read: {}", earlier.epoch().value,
                                         latest->epoch().value, error.what());
        return salvaged;
      } catch (const Error&) {
        continue;
      }
    }
    throw;
  }
}

}  // namespace

Salvaged salvage(std::span<BlockDevice* const> devices) {
  std::vector<std::string> warnings;
  const auto cabinets = std::make_shared<Cabinets>();
  std::map<Epoch, Charter, std::greater<>> charters;
  for (BlockDevice* device : devices) {
    try {
      const std::optional<Tenure> tenure = read_tenure(*device);
      if (tenure && tenure->charter) charters.emplace(tenure->charter->epoch(), *tenure->charter);
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
    cabinets->emplace_back(*device);
  }

  // A seed is part of its epoch's log only if it was activated, which a folder's charter or the log before must show.
  const Charter* latest = charters.empty() ? nullptr : &charters.begin()->second;
  Salvaged salvaged = salvage_latest_readable(cabinets, latest, warnings);
  while (const std::optional<Charter> next = std::exchange(salvaged.next, std::nullopt)) {
    try {
      salvaged = salvage_epoch(cabinets, &*next, warnings);
    } catch (const Error& error) {
      salvaged.warnings.push_back(fmt::format("epoch {} cannot be read: {}", next->epoch().value, error.what()));
    }
  }
  return salvaged;
}

}  // namespace sherd
