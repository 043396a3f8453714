#include "protocol/byzantine/views.hpp"

#include "protocol/byzantine/succession.hpp"

namespace sherd::byzantine {
namespace {

constexpr unsigned most_doublings = 6;
/// A view that lasts so many times the patience halves it.
constexpr int calm_patiences = 4;

}  // namespace

Views::Views(Surroundings& around, Ledger& ledger, Agreement& agreement, bool restarted)
    : around_(around), ledger_(ledger), agreement_(agreement), wish_(view()) {
  resigned_ = restarted && primary() == around.self;
  if (resigned_) {
    suspect();
  } else if (view() != View{}) {
    declare_change();
  } else {
    begun_ = true;
    // The first primary proposes only once its journal would show a later start that it may have.
    if (primary() == around.self) agreement_.enter(view());
    leads_after_ = around.journal.written;
  }
}

void Views::review() {
  const Council& council = around_.council;
  // A primary that gives up need not be waited for.
  if (const auto theirs = wishes_.find(primary()); theirs != wishes_.end() && theirs->second > view()) suspect();
  std::vector<View> wishes;
  wishes.reserve(wishes_.size() + 1);
  for (const auto& [node, wish] : wishes_) wishes.push_back(wish);
  wish_ = std::max(wish_, reached_by(council.witnesses(), wishes));
  wishes.push_back(wish_);
  if (const View next = reached_by(council.quorum(), wishes); next > view()) enter(next);
  if (!begun_ && !resigned_ && primary() == around_.self) announce();
  if (begun_ && impatient_views_ != 0 && around_.now >= calm_since_ + calm_patiences * patience()) {
    --impatient_views_;
    calm_since_ = around_.now;
  }
}

void Views::enter(View view) {
  if (!begun_ || around_.now < since_ + calm_patiences * patience())
    impatient_views_ = std::min(impatient_views_ + 1, most_doublings);
  agreement_.enter(view);
  wish_ = std::max(wish_, view);
  begun_ = resigned_ = false;
  since_ = around_.now;
  announcement_.reset();
  declare_change();
}

void Views::declare_change() {
  ViewChange change{view(), ledger_.stable(), agreement_.proofs()};
  change.by = around_.endorse(change.statement(around_.council));
  around_.declare(std::move(change));
}

/// Verifying one is much work, so that waits until it is needed.
void Views::take(NodeId from, ViewChange change) {
  const bool own = from == around_.self;
  const NodeId primary = around_.council.primary_of(change.view);
  if (change.by.node != from || !has_shape(around_.council, change)) return around_.accuse(from, Offence::forgery);
  if (change.view < view() || (!own && primary != around_.self)) return;
  if (own && primary != around_.self) around_.send(primary, change);
  const auto known = changes_.find(from);
  if (known == changes_.end() || known->second.message.view < change.view) changes_[from] = {std::move(change), own};
}

void Views::announce() {
  const auto is_current = [&](const auto& each) { return each.second.message.view == view(); };
  // Its own shows that its journal has the view.
  const auto own = changes_.find(around_.self);
  if (own == changes_.end() || !is_current(*own) ||
      std::ranges::count_if(changes_, is_current) < around_.council.quorum())
    return;
  NewView announcement{view()};
  for (auto each = changes_.begin();
       each != changes_.end() && announcement.changes.size() < around_.council.quorum();) {
    Change& change = each->second;
    if (is_current(*each) && !change.verified && !holds(around_.council, change.message)) {
      around_.accuse(each->first, Offence::forgery);
      each = changes_.erase(each);
      continue;
    }
    if (is_current(*each++)) {
      change.verified = true;
      announcement.changes.push_back(change.message);
    }
  }
  if (announcement.changes.size() < around_.council.quorum()) return;
  around_.broadcast(announcement);
  begin(announcement_.emplace(std::move(announcement)));
}

void Views::take(NodeId from, const NewView& announcement) {
  if (announcement.view < view() || (announcement.view == view() && begun_)) return;
  if (from != around_.council.primary_of(announcement.view) || !holds(around_.council, announcement))
    return around_.accuse(from, Offence::forgery);
  if (announcement.view > view()) enter(announcement.view);
  begin(announcement);
}

/// After a restart it may have accepted some already, and from a primary that lies, others than these.
void Views::begin(const NewView& announcement) {
  Bequest bequest = bequest_of(announcement);
  ledger_.adopt(bequest.stable);
  Slot slot = bequest.stable.slot;
  for (Batch& batch : bequest.batches) {
    ++slot;
    if (agreement_.is_open(slot) && agreement_.accepted_now(slot) == nullptr) agreement_.accept(slot, std::move(batch));
  }
  inherited_ = bequest.last();
  begun_ = true;
  since_ = calm_since_ = around_.now;
}

void Views::repeat(NodeId peer, const Pulse& theirs) const {
  if (theirs.view > view() || (theirs.view == view() && theirs.begun)) return;
  if (announcement_) return around_.send(peer, *announcement_);
  const auto own = changes_.find(around_.self);
  if (peer == primary() && own != changes_.end() && own->second.message.view == view())
    around_.send(peer, own->second.message);
}

}  // namespace sherd::byzantine
