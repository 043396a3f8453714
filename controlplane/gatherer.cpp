#include "controlplane/gatherer.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// How long a slow voter is waited for before the others are asked.
constexpr Duration patience = 400ms;
/// When all have answered and that did not suffice, a write that is still on its way to a disk may be the reason.
constexpr Duration pause = 20ms;
/// A voter that is backed up drops fetches, so one that has not answered in this time is asked again.
constexpr Duration longest_wait = 2s;
constexpr Duration longest_job = 10s;

}  // namespace

Gatherer::Gatherer(const Cluster& cluster, LogId log, Owner& owner)
    : cluster_(cluster), quorums_(cluster), log_(log), owner_(owner) {}

void Gatherer::start(const Inquiry& inquiry, Instant now) {
  const auto earlier = std::ranges::find_if(jobs_, [](const Job& job) { return job.goal.index() == 0; });
  if (earlier != jobs_.end()) {
    const auto& under_way = std::get<Inquiry>(earlier->goal);
    if (under_way.ballot == inquiry.ballot && under_way.first == inquiry.first) return;
    jobs_.erase(earlier);
  }
  const NodeSet reachable = owner_.reachable();
  begin(inquiry, {inquiry.first, inquiry.first + (limits::page_slots - 1)},
        inquiry.urgent ? reachable : likely_sources(reachable), now);
}

void Gatherer::start(const Regenerate& regenerate, Instant now) {
  const auto earlier = std::ranges::find_if(jobs_, [&](const Job& job) {
    const auto* under_way = std::get_if<Regenerate>(&job.goal);
    return under_way != nullptr && under_way->voter == regenerate.voter;
  });
  if (earlier != jobs_.end()) {
    if (earlier->fetch.first == regenerate.entries.first) return;
    jobs_.erase(earlier);
  }
  begin(regenerate, {regenerate.entries.first, regenerate.entries.last},
        likely_sources(owner_.reachable() - NodeSet{regenerate.voter}), now);
}

void Gatherer::start(const Recall& recall, Instant now) {
  begin(recall, {recall.entries.front().slot, recall.entries.back().slot}, likely_sources(owner_.reachable()), now);
}

void Gatherer::begin(Goal goal, SlotRun slots, NodeSet first_choice, Instant now) {
  jobs_.push_back({.goal = std::move(goal),
                   .fetch = {++tickets_, log_, cluster_.epoch, slots.first, slots.last},
                   .gives_up_at = now + longest_job});
  ask(jobs_.back(), first_choice, now);
}

NodeSet Gatherer::likely_sources(NodeSet among) const {
  NodeSet sources = among & last_helped_;
  for (const NodeId voter : among) {
    if (sources.size() < cluster_.threshold) sources.add(voter);
  }
  return sources;
}

void Gatherer::ask(Job& job, NodeSet voters, Instant now) {
  if (now >= job.forget_at) {
    job.forget_at = now + longest_wait;
    job.awaited = {};
  }
  for (const NodeId voter : voters - job.awaited) owner_.fetch(voter, job.fetch);
  job.awaited = job.awaited | voters;
  job.asked_everyone = voters.contains_all(owner_.reachable());
  job.ask_again_at = now + (job.awaited.empty() ? pause : patience);
}

void Gatherer::on_page(NodeId voter, Fetched fetched, Instant now) {
  const auto job = std::ranges::find(jobs_, fetched.ticket, [](const Job& each) { return each.fetch.ticket; });
  if (job == jobs_.end()) return;
  job->awaited.remove(voter);
  std::erase_if(job->pages, [&](const Testimony& older) { return older.voter == voter; });
  job->pages.push_back({voter, cluster_.member(voter).x, std::move(fetched.page)});
  if (std::visit([&](const auto& goal) { return conclude(*job, goal); }, job->goal)) {
    jobs_.erase(job);
  } else if (job->awaited.empty()) {
    job->ask_again_at = job->asked_everyone ? now + pause : now;
  }
}

void Gatherer::on_lost(NodeId voter, Instant now) {
  for (Job& job : jobs_) {
    if (job.awaited.contains(voter)) job.ask_again_at = now;
    job.awaited.remove(voter);
  }
}

bool Gatherer::conclude(const Job& job, const Inquiry& inquiry) {
  const unsigned threshold = cluster_.threshold;
  Findings findings{inquiry};
  for (Slot slot = job.fetch.first; slot <= job.fetch.last; ++slot) {
    Judgement judgement = inquiry.ballot == Ballot{}
                              ? learn_slot(slot, job.pages, threshold)
                              : recover_slot(slot, inquiry.ballot, job.pages, threshold, quorums_);
    if (judgement.verdict == Verdict::undecided) break;
    if (!judgement.holders.empty()) last_helped_ = judgement.holders;
    std::shared_ptr<const Dealing> dealing = rebuild_dealing(judgement, threshold);
    Plaintext secret = dealing ? dealing->secret() : Plaintext{};
    findings.slots.push_back({judgement.verdict, {std::move(judgement.header), std::move(secret), std::move(dealing)}});
    if (judgement.verdict == Verdict::end) break;
  }
  if (findings.slots.empty()) {
    const Milestone* floor = floor_covering(job.fetch.first, job.pages);
    if (floor == nullptr) return false;
    findings.floor = *floor;
  }
  owner_.found(std::move(findings));
  return true;
}

bool Gatherer::conclude(const Job& job, const Regenerate& regenerate) {
  const uint8_t x = cluster_.member(regenerate.voter).x;
  Repair repair{log_, cluster_.epoch};
  size_t bytes = 0;
  for (Slot slot = job.fetch.first; slot <= job.fetch.last && bytes < limits::page_bytes; ++slot) {
    Judgement judgement = collect_chosen({slot, regenerate.entries.origin}, job.pages, cluster_.threshold);
    if (judgement.verdict != Verdict::chosen) break;
    last_helped_ = judgement.holders;
    const std::shared_ptr<const Dealing> dealing = rebuild_dealing(judgement, cluster_.threshold);
    Share share = dealing ? dealing->share_for(x) : Share{};
    bytes += share.bytes.size() + judgement.header.public_body.size();
    repair.entries.push_back({.chosen = true, .header = std::move(judgement.header), .share = std::move(share)});
  }
  if (repair.entries.empty()) {
    const Milestone* floor = floor_covering(job.fetch.first, job.pages);
    if (floor == nullptr) return false;
    repair.floor = *floor;
  }
  owner_.regenerated(regenerate.voter, std::move(repair));
  return true;
}

bool Gatherer::conclude(const Job& job, const Recall& recall) {
  Recalled recalled{recall.ticket};
  for (const EntryId& id : recall.entries) {
    const Judgement judgement = collect_chosen(id, job.pages, cluster_.threshold);
    if (judgement.verdict != Verdict::chosen) break;
    last_helped_ = judgement.holders;
    const std::shared_ptr<const Dealing> dealing = rebuild_dealing(judgement, cluster_.threshold);
    recalled.secrets.push_back(dealing ? dealing->secret() : Plaintext{});
  }
  if (recalled.secrets.empty() && floor_covering(job.fetch.first, job.pages) == nullptr) return false;
  owner_.recalled(std::move(recalled));
  return true;
}

bool Gatherer::tick(Instant now) {
  bool worked = false;
  for (auto job = jobs_.begin(); job != jobs_.end();) {
    worked |= now >= std::min(job->gives_up_at, job->ask_again_at);
    if (now >= job->gives_up_at) {
      if (const auto* inquiry = std::get_if<Inquiry>(&job->goal)) owner_.found({*inquiry});
      if (const auto* recall = std::get_if<Recall>(&job->goal)) owner_.recalled({recall->ticket});
      job = jobs_.erase(job);
      continue;
    }
    if (now >= job->ask_again_at) ask(*job, owner_.reachable(), now);
    ++job;
  }
  return worked;
}

Instant Gatherer::deadline() const {
  Instant earliest = never;
  for (const Job& job : jobs_) earliest = std::min({earliest, job.ask_again_at, job.gives_up_at});
  return earliest;
}

}  // namespace sherd
