#include "protocol/leader.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// Under load the watermark rides the next Accept. It goes alone once nothing has been committed for this long.
constexpr Duration announce_after = 5ms;
constexpr Duration ask_again_after = 10ms;
constexpr Duration repair_again_after = 250ms;
/// The control plane answers every inquiry that it gets; this covers one that a full ring dropped.
constexpr Duration inquiry_patience = 2s;
/// This near the end of the log, a quick takeover matters more than the bandwidth of asking everyone.
constexpr uint64_t urgent_slots = 256;

}  // namespace

Leader::Leader(Surroundings& around, Learner& learner, Ballot ballot, Slot committed, Instant now)
    : around_(around),
      learner_(learner),
      ballot_(ballot),
      pipeline_(around.cluster, around.quorums, ballot, around.linked, around.tuning.spare_interval),
      reported_committed_(committed),
      inquire_at_(now),
      confirmers_(around.tuning.spare_interval),
      committed_at_(now) {
  followers_.fill({.heard_at = now});
  pipeline_.start_after(learner_.applied());
}

void Leader::propose(DealtEntry entry) {
  entry.header.id = {pipeline_.next_slot(), ballot_};
  entry.header.prev = proposed_.tip;
  entry.header.secret_bytes = static_cast<uint32_t>(entry.secret.bytes.size());
  SHERD_ASSERT(well_formed(entry.header));
  append(std::move(entry));
}

void Leader::append(DealtEntry entry) {
  if (advance(proposed_, entry.header)) phase_.pass(entry.header);
  pipeline_.append(std::move(entry));
}

void Leader::end_snapshot() {
  SHERD_ASSERT(snapshot_base_);
  const Manifest manifest{around_.cluster.epoch, *std::exchange(snapshot_base_, std::nullopt)};
  propose({.header = {.kind = EntryKind::manifest, .public_body = encode(manifest)}});
}

void Leader::confirm(uint64_t ticket) { ticket_ = std::max(ticket_, ticket); }

void Leader::on_link(NodeId node, bool up) {
  pipeline_.on_link(node, up);
  heartbeat_due_ |= up;
  confirmers_.on_trouble(node);
}

void Leader::on_accepted(NodeId from, const Accepted& accepted, Instant now) {
  Follower& follower = followers_[from.value];
  follower.heard_at = now;
  highest_floor_ = std::max(highest_floor_, accepted.floor);

  const bool was_serving = serving();
  for (DealtEntry& entry : pipeline_.on_accepted(from, accepted, now)) {
    learner_.on_chosen(entry.header, std::move(entry.secret));
    committed_at_ = now;
  }
  if (serving() && !was_serving) {
    SHERD_ASSERT(learner_.whole() && learner_.reached().tip == (EntryId{*barrier_, ballot_}));
    around_.effects.events.emplace_back(Serving{ballot_});
    heartbeat_due_ = true;
  }
  if (accepted.ticket > follower.ticket && accepted.ticket <= ticket_) {
    follower.ticket = accepted.ticket;
    for (const NodeId voter : around_.cluster.voters()) count_confirmations(followers_[voter.value].ticket, now);
  }
  if (!accepted.missing.empty() && around_.cluster.member(from).votes()) repair(from, accepted, now);
}

/// Any higher ballot that has a Q1 has a promise from one of every Q2. So if a Q2 had promised nothing higher after
/// the ticket was drawn, no other leader had committed anything by then.
void Leader::count_confirmations(uint64_t ticket, Instant now) {
  if (ticket <= confirmed_ticket_) return;
  NodeSet confirmers;
  for (const NodeId voter : around_.cluster.voters()) {
    if (followers_[voter.value].ticket >= ticket) confirmers.add(voter);
  }
  if (!around_.quorums.is_q2(confirmers)) return;
  confirmed_ticket_ = ticket;
  confirmers_.on_quorum(ticket, confirmers, now);
  around_.effects.events.emplace_back(Confirmed{ballot_, ticket});
}

void Leader::repair(NodeId voter, const Accepted& accepted, Instant now) {
  Follower& follower = followers_[voter.value];
  // A gap in slots that the pipeline still holds is filled from there. A damaged record is not: it has voted for that.
  const SlotRun& missing = accepted.missing;
  const bool from_pipeline = missing.first > accepted.committed && !accepted.short_of_space;
  const Slot last = from_pipeline ? pipeline_.first_held() - 1 : pipeline_.committed();
  if (missing.first > last) return;
  if (missing.first == follower.repairing_from && now < follower.repair_again_at) return;
  follower.repairing_from = missing.first;
  follower.repair_again_at = now + repair_again_after;
  if (missing.first <= learner_.floor().slot) {
    around_.effects.requests.emplace_back(FastForward{voter, learner_.floor()});
  } else if (std::optional<IdRun> run = learner_.ids().run_from(missing.first); run && !accepted.short_of_space) {
    // A full voter's reserve is for its votes, not for catching up.
    run->last = std::min({run->last, missing.last, last});
    around_.effects.requests.emplace_back(Regenerate{voter, *run});
  }
}

void Leader::on_findings(Findings findings, Instant now) {
  if (barrier_ || findings.inquiry.ballot != ballot_) return;
  if (findings.floor.slot >= next_to_recover()) {
    highest_floor_ = std::max(highest_floor_, findings.floor.slot);
    inquire_at_ = proposing_ ? now + ask_again_after : now;
    if (proposing_) return;
    learner_.start_over(findings.floor);
    return pipeline_.start_after(learner_.applied());
  }
  Slot slot = findings.inquiry.first;
  for (Finding& finding : findings.slots) {
    if (slot == next_to_recover() && !barrier_) recover(std::move(finding));
    ++slot;
  }
  inquire_at_ = next_to_recover() == findings.inquiry.first ? now + ask_again_after : now;
}

void Leader::recover(Finding finding) {
  SHERD_ASSERT(finding.verdict != Verdict::undecided);
  if (!proposing_) {
    if (finding.verdict == Verdict::chosen) {
      learner_.on_chosen(finding.entry.header, std::move(finding.entry.secret));
      pipeline_.start_after(learner_.applied());
      return;
    }
    if (next_to_recover() <= around_.seed_end) return;
    proposing_ = true;
    proposed_ = learner_.reached();
    phase_ = learner_.phase();
  }
  if (finding.verdict == Verdict::free) {
    propose({.header = {.kind = EntryKind::no_op}});
  } else if (finding.verdict == Verdict::end) {
    propose_barrier();
  } else {
    append(std::move(finding.entry));
  }
}

void Leader::propose_barrier() {
  found_activated_ = phase_.activated();
  // Only the leader that dealt a seed knows who holds it, so a change that was left half-way is given up.
  if (phase_.stopped() && !found_activated_) propose({.header = {.kind = EntryKind::abort}});
  const std::string& name = around_.recovered_name;
  if (is_newcomer(proposed_.fences, name) && !found_activated_) {
    propose({.header = {.kind = EntryKind::fence, .public_body = Bytes::copy_of(bytes_of(name))}});
  }
  // Entries of older ballots may lie beyond, unseen. The barrier moves the tip, so they can only ever be void.
  barrier_ = pipeline_.next_slot();
  propose({.header = {.kind = EntryKind::barrier}});
}

bool Leader::can_go_on(Instant now) {
  // A voter outside our Q1 may have compacted slots that we are re-proposing, and cannot vote in them. A new ballot
  // starts from its floor.
  const bool overtaken = proposing_ && highest_floor_ > pipeline_.committed();
  if (overtaken && now >= committed_at_ + around_.tuning.election_timeout) return false;
  answering_ = {around_.self};
  for (const Member& member : around_.cluster.members) {
    if (now < followers_[member.id.value].heard_at + around_.tuning.election_timeout) answering_.add(member.id);
  }
  return around_.quorums.is_q2(answering_);
}

void Leader::tell_of_space() {
  if (!serving() || short_of_space_ == pipeline_.short_of_space()) return;
  short_of_space_ = !short_of_space_;
  around_.effects.events.emplace_back(DiskSpace{short_of_space_});
}

void Leader::tick(Instant now) {
  tell_of_space();
  if (!barrier_ && now >= inquire_at_) {
    inquire_at_ = now + ask_again_after;
    if (pipeline_.has_room() && around_.effects.events.empty()) {
      inquire_at_ = now + inquiry_patience;
      const Slot first = next_to_recover();
      around_.effects.requests.emplace_back(Inquiry{ballot_, first, first + urgent_slots > reported_committed_});
    }
  }
  confirmers_.advance(ticket_, 0, now);
  heartbeat_due_ |= confirmers_.released() > std::max(announced_ticket_, confirmed_ticket_);
  if (heartbeat_due_ || now >= next_heartbeat()) {
    heartbeat_due_ = false;
    heartbeat_at_ = now;
    announced_ = pipeline_.committed();
    announced_ticket_ = ticket_;
    send_commit(around_.linked | NodeSet{around_.self});
  } else if (asked_ticket_ < ticket_) {
    send_commit(confirmers_.quick());
  }
}

void Leader::send_commit(NodeSet recipients) {
  asked_ticket_ = ticket_;
  for (const NodeId node : recipients) {
    around_.effects.signals.push_back({node, Commit{watermark(), ticket_, serving()}});
  }
}

Instant Leader::next_heartbeat() const {
  // An Accepted may be lost, and the answer to a heartbeat repeats it.
  const bool waiting = confirming() || pipeline_.committed() + 1 < pipeline_.next_slot();
  const Instant regular = heartbeat_at_ + around_.tuning.heartbeat;
  if (waiting) return std::min(regular, heartbeat_at_ + ask_again_after);
  return announced_ < pipeline_.committed() ? std::min(regular, committed_at_ + announce_after) : regular;
}

Instant Leader::deadline() const {
  return std::min({next_heartbeat(), pipeline_.deadline(), confirmers_.deadline(), barrier_ ? never : inquire_at_});
}

}  // namespace sherd
