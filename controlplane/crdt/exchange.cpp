#include "controlplane/crdt/exchange.hpp"

#include "base/log.hpp"
#include "controlplane/crdt/booth.hpp"
#include "controlplane/crdt/gossip.hpp"
#include "controlplane/journal_reader.hpp"
#include "controlplane/scribe.hpp"

namespace sherd::crdt {
namespace {

constexpr size_t cells_per_turn = 1024;

}  // namespace

struct Exchange::Awake {
  Awake(Exchange& exchange, std::unique_ptr<Store> stored)
      : store(attached(std::move(stored), scribe.journal(), exchange.wiring_.randomness)),
        membership{exchange.known_.value_or(exchange.listed_), exchange.fences_},
        booth(*store, scribe.journal()),
        gossip(*store, scribe.journal(), membership, exchange.folder_, exchange.wiring_.network,
               [&exchange](std::string reason) {
                 if (!std::exchange(exchange.condemned_, true)) exchange.wiring_.condemn(std::move(reason));
               }) {}

  static std::unique_ptr<Store> attached(std::unique_ptr<Store> store, Journal& journal, Randomness& randomness) {
    store->attach(journal, Actor(randomness.draw<uint64_t>() | 1));
    return store;
  }

  Scribe scribe{crdt_log};
  std::unique_ptr<Store> store;
  Gossip::Membership membership;
  Booth booth;
  Gossip gossip;
  bool has_shelf = false;
  /// Of a node that is removed: the next cell whose rights it gives away. Nothing once it has given them all.
  std::optional<CellKey> handing_over = CellKey{};
};

Exchange::Exchange(Charter listed, NodeId self, const Tuning& tuning, size_t slack, Wiring wiring)
    : listed_(std::move(listed)),
      self_(self),
      folder_(listed_.cluster.member(self).folder),
      tuning_(tuning),
      slack_(slack),
      wiring_(std::move(wiring)) {}

Exchange::~Exchange() = default;

void Exchange::resume() {
  // With no segment it has stored nothing. Formatting the shelf again now would keep a node with a full disk down.
  const std::string segments = std::string(shelf_prefix) + "log-";
  const auto is_segment = [&](const FileInfo& file) { return file.name.starts_with(segments); };
  if (std::ranges::none_of(wiring_.archive.folder().list(), is_segment)) return;
  Archive::Store& shelf = wiring_.archive.open_annex(shelf_prefix, nullptr);
  LogReader reader(*shelf.shelf);
  auto store = std::make_unique<Store>();
  const JournalExtent extent = replay_journal<Note>(reader, crdt_log, shelf.shelf->path_of("log-*"), *store);
  if (store->was_damaged()) {
    log::error(
        "the CRDTs in {} are damaged. Updates that only this node had may be lost, and it spends no rights until it "
        "has heard from every member",
        shelf.shelf->location());
  }
  wake(std::move(store));
  awake_->scribe.attach(shelf.rings, extent.last_slot, extent.bytes, 0);
  awake_->has_shelf = true;
}

void Exchange::wake(std::unique_ptr<Store> store) { awake_ = std::make_unique<Awake>(*this, std::move(store)); }

void Exchange::observe(const Charter& charter, const std::vector<std::string>& fences) {
  const bool is_later = !known_ || charter.epoch() > known_->epoch();
  if (is_later) known_ = with_addresses_of(listed_, charter);
  const std::vector<std::string>& longest = fences.size() > known_->fences.size() ? fences : known_->fences;
  if (!is_later && longest.size() <= fences_.size()) return;
  if (longest.size() > fences_.size()) fences_ = longest;
  if (!awake_) return;
  awake_->membership = {*known_, fences_};
  awake_->gossip.review();
  if (const std::string reason = objection(); !reason.empty()) awake_->booth.dismiss_all(reason);
}

const sherd::Member* Exchange::own_place() const {
  return known_ && self_ != recovery_seat ? known_->holder_of(folder_) : nullptr;
}

/// A newcomer that restarts may know only of an epoch before its first.
bool Exchange::is_removed() const { return known_ && known_->epoch() >= listed_.epoch() && own_place() == nullptr; }

std::string Exchange::objection() const {
  if (own_place() == nullptr) return "this node is not a member, so it is no replica";
  return unfenced_members(*known_, fences_).contains(own_place()->id) ? "" : "this node is fenced for good";
}

bool Exchange::wants(const partition::Greeting& greeting) const {
  const auto* peer = std::get_if<partition::PeerGreeting>(&greeting.from);
  return greeting.speaks == partition::version &&
         (peer != nullptr ? peer->cluster == mesh_id_of(listed_.cluster.id)
                          : std::holds_alternative<partition::ReplicaGreeting>(greeting.from));
}

void Exchange::take(Line line, const partition::Greeting& greeting, Instant now) {
  if (condemned_) return;
  const auto* dealer = std::get_if<partition::ReplicaGreeting>(&greeting.from);
  if (const std::string reason = objection(); !reason.empty() && (dealer != nullptr || !awake_))
    return refuse(*line.channel, reason);
  if (!awake_) wake(std::make_unique<Store>());
  now_ = now;
  dealer != nullptr ? awake_->booth.take(std::move(line), *dealer)
                    : awake_->gossip.take(std::move(line), std::get<partition::PeerGreeting>(greeting.from), now);
}

bool Exchange::poll(Instant now) {
  now_ = now;
  if (!awake_ || condemned_) return false;
  Awake& awake = *awake_;
  const Journal& journal = awake.scribe.journal();
  const uint64_t written = journal.written;
  bool worked = awake.scribe.take_news();
  if (awake.booth.size() != 0) {
    worked |= awake.booth.serve(
        {awake.membership.charter.cluster, holder_of(folder_), static_cast<uint64_t>(wiring_.unix_milliseconds()),
         tuning_.crdt_memory, journal.short_of_space},
        now);
  }
  worked |= hand_over_rights();
  worked |= awake.gossip.poll(now);
  if (condemned_) return true;
  worked |= awake.scribe.compact(*awake.store, slack_, now);
  worked |= awake.scribe.flush(now);
  worked |= awake.booth.flush();
  return worked || journal.written != written;
}

/// It has dismissed its dealers for good, so nothing else spends them. Doing it again after a restart gives away
/// nothing.
bool Exchange::hand_over_rights() {
  std::optional<CellKey>& next = awake_->handing_over;
  if (!next || !is_removed()) return false;
  const NodeSet heirs = unfenced_members(*known_, fences_);
  const Store::Cells& cells = awake_->store->cells();
  auto each = cells.lower_bound(*next);
  // Each takes an inversion, which is slow.
  for (size_t count = 0; each != cells.end() && count < cells_per_turn && !heirs.empty(); ++count) {
    const CellKey& key = (each++)->first;
    if (key.type != Type::bounded) continue;
    Clerk(*awake_->store, key.tenant)
        .hand_over(key.tag, holder_of(folder_), holder_of(known_->cluster.member(*heirs.begin()).folder));
    break;
  }
  next = each != cells.end() && !heirs.empty() ? std::optional(each->first) : std::nullopt;
  return true;
}

bool Exchange::has_more_to_hand_over() const {
  if (!awake_ || !is_removed() || awake_->store->cells().empty()) return false;
  if (listed_.cluster.member(self_).trusted && awake_->gossip.is_fenced_out(folder_)) return false;
  return awake_->handing_over || !awake_->gossip.is_backed_up();
}

Instant Exchange::deadline() const {
  if (!awake_ || condemned_) return never;
  return std::min({awake_->booth.deadline(), awake_->gossip.deadline(), awake_->scribe.deadline(),
                   rearrange_at_ > now_ ? rearrange_at_ : never});
}

bool Exchange::wants_rearranging() const { return awake_ && !awake_->has_shelf && now_ >= rearrange_at_; }

void Exchange::rearrange() {
  if (!wants_rearranging()) return;
  try {
    const FolderIdentity identity{listed_.cluster, self_};
    awake_->scribe.attach(wiring_.archive.open_annex(shelf_prefix, &identity).rings, {}, 0, 0);
    awake_->has_shelf = true;
  } catch (const DiskFull& error) {
    log::warning("the CRDTs cannot be stored yet: {}", error.what());
    rearrange_at_ = now_ + 1s;
  }
}

void Exchange::finish() {
  if (awake_) awake_->scribe.flush(never);
}

const Store* Exchange::store() const { return awake_ ? awake_->store.get() : nullptr; }

std::vector<Counter> Exchange::counters() const {
  if (!awake_) return {};
  const Store& store = *awake_->store;
  return {
      {"crdt_cells", store.cells().size()},         {"crdt_bytes", store.weight_of_cells()},
      {"crdt_updates", store.heard().height()},     {"crdt_dealers", awake_->booth.size()},
      {"crdt_peers", awake_->gossip.peers()},       {"crdt_cells_sent", awake_->gossip.cells_sent()},
      {"crdt_unsure", store.is_unsure() ? 1U : 0U}, {"crdt_compactions", awake_->scribe.checkpoints()},
  };
}

}  // namespace sherd::crdt
