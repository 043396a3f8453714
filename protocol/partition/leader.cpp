#include "protocol/partition/leader.hpp"

#include <algorithm>

namespace sherd::partition {
namespace {

constexpr unsigned most_doublings = 5;
/// In election time-outs. A fast round that lasted this long was worth opening.
constexpr int lasting_round = 10;

}  // namespace

std::optional<Outcome> outcome_of(const State& state, const Origin& origin) {
  const SessionState* session = state.session(origin.owner);
  if (session == nullptr) return Outcome{origin.owner.session, origin.sequence, true};
  const auto settled = std::ranges::find(session->settled, origin.sequence, &Settled::sequence);
  if (settled == session->settled.end()) return std::nullopt;
  return Outcome{origin.owner.session, origin.sequence, false, settled->results()};
}

Leader::Leader(Surroundings& around, const Ballot& ballot, Promises promises, Instant now)
    : around_(around),
      ballot_(ballot),
      followers_(around, ballot, now),
      lobby_(around),
      chores_(around, lobby_),
      departure_(around, followers_, ballot),
      acquire_at_(now + around.tuning.heartbeat),
      next_(around.holder.applied() + 1),
      advanced_at_(now) {
  Slot last;
  for (const std::vector<Vote>& votes : promises) last = std::max(last, votes.empty() ? Slot{} : votes.back().slot);
  for (Slot slot = next_; slot <= last; ++slot) {
    const Vote* vote = recover_slot(slot, promises, around.cluster);
    recovered_.push_back(vote != nullptr ? *vote : Vote{.entry = Entry::of(NoOp{})});
  }
  recovered_.push_back({.entry = Entry::of(Barrier{ballot, around.tuning.partitioned_memory})});
  for (const auto& [id, deposit] : around.holder.deposits()) {
    if (deposit.entry.is_dealt()) lobby_.offer(deposit.entry, deposit.origin, now);
  }
}

void Leader::on_progress(NodeId from, const Progress& progress, Instant now) {
  followers_.on_progress(from, progress, now);
  known_chosen_ = std::max(known_chosen_, progress.applied);
  for (const Held& held : progress.held) lobby_.on_held(from, held, now);
  lobby_changed_ |= !progress.held.empty();
  const Slot applied = around_.holder.applied();
  for (const Voted& vote : progress.voted) {
    if (vote.slot > applied && vote.slot <= applied + 2 * open_slots)
      polls_.try_emplace(vote.slot, Poll{now}).first->second.votes[vote.id].add(from);
  }
}

void Leader::on_deal(const Entry& entry, const Origin& origin, size_t reach, Instant now) {
  lobby_.offer(entry, origin, now);
  lobby_changed_ = true;
  if (reach < around_.fast_quorum.value_or(0) || lobby_.is_contended(now - around_.tuning.election_timeout))
    around_.note_contention(now);
}

void Leader::pass_on(const Peek& peek, Instant now) {
  followers_.feed(proposals_, fast_from_, now);
  followers_.tell(peek, true);
}

const Entry* Leader::choice(Slot slot) const {
  const auto proposal = proposals_.find(slot);
  if (proposal != proposals_.end() && slot <= known_chosen_) return &proposal->second;
  const auto poll = polls_.find(slot);
  if (poll == polls_.end()) return nullptr;
  for (const auto& [id, voters] : poll->second.votes) {
    if (proposal != proposals_.end()) {
      if (id == proposal->second.id && around_.quorums.is_q2(voters)) return &proposal->second;
    } else if (is_fast() && slot >= fast_from_ && voters.size() >= *around_.fast_quorum) {
      const Deposit* own = around_.holder.deposit(id);
      return own != nullptr ? &own->entry : nullptr;
    }
  }
  return nullptr;
}

void Leader::apply_chosen(Instant now) {
  const Slot before = around_.holder.applied();
  for (Slot slot = before + 1; const Entry* chosen = choice(slot); ++slot) {
    const Entry entry = *chosen;
    const bool fast = proposals_.erase(slot) == 0;
    ++(fast ? around_.tallies.fast_commits : around_.tallies.classic_commits);
    polls_.erase(slot);
    const std::vector<Origin> concluded = around_.holder.learn(slot, entry);
    chores_.on_applied(entry);
    fast_entry_waits_ |= fast && concluded.empty();
    for (const Origin& origin : concluded) {
      if (const std::optional<Outcome> outcome = outcome_of(around_.state(), origin))
        around_.post.conclude(origin.owner, *outcome);
    }
    // The history must not run out on a voter that keeps up.
    if (slot.value % 16 == 0) followers_.feed(proposals_, fast_from_, now);
  }
  if (around_.holder.applied() == before) return;
  if (serving() && now < advanced_at_ + around_.tuning.election_timeout / 4) around_.overruns = 0;
  advanced_at_ = now;
  lobby_.forget_spent();
  lobby_changed_ = true;
}

bool Leader::has_room() const { return next_ <= around_.holder.applied() + open_slots / 2; }

void Leader::propose(Entry entry, Instant now) {
  if (proposals_.empty()) advanced_at_ = now;
  around_.holder.vote(next_, entry);
  proposals_.emplace(next_, std::move(entry));
  ++next_;
}

void Leader::propose_recovered(Instant now) {
  for (; !recovered_.empty() && has_room(); recovered_.pop_front()) {
    const Vote& vote = recovered_.front();
    // A fast round may have left it with as few as t holders.
    const Command command = vote.entry.command();
    if (const std::optional<Docket> docket = vote.fast && next_ > known_chosen_ ? docket_of(command) : std::nullopt) {
      const Origin origin = origin_of(std::get<Dealt>(command).tenant, *docket);
      if (!around_.state().is_spent(origin) && !around_.quorums.is_q2(lobby_.holders({origin, vote.entry.id}))) {
        if (now < acquire_at_) return;
        acquire_at_ = now + around_.tuning.heartbeat;
        acquire_ = vote.entry;
        return followers_.tell(Acquire{vote.entry, around_.holder.applied()});
      }
    }
    propose(vote.entry, now);
  }
}

void Leader::propose_new(Instant now) {
  if (std::optional<Command> step = departure_.advance(now, chores_.swept())) own_.push_back(std::move(*step));
  if (!around_.core().stopped) {
    std::ranges::move(chores_.take_due(now, !departure_.under_way(), acquire_), std::back_inserter(own_));
    if (acquire_) followers_.tell(Acquire{*acquire_, around_.holder.applied()});
  }
  for (; !own_.empty() && has_room(); own_.pop_front()) propose(Entry::of(own_.front()), now);
  if (!has_room() || !std::exchange(lobby_changed_, false)) return;
  const size_t room = around_.holder.applied() + open_slots / 2 - next_ + 1;
  for (Entry& entry : lobby_.take_ready(next_, room)) propose(std::move(entry), now);
}

bool Leader::can_be_fast(Instant now) const {
  const size_t voters = (followers_.keeping_up(now) - followers_.forgetful()).size();
  return around_.fast_quorum && voters >= *around_.fast_quorum && voters > around_.quorums.q1_size();
}

void Leader::consider_fast_round(Instant now) {
  if (!around_.tuning.fast_rounds || now < around_.calm_at || !serving()) return;
  if (!proposals_.empty() || !own_.empty() || !lobby_.empty() || !can_be_fast(now)) return;
  if (departure_.under_way() || departure_.is_due(now) || chores_.any_due(now)) return;
  fast_from_ = next_;
  fast_since_ = now;
  around_.holder.open_fast_round(fast_from_);
}

bool Leader::fast_round_is_stuck(Instant now) const {
  const Instant too_old = now - around_.tuning.election_timeout / 4;
  if (fast_entry_waits_ || lobby_.oldest() < too_old) return true;
  const NodeSet voters = around_.linked | NodeSet{around_.self};
  return std::ranges::any_of(polls_, [&](const auto& each) {
    NodeSet voted;
    size_t most = 0;
    for (const auto& [id, nodes] : each.second.votes) {
      voted = voted | nodes;
      most = std::max(most, nodes.size());
    }
    return each.second.since < too_old || most + (voters - voted).size() < *around_.fast_quorum;
  });
}

Leader::Verdict Leader::end_fast_round(Instant now) {
  const bool stuck = fast_round_is_stuck(now);
  const size_t voters = (followers_.heard_since(now - around_.tuning.election_timeout) - followers_.forgetful()).size();
  const bool too_few = voters <= around_.quorums.q1_size() || voters < *around_.fast_quorum;
  if (!stuck && !too_few && !chores_.any_due(now) && !departure_.is_due(now)) return Verdict::go_on;
  ++around_.tallies.fallbacks;
  const bool brief = now < fast_since_ + lasting_round * around_.tuning.election_timeout;
  if (!brief) around_.brief_rounds = 0;
  around_.note_contention(now);
  if (brief && stuck) around_.brief_rounds = std::min(around_.brief_rounds + 1, most_doublings);
  return Verdict::new_ballot;
}

Leader::Verdict Leader::tick(Instant now) {
  apply_chosen(now);
  // Whatever is told from here on comes behind all that is applied.
  followers_.feed(proposals_, fast_from_, now);
  const Duration timeout = around_.tuning.election_timeout;
  const NodeSet answering = followers_.heard_since(now - timeout);
  if (!around_.quorums.is_q2(answering)) return Verdict::resign;

  if (!recovered_.empty()) propose_recovered(now);
  if (around_.core().reign == ballot_ && !is_fast()) {
    propose_new(now);
    consider_fast_round(now);
  }
  followers_.feed(proposals_, fast_from_, now);

  if (is_fast() && end_fast_round(now) == Verdict::new_ballot) return Verdict::new_ballot;
  // A new ballot that could not be won would only end one that works.
  if (!around_.quorums.is_q1(answering - followers_.forgetful())) return Verdict::go_on;
  const bool stalled = (!recovered_.empty() || !proposals_.empty()) && now >= advanced_at_ + around_.patience();
  if (stalled) ++around_.overruns;
  const bool for_the_forgetful = serving() && !departure_.under_way() && followers_.any_needs_new_ballot();
  return stalled || for_the_forgetful ? Verdict::new_ballot : Verdict::go_on;
}

}  // namespace sherd::partition
