#include "node/partitioned_salvage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <list>

#include "base/error.hpp"
#include "client/dealer/body.hpp"
#include "client/dealer/combiner.hpp"
#include "controlplane/epochs/cabinet.hpp"
#include "controlplane/epochs/tenure.hpp"
#include "controlplane/log/data_folder.hpp"
#include "controlplane/log/root.hpp"
#include "controlplane/partition/shelves.hpp"
#include "protocol/partition/recovery.hpp"

namespace sherd {
namespace {

using namespace partition;

std::string joined(const std::vector<std::string>& words, std::string_view between) {
  std::string text;
  for (const std::string& word : words) text.append(text.empty() ? "" : between).append(word);
  return text;
}

/// A node that has learnt that its folder is an older copy says so in the root of its sealed log.
bool is_condemned(BlockDevice& sealed_shelf) {
  try {
    const SectorChecksum checksum(read_identity(sealed_shelf).folder());
    return Root(sealed_shelf, checksum).facts().condemned.has_value();
  } catch (const Error&) {
    return false;
  }
}

/// What a folder says without its journals being read.
struct Folder {
  Folder(BlockDevice& device, std::vector<std::string>& warnings)
      : location(device.location()), cabinet(device), shelves(list_shelves(device)) {
    try {
      const std::optional<Tenure> tenure = read_tenure(device);
      const std::optional<FolderIdentity> first = tenure ? std::nullopt : std::optional(read_identity(device));
      cluster = tenure ? tenure->cluster : first->cluster.id;
      id = tenure ? tenure->folder : first->folder();
      condemned =
          is_condemned(*cabinet.shelf(tenure && tenure->charter ? ShelfName::of(*tenure->charter).prefix() : ""));
      if (const std::optional<Era> era = read_era(device)) recorded = Shelf::of(*era);
      understood = true;
    } catch (const Error& error) {
      warnings.emplace_back(error.what());
    }
  }

  /// A node records an era before it votes in it.
  bool never_voted_in(const Shelf& shelf) const {
    return understood && !condemned && !shelves.contains(shelf) && (!recorded || recorded->epoch < shelf.epoch);
  }

  std::string location;
  Cabinet cabinet;
  std::set<Shelf> shelves;
  std::optional<ClusterId> cluster;
  FolderId id{};
  std::optional<Shelf> recorded;
  bool condemned = false;
  bool understood = false;
};

using Folders = std::list<Folder>;

void require_companions(const Folder& one, const Folder& other) {
  if (!one.cluster || !other.cluster) return;
  if (one.cluster != other.cluster)
    throw Error("{} and {} belong to different clusters; give the folders of one", one.location, other.location);
  if (one.id == other.id && one.id != FolderId{}) {
    throw Error("{} and {} are one node's folder, so they hold the same shares; give each node once", one.location,
                other.location);
  }
}

/// The journals that the folders have of one era.
class Gathering {
 public:
  Gathering(Folders& folders, const Shelf& shelf) {
    result_.epoch = shelf.epoch;
    for (Folder& folder : folders) {
      begun_ |= folder.recorded == shelf;
      if (folder.shelves.contains(shelf)) read(folder, shelf);
    }
    for (const Folder& folder : folders) {
      if (folder.shelves.contains(shelf)) continue;
      const auto member = std::ranges::find(cluster_.members, folder.id, &Member::folder);
      if (member != cluster_.members.end() && member->votes() && folder.never_voted_in(shelf)) {
        add_promise(member->id, {});
      } else {
        result_.warnings.push_back(fmt::format("left out {}: it holds nothing of the partitioned log in epoch {}",
                                               folder.location, shelf.epoch.value));
      }
    }
  }

  /// Otherwise the shelves may be those of a move that was never activated.
  bool begun() const { return begun_; }
  const std::vector<std::string>& warnings() const { return result_.warnings; }

  /// Once. Gives the era that follows, too, if the log ends with its activation.
  std::pair<SalvagedPartition, std::optional<Shelf>> salvage() {
    if (voters_.empty()) throw Error("none of these folders holds shares of epoch {}", result_.epoch.value);
    if (voters_.size() < cluster_.threshold) {
      throw Error("it takes the data folders of {} voters to read anything, and there is only that of {}",
                  cluster_.threshold, joined(result_.voters, " and of "));
    }
    Holder& foremost = catch_up();
    settle_open_slots(foremost);
    rebuild(foremost);
    const std::optional<Era>& successor = foremost.state().core().successor;
    return {std::move(result_), successor ? std::optional(Shelf::of(*successor)) : std::nullopt};
  }

 private:
  struct Voter {
    uint8_t x = 0;
    Holder holder;
  };

  void read(Folder& folder, const Shelf& shelf) {
    try {
      const std::unique_ptr<BlockDevice> device = folder.cabinet.shelf(shelf.prefix());
      const FolderIdentity identity = read_identity(*device);
      const Member& member = identity.cluster.member(identity.node);
      if (!voters_.empty() && identity.cluster != cluster_) throw Error("its configuration differs from the others'");
      if (std::ranges::count(voters_, member.x, &Voter::x) != 0) throw Error("it is {}'s again", member.name);
      StoredJournal journal = read_journal(*device, shelf.from == Epoch{}, 0);
      cluster_ = identity.cluster;
      begun_ |= journal.promised != Ballot{};
      if (journal.damaged || folder.condemned) {
        result_.warnings.push_back(
            fmt::format("{} has lost some of what it once held. Its shares are used, but it does not count toward a "
                        "quorum",
                        folder.location));
      } else {
        add_promise(member.id, journal.holder.votes());
      }
      result_.voters.push_back(member.name);
      voters_.push_back({member.x, std::move(journal.holder)});
    } catch (const Error& error) {
      result_.warnings.push_back(fmt::format("left out {}: {}", folder.location, error.what()));
    }
  }

  /// A stopped node accepts nothing more, which is all that a promise says.
  void add_promise(NodeId voter, std::vector<Vote> votes) {
    if (promisers_.contains(voter)) return;
    promisers_.add(voter);
    promises_.push_back(std::move(votes));
  }

  /// A voter that missed a fold has its share of the sum only once it has applied it.
  Holder& catch_up() {
    const auto standing = [](const Voter& voter) { return std::pair(!voter.holder.hollow(), voter.holder.applied()); };
    Holder& foremost = std::ranges::max_element(voters_, {}, standing)->holder;
    if (foremost.hollow()) {
      throw Error("nothing reconstructs: the folders of {} have no whole list of the records. Add other nodes' folders",
                  joined(result_.voters, ", "));
    }
    for (auto& [x, holder] : voters_) {
      while (const Entry* next = holder.hollow() ? nullptr : foremost.chosen(holder.applied() + 1))
        holder.learn(holder.applied() + 1, *next);
    }
    return foremost;
  }

  void settle_open_slots(const Holder& foremost) {
    const Quorums quorums(cluster_);
    result_.complete = quorums.is_q1(promisers_);
    if (!result_.complete) {
      result_.shortfall = fmt::format("it takes the sound folders of {} to be sure where the log ends",
                                      cluster_.quorums.kind == QuorumKind::grid
                                          ? fmt::format("{} full columns of the grid", cluster_.threshold)
                                          : fmt::format("{} voters", quorums.q1_size()));
      return;
    }
    Slot last;
    for (const std::vector<Vote>& votes : promises_) last = std::max(last, votes.empty() ? Slot{} : votes.back().slot);
    for (Slot slot = foremost.applied() + 1; slot <= last; ++slot) {
      const Vote* vote = recover_slot(slot, promises_, cluster_);
      const Entry entry = vote != nullptr ? vote->entry : Entry::of(NoOp{});
      for (Voter& voter : voters_) voter.holder.learn(slot, entry);
    }
  }

  void rebuild(Holder& foremost) {
    result_.reached = foremost.applied();
    const std::shared_ptr<Catalog::Cursor> cursor = foremost.open_cursor();
    for (std::vector<Listed> some; !(some = foremost.catalog().read(*cursor, 1 * MiB)).empty();) {
      for (const Listed& listed : some) {
        if (listed.record.kind != Kind::absent && !rebuild(listed)) ++result_.lost[listed.key.tenant];
      }
    }
    std::ranges::sort(result_.records, {}, &dealer::Exported::key);
    std::ranges::sort(result_.tenants);
  }

  bool rebuild(const Listed& listed) {
    const std::optional<Plaintext> body = rebuild_body(listed.key, listed.record.body);
    const std::optional<dealer::Contents> contents = body ? dealer::read_body(body->bytes.view()) : std::nullopt;
    if (!body || !contents) return false;
    Element sum;
    for (size_t place = 0; place < listed.record.terms.size(); ++place) {
      const std::optional<Element> term = rebuild_term(listed.key, listed.record.terms[place].source, place);
      if (!term) return false;
      sum = sum + *term;
    }
    // A tenant writes that name itself, so it counts only if it is its own.
    if (listed.key.tag == tag_of_tenant_key && tenant_named(contents->key) == listed.key.tenant)
      result_.tenants.emplace_back(contents->key);
    result_.records.push_back({listed.key, listed.record.kind, *body, sum});
    return true;
  }

  std::optional<Plaintext> rebuild_body(const Key& key, const Body& wanted) {
    std::vector<uint8_t> xs;
    std::vector<Bytes> shares;
    for (const auto& [x, holder] : voters_) {
      const Record* record = holder.state().catalog().find(key);
      const Deposit* deposit = holder.deposit(wanted.source.id);
      Share share = deposit != nullptr ? deposit->body(wanted.source.offset, wanted.bytes) : Share{};
      if (record != nullptr && record->body.source == wanted.source && record->body.held()) share = record->body.share;
      if (share.bytes.size() != wanted.bytes) continue;
      xs.push_back(x);
      shares.push_back(std::move(share.bytes));
      if (xs.size() < cluster_.threshold) continue;
      std::vector<ByteView> views(shares.size());
      std::ranges::transform(shares, views.begin(), &Bytes::view);
      return combiner_.bytes(xs, views);
    }
    return std::nullopt;
  }

  static std::optional<Element> share_of_term(const Holder& holder, const Key& key, const Source& source,
                                              size_t place) {
    if (const Record* record = holder.state().catalog().find(key)) {
      const std::vector<Term>& terms = record->terms;
      const auto term = place < terms.size() && terms[place].source == source
                            ? terms.begin() + static_cast<ptrdiff_t>(place)
                            : std::ranges::find(terms, source, &Term::source);
      if (term != terms.end() && term->share) return term->share;
    }
    const Deposit* deposit = holder.deposit(source.id);
    return deposit != nullptr ? deposit->element(source.offset) : std::nullopt;
  }

  /// `place` is where the term is most likely to be.
  std::optional<Element> rebuild_term(const Key& key, const Source& source, size_t place) {
    std::vector<uint8_t> xs;
    std::vector<Element> shares;
    for (const auto& [x, holder] : voters_) {
      const std::optional<Element> share = share_of_term(holder, key, source, place);
      if (!share) continue;
      xs.push_back(x);
      shares.push_back(*share);
      if (xs.size() == cluster_.threshold) return combiner_.element(xs, shares);
    }
    return std::nullopt;
  }

  Cluster cluster_;
  std::list<Voter> voters_;
  NodeSet promisers_;
  std::vector<std::vector<Vote>> promises_;
  bool begun_ = false;
  dealer::Combiner combiner_;
  SalvagedPartition result_;
};

bool is_mostly_lost(const SalvagedPartition& salvaged) {
  size_t lost = 0;
  for (const auto& [tenant, count] : salvaged.lost) lost += count;
  return lost > salvaged.records.size();
}

void note_later_epoch(SalvagedPartition& salvaged, Epoch later, std::string_view problem) {
  salvaged.complete = false;
  salvaged.shortfall =
      fmt::format("this is epoch {}, and epoch {} cannot be read: {}", salvaged.epoch.value, later.value, problem);
}

constexpr std::string_view too_few_shares = "these folders hold too few shares of most of its records";

/// An era may have been activated before any folder recorded it.
SalvagedPartition salvage_with_successors(Folders& folders, Gathering& first) {
  auto [salvaged, next] = first.salvage();
  while (const std::optional<Shelf> shelf = std::exchange(next, std::nullopt)) {
    try {
      auto later = Gathering(folders, *shelf).salvage();
      if (is_mostly_lost(later.first) && !is_mostly_lost(salvaged)) throw Error("{}", too_few_shares);
      std::tie(salvaged, next) = std::move(later);
    } catch (const Error& error) {
      note_later_epoch(salvaged, shelf->epoch, error.what());
    }
  }
  return std::move(salvaged);
}

/// Folders keep an era's shelves until the next can do without them, and that one may need more folders.
SalvagedPartition salvage_latest_readable(Folders& folders, std::vector<std::string>& warnings) {
  const auto later = [](const Shelf& one, const Shelf& other) {
    return std::tie(one.epoch, one) > std::tie(other.epoch, other);
  };
  std::set<Shelf, decltype(later)> shelves;
  for (const Folder& folder : folders) {
    shelves.insert(folder.shelves.begin(), folder.shelves.end());
    if (folder.recorded) shelves.insert(*folder.recorded);
  }

  std::optional<std::pair<Epoch, std::string>> unreadable;
  std::optional<SalvagedPartition> last_resort;
  std::vector<std::string> causes;
  for (const Shelf& shelf : shelves) {
    Gathering gathering(folders, shelf);
    if (causes.empty()) causes = gathering.warnings();
    if (!gathering.begun()) continue;
    try {
      SalvagedPartition salvaged = salvage_with_successors(folders, gathering);
      if (unreadable && unreadable->first > salvaged.epoch)
        note_later_epoch(salvaged, unreadable->first, unreadable->second);
      // A blank log that has yet to begin gives way to one from an earlier epoch.
      if (salvaged.reached != Slot{} && !is_mostly_lost(salvaged)) return salvaged;
      if (!unreadable && !salvaged.complete) unreadable = {salvaged.epoch, salvaged.shortfall};
      if (!unreadable && salvaged.reached != Slot{}) unreadable = {salvaged.epoch, std::string(too_few_shares)};
      if (!last_resort) last_resort = std::move(salvaged);
    } catch (const Error& error) {
      if (!unreadable) unreadable = {shelf.epoch, error.what()};
    }
  }
  if (last_resort) return std::move(*last_resort);
  warnings.insert(warnings.end(), causes.begin(), causes.end());
  warnings.insert(warnings.begin(), unreadable ? unreadable->second : "these folders hold no partitioned keyspace");
  throw Error("{}", joined(warnings, "\n  "));
}

}  // namespace

bool holds_partitioned_log(std::span<BlockDevice* const> folders) {
  return std::ranges::any_of(folders, [](BlockDevice* folder) {
    return !list_shelves(*folder).empty() || std::ranges::count(folder->list(), era_file, &FileInfo::name) != 0;
  });
}

SalvagedPartition salvage_partitioned(std::span<BlockDevice* const> devices) {
  std::vector<std::string> warnings;
  Folders folders;
  for (BlockDevice* device : devices) {
    const Folder& added = folders.emplace_back(*device, warnings);
    for (const Folder& earlier : folders) {
      if (&earlier != &added) require_companions(earlier, added);
    }
  }
  SalvagedPartition salvaged = salvage_latest_readable(folders, warnings);
  salvaged.warnings.insert(salvaged.warnings.begin(), warnings.begin(), warnings.end());
  return salvaged;
}

}  // namespace sherd
