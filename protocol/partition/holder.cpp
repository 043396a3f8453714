#include "protocol/partition/holder.hpp"

#include <algorithm>

#include "base/overloaded.hpp"

namespace sherd::partition {
namespace {

using Haste = Journal::Haste;

/// A history is worth keeping while it costs much less than a transfer of the records, which it must also outlast.
constexpr size_t records_per_history = 4;
constexpr size_t least_history_slots = 32;
/// A dealing spends only its own deposit, unless its dealer has used one sequence number twice.
constexpr uint64_t slots_between_searches = 1024;

size_t weight_of(const Entry& entry) { return sizeof(Entry) + entry.encoded.size(); }

}  // namespace

void Holder::attach(Journal& journal, const Ballot& promised, bool damaged) {
  journal_ = &journal;
  promised_ = promised;
  if (damaged) forgot_through_ = promised;
}

void Holder::replay(Note note) {
  std::visit(Overloaded{
                 [&](Deposit& deposit) { take(std::move(deposit)); },
                 [&](Vote& vote) {
                   if (vote.slot > applied()) cast(std::move(vote));
                 },
                 [&](Chosen& chosen) {
                   if (chosen.entry.encoded.empty()) {
                     const auto vote = votes_.find(chosen.slot);
                     if (vote == votes_.end() || vote->second.entry.id != chosen.entry.id) return;
                     chosen.entry = vote->second.entry;
                   }
                   learn(chosen.slot, std::move(chosen.entry));
                 },
                 [&](Mended& mended) { mend(std::move(mended)); },
                 [](auto& /*of a checkpoint*/) {},
             },
             note);
}

bool Holder::admit(const Ballot& ballot) {
  if (ballot <= promised_) return ballot == promised_;
  promised_ = ballot;
  promise_mark_ = journal_->promise(ballot);
  next_fast_ = {};
  std::erase_if(unreported_, [](const Unreported& each) { return std::holds_alternative<Voted>(each.news); });
  return true;
}

void Holder::vote(Slot slot, Entry entry) {
  if (hollow_ || slot <= applied() || slot > applied() + open_slots) return;
  const auto earlier = votes_.find(slot);
  if (earlier == votes_.end() || earlier->second.ballot != promised_) cast({slot, promised_, false, std::move(entry)});
}

void Holder::cast(Vote vote) {
  const uint64_t mark = write(vote, Haste::urgent);
  if (mark != 0) unreported_.push_back({mark, Voted{vote.slot, vote.entry.id}});
  const Slot slot = vote.slot;
  votes_.insert_or_assign(slot, OpenVote{std::move(vote), mark});
}

void Holder::open_fast_round(Slot first) {
  if (hollow_ || forgot_through_ || next_fast_ != Slot{}) return;
  next_fast_ = first;
  std::set<Id> voted;
  // From before a restart.
  for (const auto& [slot, vote] : votes_) {
    if (vote.ballot != promised_) continue;
    next_fast_ = std::max(next_fast_, slot + 1);
    voted.insert(vote.entry.id);
  }
  std::vector<const Deposited*> waiting;
  for (const auto& [id, deposit] : deposits_) {
    if (!voted.contains(id)) waiting.push_back(&deposit);
  }
  std::ranges::stable_sort(waiting, {}, &Deposited::mark);
  for (const Deposited* deposit : waiting) vote_fast(*deposit);
}

void Holder::vote_fast(const Deposit& deposit) {
  if (next_fast_ == Slot{} || !deposit.entry.is_dealt()) return;
  const Slot slot = std::max(next_fast_, applied() + 1);
  if (slot > applied() + open_slots) return;
  next_fast_ = slot + 1;
  cast({slot, promised_, true, deposit.entry});
}

Holder::Taken Holder::take(Deposit deposit, Need need) {
  if (is_spent(deposit.origin)) {
    if (!state_.catalog().lacking().empty()) mend_from(deposit);
    return Taken::not_needed;
  }
  const Id id = deposit.entry.id;
  if (deposits_.contains(id)) return Taken::not_needed;
  const TenantId tenant = deposit.origin.owner.tenant;
  if (need == Need::offered) {
    // Dealings that wait for an earlier one of their session must leave room for that.
    const SessionState* session = state_.session(deposit.origin.owner);
    const bool is_next = deposit.origin.sequence == (session != nullptr ? session->last : 0) + 1;
    if (deposited_bytes_[tenant] + deposit.bytes() > limits::deposited_bytes / (is_next ? 1 : 2))
      return Taken::over_quota;
    // What is left of the disk is for erasures, which make room.
    if (journal_->short_of_space && deposit.shares.bytes() != 0) return Taken::no_room;
  }
  deposited_bytes_[tenant] += deposit.bytes();
  const uint64_t mark = write(deposit, Haste::urgent);
  if (mark != 0) unreported_.push_back({mark, Held{deposit.origin, id}});
  vote_fast(deposits_.emplace(id, Deposited{std::move(deposit), mark}).first->second);
  return Taken::kept;
}

/// A dealer's link to this node may be slower than the whole of a round.
void Holder::mend_from(const Deposit& late) {
  const std::optional<Docket> docket = docket_of(late.entry.command());
  if (!docket) return;
  uint32_t body = 0;
  uint32_t element = 0;
  for (const Step& step : docket->steps) {
    const Key key{late.origin.owner.tenant, step.tag};
    if (step.has_body() && state_.catalog().lacking().contains(key)) {
      mend({key, {late.entry.id, body}, late.body(body, step.body_bytes)});
      if (step.has_element() && !docket->circuit)
        mend({key, {late.entry.id, element}, {}, late.element(element).value()});
    }
    body += step.body_bytes;
    element += step.has_element() ? 1 : 0;
  }
}

bool Holder::mend(Mended mended) {
  const bool taken = mended.body.bytes.empty() ? catalog().mend(mended.key, mended.source, mended.element)
                                               : catalog().mend(mended.key, mended.source, mended.body);
  if (taken) write(std::move(mended), Haste::lazy);
  return taken;
}

std::vector<Origin> Holder::learn(Slot slot, Entry entry) {
  if (hollow_ || slot != applied() + 1) return {};
  const auto vote = votes_.find(slot);
  const bool voted_for_it = vote != votes_.end() && vote->second.entry.id == entry.id;
  write(Chosen{slot, voted_for_it ? Entry{entry.id} : entry}, Haste::lazy);
  const Entry& kept = history_.emplace_back(std::move(entry));
  history_bytes_ += weight_of(kept);
  if (vote != votes_.end()) votes_.erase(vote);

  std::vector<Origin> concluded = state_.apply(kept, deposits_);
  if (!kept.is_dealt() || slot.value % slots_between_searches == 0) {
    drop_spent();
  } else if (const auto own = deposits_.find(kept.id); own != deposits_.end()) {
    drop_if_spent(own);
  }
  note_recovery();
  const size_t most = state_.catalog().weight() / records_per_history;
  for (; history_bytes_ > most && history_.size() > least_history_slots; history_.pop_front())
    history_bytes_ -= weight_of(history_.front());
  return concluded;
}

void Holder::drop_spent() {
  for (auto next = deposits_.begin(); next != deposits_.end();) drop_if_spent(next++);
}

void Holder::drop_if_spent(Deposits::iterator place) {
  const Deposit& deposit = place->second;
  if (!is_spent(deposit.origin)) return;
  deposited_bytes_[deposit.origin.owner.tenant] -= deposit.bytes();
  deposits_.erase(place);
}

void Holder::note_recovery() {
  if (!forgot_through_ || state_.core().reign <= *forgot_through_) return;
  forgot_through_.reset();
  needs_checkpoint_ = true;
}

void Holder::install(State state) {
  if (!hollow_ && state.core().applied <= applied()) return;
  Catalog& theirs = state.catalog();
  for (const Key& key : std::set<Key>(theirs.lacking())) {
    const Record wanted = *theirs.find(key);
    if (const Deposit* dealt = deposit(wanted.body.source.id))
      theirs.mend(key, wanted.body.source, dealt->body(wanted.body.source.offset, wanted.body.bytes));
    for (const Term& term : wanted.terms) {
      const Deposit* dealt = deposit(term.source.id);
      if (const auto share = dealt != nullptr ? dealt->element(term.source.offset) : std::nullopt)
        theirs.mend(key, term.source, *share);
    }
    const Record* own = state_.catalog().find(key);
    if (own == nullptr) continue;
    theirs.mend(key, own->body.source, own->body.share);
    for (const Term& term : own->terms) {
      if (term.share) theirs.mend(key, term.source, *term.share);
    }
  }
  state_ = std::move(state);
  hollow_ = false;
  needs_checkpoint_ = true;
  history_.clear();
  history_bytes_ = 0;
  votes_.erase(votes_.begin(), votes_.upper_bound(applied()));
  drop_spent();
  note_recovery();
}

void Holder::report(bool all, std::vector<Voted>& voted, std::vector<Held>& held) {
  const uint64_t durable = journal_->durable;
  for (; !unreported_.empty() && unreported_.front().mark <= durable; unreported_.pop_front()) {
    if (all) continue;
    // What has been applied meanwhile is of no interest.
    std::visit(Overloaded{[&](const Voted& vote) {
                            if (vote.slot > applied()) voted.push_back(vote);
                          },
                          [&](const Held& deposit) {
                            if (deposits_.contains(deposit.id)) held.push_back(deposit);
                          }},
               unreported_.front().news);
  }
  if (!all) return;
  for (const auto& [slot, vote] : votes_) {
    if (vote.ballot == promised_ && vote.mark <= durable) voted.push_back({slot, vote.entry.id});
  }
  for (const auto& [id, deposit] : deposits_) {
    if (deposit.mark <= durable) held.push_back({deposit.origin, id});
  }
}

void Holder::begin_checkpoint() {
  SHERD_ASSERT(!hollow_ && !forgot_through_);
  needs_checkpoint_ = false;
  checkpoint_ = {open_cursor(), state_.core()};
  write(CheckpointBegin{}, Haste::lazy);
  for (const auto& [id, deposit] : deposits_) write(static_cast<const Deposit&>(deposit), Haste::lazy);
  for (const auto& [slot, vote] : votes_) write(static_cast<const Vote&>(vote), Haste::lazy);
}

bool Holder::continue_checkpoint(size_t bytes) {
  if (std::vector<Listed> records = catalog().read(*checkpoint_->cursor, bytes); !records.empty()) {
    write(CheckpointRecords{std::move(records)}, Haste::urgent);
    return true;
  }
  write(CheckpointEnd{std::move(checkpoint_->core)}, Haste::urgent);
  checkpoint_.reset();
  return false;
}

std::vector<Vote> Holder::votes() const {
  std::vector<Vote> all;
  all.reserve(votes_.size());
  for (const auto& [slot, vote] : votes_) all.push_back(static_cast<const Vote&>(vote));
  return all;
}

const Deposit* Holder::deposit(const Id& id) const {
  const auto found = deposits_.find(id);
  return found == deposits_.end() ? nullptr : &found->second;
}

const Entry* Holder::chosen(Slot slot) const {
  if (slot > applied() || applied() - slot >= history_.size()) return nullptr;
  return &history_[history_.size() - 1 - (applied() - slot)];
}

}  // namespace sherd::partition
