#include "protocol/byzantine/ledger.hpp"

#include "base/error.hpp"
#include "protocol/byzantine/coin.hpp"

namespace sherd::byzantine {
namespace {

using Haste = Journal::Haste;

/// Of slots before the base, which spare a node that is a little behind a transfer of state.
constexpr uint64_t history_windows = 2;
constexpr size_t most_history_bytes = 64 * MiB;
constexpr size_t votes_of_a_node = 16;

}  // namespace

Ledger::Ledger(Surroundings& around, Replay& replay)
    : around_(around),
      base_(replay.snapshot ? *std::exchange(replay.snapshot, std::nullopt) : Snapshot::blank(around.council)),
      state_(around.council, base_),
      vault_(std::move(replay.vault)),
      stable_(replay.stable),
      needs_saving_(replay.damaged) {
  if (executed() != Slot{}) freeze();
  for (auto share = replay.mended.begin();;) {
    for (; share != replay.mended.end() && share->first <= executed(); ++share) {
      state_.mend(share->second.sharing, {share->second.opening});
      mended_.push_back({executed(), share->second.sharing, share->second.opening});
    }
    const auto next = replay.executed.find(executed() + 1);
    if (next == replay.executed.end() || !has_bodies(next->second.batch)) break;
    const Toss toss(around.council, state_, next->second.batch);
    const bool may_be_asked = toss.needs().any() && next->first > stable_.slot;
    apply(std::move(next->second), may_be_asked ? std::optional(toss.own_shares(around.secrets)) : std::nullopt,
          nullptr);
  }
  if (replay.damaged && executed() < stable_.slot) remains_ = {{}, replay.take_remains()};
}

bool Ledger::has_bodies(const Batch& batch) const {
  return std::ranges::all_of(batch.requests, [&](const Header& header) {
    return state_.is_spent(header) || vault_.find(header.id()) != nullptr;
  });
}

const Past* Ledger::past(Slot slot) const {
  if (slot > executed() || executed() - slot >= history_.size()) return nullptr;
  return &history_[history_.size() - 1 - (executed() - slot)];
}

const Bytes* Ledger::body(const Digest& request) const {
  if (const Deposited* held = vault_.find(request)) return &held->body;
  for (const Past& past : history_) {
    const auto found = std::ranges::find(past.bodies, request, &FetchedBody::request);
    if (found != past.bodies.end()) return &found->body;
  }
  return nullptr;
}

const Deposited& Ledger::deposit(Deposited deposit) {
  deposit.mark =
      around_.journal.write(Note{static_cast<const Deposit&>(deposit)}, deposit.shares ? Haste::urgent : Haste::lazy);
  const Deposited& kept = vault_.put(std::move(deposit));
  if (kept.shares && !state_.lacking().empty() && state_.is_spent(kept.header)) mend_from(kept);
  return kept;
}

/// A dealer's link to this node may be slower than the whole of a round.
void Ledger::mend_from(const Deposited& late) {
  const std::set<SharingId>& lacking = state_.lacking();
  for (const SharingId id : std::vector(lacking.upper_bound(base_.core.last_sharing), lacking.end())) {
    const Sharing& sharing = *state_.now().sharing(id);
    if (sharing.source != Source::of(late.id, sharing.source.offset)) continue;
    if (auto share = late.holding(sharing.use, sharing.source.offset)) mend(id, share->opening);
  }
}

bool Ledger::mend(SharingId id, const Opening& opening) {
  if (!state_.mend(id, {opening})) return false;
  around_.journal.write(Note{mended_.emplace_back(Mended{executed(), id, opening})}, Haste::lazy);
  return true;
}

void Ledger::execute(Executed slot, std::optional<CoinShares> own_shares) {
  around_.journal.write(Note{slot}, Haste::lazy);
  apply(std::move(slot), std::move(own_shares), &around_.post);
}

void Ledger::apply(Executed slot, std::optional<CoinShares> own_shares, Audience* audience) {
  SHERD_ASSERT(slot.slot == executed() + 1);
  Past& past = history_.emplace_back(Past{std::move(slot), std::move(own_shares)});
  for (const Header& header : past.executed.batch.requests) {
    const Deposited* held = vault_.find(header.id());
    if (held == nullptr) continue;
    past.bodies.push_back({held->id, held->body});
    past.bytes += header.bytes;
  }
  history_bytes_ += past.bytes;
  if (state_.execute(past.executed.batch, vault_, past.executed.coins, audience)) freeze();
}

void Ledger::freeze() {
  frozen_.insert({executed(), {state_.now(), state_.now().digest()}});
  move_base();
}

void Ledger::move_base() {
  const auto end = frozen_.upper_bound(stable_.slot);
  if (end == frozen_.begin()) return;
  const auto& [slot, latest] = *std::prev(end);
  if (slot == stable_.slot) {
    if (latest.digest != stable_.state) {
      throw Error("this node's state at slot {} is not the one that a quorum has signed. Give it a blank data folder",
                  slot.value);
    }
    proven_ = {stable_, latest.snapshot};
    remains_.reset();
  }
  set_base(latest.snapshot);
}

void Ledger::set_base(Snapshot snapshot) {
  base_ = std::move(snapshot);
  const Slot slot = base_.core.executed;
  frozen_.erase(frozen_.begin(), frozen_.upper_bound(slot));
  vault_.drop_spent(around_.council, base_);
  while (!mended_.empty() && mended_.front().after < slot) mended_.pop_front();
  for (; !history_.empty() && history_.front().executed.slot <= slot; history_.pop_front()) {
    if (history_bytes_ <= most_history_bytes && history_.size() <= history_windows * around_.council.window()) break;
    history_bytes_ -= history_.front().bytes;
  }
}

void Ledger::install(Proven fetched) {
  if (fetched.stable.slot <= executed()) return;
  inherit_shares(around_.council, fetched.snapshot, state_.now(), vault_);
  if (remains_) inherit_shares(around_.council, fetched.snapshot, *std::exchange(remains_, std::nullopt), vault_);
  state_ = State(around_.council, fetched.snapshot);
  history_.clear();
  history_bytes_ = 0;
  set_base(fetched.snapshot);
  adopt(fetched.stable);
  proven_ = std::move(fetched);
  needs_saving_ = unsaved_ = true;
}

void Ledger::take(NodeId from, const Checkpoint& vote) {
  std::map<Slot, Checkpoint>& own = votes_[from];
  if (vote.slot <= stable_.slot) return;
  if (const auto earlier = own.find(vote.slot); earlier != own.end()) {
    if (earlier->second.state != vote.state) around_.accuse(from, Offence::equivocation);
    return;
  }
  if (from != around_.self && !around_.council.verify(vote.statement(around_.council), {from, vote.signature}))
    return around_.accuse(from, Offence::forgery);
  own.emplace(vote.slot, vote);
  if (own.size() > votes_of_a_node) own.erase(own.begin());

  Stable proof{vote.slot, vote.state};
  for (const auto& [node, theirs] : votes_) {
    const auto same = theirs.find(vote.slot);
    if (same != theirs.end() && same->second.state == vote.state)
      proof.endorsements.push_back({node, same->second.signature});
  }
  if (proof.endorsements.size() == around_.council.quorum()) adopt(std::move(proof));
}

void Ledger::adopt(Stable stable) {
  if (stable.slot <= stable_.slot) return;
  stable_ = std::move(stable);
  around_.journal.write(Note{stable_}, Haste::lazy);
  for (auto& [node, theirs] : votes_) {
    const auto same = theirs.find(stable_.slot);
    if (node != around_.self && same != theirs.end() && same->second.state != stable_.state)
      around_.accuse(node, Offence::wrong_state);
    theirs.erase(theirs.begin(), theirs.upper_bound(stable_.slot));
  }
  move_base();
}

void Ledger::vote() {
  if (unsaved_) return;
  for (auto& [slot, frozen] : frozen_) {
    if (std::exchange(frozen.signed_here, true)) continue;
    Checkpoint vote{slot, frozen.digest};
    vote.signature = around_.endorse(vote.statement(around_.council)).signature;
    around_.declare(vote);
  }
}

void Ledger::repeat_votes(NodeId peer, Slot after) const {
  const auto own = votes_.find(around_.self);
  if (own == votes_.end()) return;
  for (auto vote = own->second.upper_bound(after); vote != own->second.end(); ++vote) around_.send(peer, vote->second);
}

void Ledger::begin_saving() {
  needs_saving_ = false;
  saving_ = {base_.core, Trie::Cursor(base_.trie)};
  Journal& journal = around_.journal;
  journal.write(Note{SnapshotBegin{}}, Haste::lazy);
  journal.write(Note{stable_}, Haste::lazy);
  for (const auto& [id, deposit] : vault_.all()) journal.write(Note{static_cast<const Deposit&>(deposit)}, Haste::lazy);
  for (Slot slot = base_.core.executed + 1; slot <= executed(); ++slot)
    journal.write(Note{past(slot)->executed}, Haste::lazy);
  for (const Mended& share : mended_) journal.write(Note{share}, Haste::lazy);
}

bool Ledger::continue_saving(size_t bytes) {
  SnapshotEntries piece;
  for (size_t taken = 0; taken < bytes;) {
    const Entry* entry = saving_->cursor.next();
    if (entry == nullptr) break;
    taken += std::max(entry->weight(), entry_weight);
    piece.entries.push_back(*entry);
  }
  if (!piece.entries.empty()) {
    around_.journal.write(Note(std::in_place_type<SnapshotEntries>, std::move(piece)), Haste::urgent);
    return true;
  }
  around_.journal.write(Note{SnapshotEnd{std::move(saving_->core)}}, Haste::urgent);
  saving_.reset();
  return unsaved_ = false;
}

}  // namespace sherd::byzantine
