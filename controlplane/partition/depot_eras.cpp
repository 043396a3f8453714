// How a depot follows the log from era to era, and what that takes of the data folder.
#include "base/log.hpp"
#include "controlplane/admission.hpp"
#include "controlplane/partition/depot.hpp"

namespace sherd::partition {

Depot::Term::Term(Depot& depot, NodeId place, Holder stored, std::unique_ptr<Scribe> journal)
    : self(place),
      scribe(std::move(journal)),
      holder(std::move(stored)),
      replica(*depot.era_, self, depot.tuning_, depot.wiring_.randomness.draw<uint64_t>(), holder, depot),
      mender(depot.era_->charter.cluster, self, depot.tuning_, holder, replica, depot, depot.wiring_.randomness) {}

Depot::Depot(Charter listed, const FolderId& folder, const Tuning& tuning, size_t slack, Wiring wiring)
    : listed_(std::move(listed)),
      folder_(folder),
      tuning_(tuning),
      slack_(slack),
      wiring_(std::move(wiring)),
      mesh_("the partitioned log", {listed_.cluster.id, folder}, wiring_.network, *this) {}

void Depot::resume() {
  era_ = read_era(wiring_.archive.folder());
  recorded_ = era_.has_value();
  shelves_ = list_shelves(wiring_.archive.folder());
  if (!era_) return;
  if (era_->charter.cluster.id != listed_.cluster.id)
    throw Error("{} belongs to another cluster", wiring_.archive.folder().path_of(era_file));
  era_->charter = with_addresses_of(listed_, era_->charter);
  wake();
  if (own_place(era_->charter) != nullptr) resume_from_shelf();
}

Depot::~Depot() = default;

void Depot::wake() {
  if (std::exchange(awake_, true)) return;
  incarnation_ = wiring_.randomness.draw<uint64_t>();
  review_due_ = true;
}

void Depot::observe(const Charter& charter, const std::vector<std::string>& fences) {
  if (!known_ || charter.epoch() > known_->epoch()) {
    known_ = with_addresses_of(listed_, charter);
    review_due_ = true;
  }
  const std::vector<std::string>& longest = fences.size() > known_->fences.size() ? fences : known_->fences;
  if (longest.size() <= fences_.size()) return;
  fences_ = longest;
  review_due_ = true;
}

const Member* Depot::own_place(const Charter& charter) const {
  const Member* member = charter.holder_of(folder_);
  return member != nullptr && member->votes() ? member : nullptr;
}

const Member* Depot::voter_for(const Charter& charter, const FolderId& folder, const Peer& peer) const {
  const Member* member = member_certified(charter, peer.identity);
  if (member == nullptr || member->folder != folder || !member->votes()) return nullptr;
  if (member->trusted != (peer.identity.authority == Authority::trusted_node)) return nullptr;
  return member->trusted && is_fenced(fences_, charter.posting(member->id).generation) ? nullptr : member;
}

bool Depot::never_began() const { return era_->began_blank() && !(term_ && term_->holder.founded()); }

/// An era that was activated supersedes every earlier one. A blank one that has yet to begin is followed only by a node
/// that has recorded none, which keeps it from helping to begin two.
bool Depot::should_follow(const Era& theirs, bool settled) const {
  if (next_era_) return !theirs.began_blank() && theirs.epoch() > next_era_->epoch();
  if (!recorded_) return true;
  if (theirs.began_blank()) return never_began() && settled && theirs.epoch() > era_->epoch();
  return theirs.epoch() > era_->epoch() || (never_began() && theirs.epoch() == era_->epoch());
}

void Depot::review_peer(const FolderId& folder, Peer& peer) {
  const Member* voter = era_ ? voter_for(era_->charter, folder, peer) : nullptr;
  // A trusted node that is removed or fenced may listen, but has no say. Yet the log may still be with removed ones
  // alone, and a node that knows of no other must hear of it.
  const bool may_have_the_log = fences_.empty() && (!recorded_ || never_began());
  peer.believed = may_have_the_log || peer.identity.authority == Authority::untrusted_node || voter != nullptr ||
                  !known_ || peer.identity.joined > known_->epoch() || voter_for(*known_, folder, peer) != nullptr;
  const Whereabouts& theirs = peer.whereabouts;
  const bool together = theirs.era && era_ && theirs.era->same_as(*era_);
  if (peer.believed && theirs.era && theirs.recorded) {
    if (!(together && recorded_) && should_follow(*theirs.era, theirs.settled)) next_era_ = theirs.era;
    if (together && theirs.settled && recorded_ && !std::exchange(settled_, true)) announce();
  }
  if (voter != nullptr) peer.voter = voter->id;
  const bool linked = term_ && voter != nullptr && together;
  if (std::exchange(peer.linked, linked) != linked) term_->replica.on_link(peer.voter, linked, now_);
}

void Depot::review() {
  const bool has_promised = term_ && term_->scribe->journal().written != 0;
  if (!recorded_ && !has_promised && known_ && (!era_ || era_->epoch() != known_->epoch())) {
    end_term();
    era_ = Era{*known_};
    if (own_place(*known_) != nullptr)
      begin_term({State({}, Catalog(incarnation_)), false}, std::make_unique<Scribe>(partitioned_log), {}, false);
    announce();
  }
  for (auto& [folder, peer] : peers_) review_peer(folder, peer);
  plan_calls();
  if (!term_) return;
  const bool moving = recorded_ && known_ && known_->epoch() > era_->epoch();
  term_->replica.set_destination(moving ? std::optional(Destination{*known_, reachable_in(*known_)}) : std::nullopt);
}

void Depot::plan_calls() {
  std::map<FolderId, Endpoint> calls;
  const auto call_voters_of = [&](const Charter& charter) {
    for (const NodeId voter : unfenced_members(charter, fences_) & charter.cluster.voters())
      calls[charter.cluster.member(voter).folder] = charter.posting(voter).control;
  };
  // A former voter calls until it has heard that it may erase its shares.
  if (era_ && (term_ || !shelves_.empty())) {
    call_voters_of(era_->charter);
    if (recorded_ && known_ && known_->epoch() > era_->epoch()) call_voters_of(*known_);
  }
  mesh_.dial(calls);
}

void Depot::announce() {
  const PeerMessage whereabouts = Whereabouts{era_, recorded_, settled_};
  for (const auto& [folder, peer] : peers_) tell(folder, whereabouts);
}

void Depot::begin_term(Holder holder, std::unique_ptr<Scribe> scribe, const Ballot& promised, bool damaged) {
  term_ = std::make_unique<Term>(*this, own_place(era_->charter)->id, std::move(holder), std::move(scribe));
  term_->holder.attach(term_->scribe->journal(), promised, damaged);
}

void Depot::end_term() {
  term_.reset();
  for (auto& [folder, peer] : peers_) peer.linked = false;
}

void Depot::resume_from_shelf() {
  const Shelf shelf = Shelf::of(*era_);
  if (!shelves_.contains(shelf)) {
    throw Error("{} has lost the files {}*, so this node must not vote again: `sherd member replace` makes a new one",
                wiring_.archive.folder().location(), shelf.prefix());
  }
  Archive::Store& store = wiring_.archive.open_annex(shelf.prefix(), nullptr);
  StoredJournal stored = read_journal(*store.shelf, era_->began_blank(), incarnation_);
  if (stored.damaged) {
    log::error("the partitioned log in {} is damaged. This node helps to elect nobody until its peers have repaired it",
               store.shelf->location());
  }
  progress_at_start_ = stored.progress;
  auto scribe = std::make_unique<Scribe>(partitioned_log);
  scribe->attach(store.rings, stored.last_slot, stored.bytes, stored.progress);
  begin_term(std::move(stored.holder), std::move(scribe), stored.promised, stored.damaged);
}

std::vector<Shelf> Depot::earlier_shelves() const {
  std::vector<Shelf> earlier;
  for (const Shelf& shelf : shelves_) {
    if (recorded_ && shelf.epoch <= era_->epoch() && shelf != Shelf::of(*era_)) earlier.push_back(shelf);
  }
  return earlier;
}

bool Depot::holds_earlier() const {
  if (!recorded_) return false;
  const auto outdated = [&](const Shelf& shelf) { return known_ && shelf.epoch < known_->epoch(); };
  return std::ranges::any_of(shelves_, outdated) || !earlier_shelves().empty() || wiring_.archive.erases_annexes();
}

bool Depot::wants_rearranging() const {
  if (!awake_ || condemned_ || now_ < rearrange_at_) return false;
  return next_era_ || (!recorded_ && term_ && term_->scribe->journal().written != 0) ||
         (landing_ && !landing_has_shelf_) ||
         (settled_ && shelves_.size() > (term_ ? 1 : 0) && !earlier_shelves().empty());
}

void Depot::rearrange() {
  if (!wants_rearranging()) return;
  try {
    if (next_era_) adopt(Era(*next_era_));
    if (!recorded_ && term_ && term_->scribe->journal().written != 0) adopt(Era(*era_));
    if (landing_ && !landing_has_shelf_) stage_landing();
  } catch (const DiskFull& error) {
    log::warning("the partitioned log cannot move on yet: {}", error.what());
    rearrange_at_ = now_ + 1s;
  }
  if (settled_) erase_earlier();
  review();
}

void Depot::adopt(Era era) {
  Archive& archive = wiring_.archive;
  const Shelf shelf = Shelf::of(era);
  const Member* self = own_place(era.charter);
  const bool was_there = shelves_.contains(shelf);
  Archive::Store* store = nullptr;
  if (self != nullptr) {
    const FolderIdentity identity{era.charter.cluster, self->id};
    store = &archive.open_annex(shelf.prefix(), &identity);
  }
  write_era(archive.folder(), era);
  if (self != nullptr) shelves_.insert(shelf);
  const bool begins_here = !recorded_ && term_ && era.same_as(*era_) && !was_there;
  const bool landed_here = landing_ && landing_has_shelf_ && landing_->era().same_as(era);
  recorded_ = true;
  next_era_.reset();
  if (begins_here) {
    term_->scribe->attach(store->rings, {}, 0, 0);
    return announce();
  }

  end_term();
  // Even if the era is the same, peers must start afresh with the new term.
  for (const auto& [folder, peer] : peers_) tell(folder, Whereabouts{});
  era_ = std::move(era);
  era_->charter = with_addresses_of(listed_, era_->charter);
  observe(era_->charter, fences_);
  settled_ = false;
  if (landed_here) {
    progress_at_start_ = landing_->scribe().progress();
    begin_term(landing_->take_holder(), landing_->take_scribe(), {}, false);
  }
  landing_.reset();
  archive.close_annexes_but(landed_here ? shelf.prefix() : "", Shelf::family);
  if (self != nullptr && !landed_here) resume_from_shelf();
  if (!era_->began_blank()) log::info("the partitioned log has moved to epoch {}", era_->epoch().value);
  announce();
}

void Depot::stage_landing() {
  const Era& era = landing_->era();
  const Shelf staged = Shelf::of(era);
  wiring_.archive.close_annexes_but(term_ ? Shelf::of(*era_).prefix() : "", Shelf::family);
  // Its leader served with no move activated, so none of those before it from that era ever will be.
  std::erase_if(shelves_, [&](const Shelf& shelf) {
    const bool dead = shelf.from == staged.from && shelf < staged && shelf.epoch > era_->epoch();
    if (dead) wiring_.archive.erase_annex(shelf.prefix());
    return dead;
  });
  const FolderIdentity identity{era.charter.cluster, own_place(era.charter)->id};
  landing_->scribe().attach(wiring_.archive.open_annex(staged.prefix(), &identity).rings, {}, 0, 0);
  shelves_.insert(staged);
  landing_has_shelf_ = true;
}

void Depot::erase_earlier() {
  for (const Shelf& shelf : earlier_shelves()) {
    wiring_.archive.erase_annex(shelf.prefix());
    shelves_.erase(shelf);
  }
}

}  // namespace sherd::partition
