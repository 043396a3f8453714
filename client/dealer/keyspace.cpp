#include "client/dealer/keyspace.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::dealer {
namespace {

bool needs_nodes(const Order& order, const Agenda& agenda) {
  return order.nature != Nature::local || (order.command.verb == Verb::exec && !agenda.watches.empty());
}

void answer_locally(Agenda& agenda) {
  const Order& order = agenda[0];
  if (order.command.verb == Verb::say) return agenda.answer(order.command.words[0]);
  std::string replies = fmt::format("*{}\r\n", order.queued.size());
  for (const Command& command : order.queued) replies += command.words[0];
  agenda.answer(replies);
}

}  // namespace

Keyspace::Keyspace(Backend& backend, Workshop workshop, HandOver hand_over)
    : backend_(backend),
      workshop_(std::move(workshop)),
      hand_over_(std::move(hand_over)),
      key_(workshop_.reads, workshop_.writes, workshop_.randomness, workshop_.settings.tenant,
           [this](std::string_view error) {
             key_error_ = error;
             unblocks_ = true;
           }) {}

void Keyspace::attend(const std::shared_ptr<Agenda>& agenda) {
  if (agenda->size() != 0 && !std::exchange(agenda->engaged, true)) workshop_.advanced.push_back({agenda});
}

bool Keyspace::has_news() const {
  return unblocks_ || !workshop_.retried.empty() || !workshop_.advanced.empty() || !workshop_.finished.empty();
}

Instant Keyspace::deadline() const { return has_news() ? workshop_.now : std::min(expire_at_, unblock_at_); }

bool Keyspace::poll() {
  if (deadline() > workshop_.now) return false;
  reap();
  if (workshop_.now >= expire_at_) expire();
  schedule();
  return true;
}

void Keyspace::reap() {
  for (const Job* job : workshop_.finished) {
    const auto place = places_.extract(job).mapped();
    claims_.release(place->claimed);
    unblocks_ |= !place->claimed.empty();
    active_.erase(place);
  }
  workshop_.finished.clear();
}

void Keyspace::expire() {
  expire_at_ = never;
  for (const Active& active : active_) expire_at_ = std::min(expire_at_, active.job->expire());
  reap();
  unblocks_ = true;
}

void Keyspace::schedule() {
  std::vector<Run> runs = std::exchange(workshop_.retried, {});
  if (std::exchange(unblocks_, false) || workshop_.now >= unblock_at_ || !runs.empty()) {
    std::ranges::move(std::exchange(blocked_, {}), std::back_inserter(runs));
    claims_.forget_waiters();
    unblock_at_ = never;
  }
  std::ranges::move(workshop_.advanced, std::back_inserter(runs));
  workshop_.advanced.clear();
  for (Run& run : runs) {
    if (answer_without_nodes(run)) place(std::move(run));
  }
  key_error_.clear();
  for (Party& party : claims_.close()) start(Nature::change, std::move(party.runs), std::move(party.tags));
}

/// True if an order is left for them.
bool Keyspace::answer_without_nodes(Run& run) {
  Agenda& agenda = *run.agenda;
  while (agenda.size() != 0 && !agenda.abandoned) {
    if (agenda.clogged()) {
      agenda.paused = true;
      break;
    }
    if (std::exchange(agenda.paused, false)) agenda.served_at = workshop_.now;
    if (!needs_nodes(agenda[0], agenda)) {
      answer_locally(agenda);
    } else if (agenda[0].nature == Nature::replica) {
      hand_over_(std::move(run.agenda));
      return false;
    } else if (!key_error_.empty() && !is_errand(agenda[0].nature)) {
      agenda.fail(key_error_);
    } else if (const Instant due = run.due(workshop_.settings.deadline); due <= workshop_.now) {
      agenda.fail("NOQUORUM " + why_overdue(run));
      run.looks_inside = false;
    } else {
      expire_at_ = std::min(expire_at_, due);
      return true;
    }
  }
  agenda.engaged = false;
  return false;
}

std::string Keyspace::why_overdue(const Run& run) const {
  if (std::string obstacle = backend_.obstacle(); !obstacle.empty()) return obstacle;
  if (run.losses > 1) return fmt::format("too many conflicts: others changed its keys {} times in a row", run.losses);
  const std::string cause = backend_.why_slow();
  return cause.empty() ? "the nodes did not answer in time" : cause;
}

void Keyspace::place(Run run) {
  // The session is registered while the key is fetched, so that the first write does not wait for it.
  backend_.begin();
  if (key_.tagger() == nullptr && !is_errand(run[0].nature)) {
    key_.fetch();
    return block(std::move(run));
  }
  run.plan(key_.tagger());
  if (is_errand(run.nature)) return start_alone(std::move(run));
  const bool pauses = run.not_before > workshop_.now;
  const bool claims_keys = run.nature == Nature::change;
  if (run.nature == Nature::read || (!claims_keys && !pauses && claims_.empty())) return start_alone(std::move(run));

  // Even a blind write takes its turn, or a stream of them would starve a job that reads the same key.
  const std::vector<partition::Tag> tags = run.tags();
  const Claims::Standing standing = pauses ? Claims::Standing::taken : claims_.standing(tags);
  if (standing == Claims::Standing::free && !claims_keys) return start_alone(std::move(run));
  if (standing != Claims::Standing::taken && run.nature != Nature::evaluation && claims_.gather(run, tags)) return;
  claims_.await(tags);
  block(std::move(run));
}

void Keyspace::block(Run run) {
  if (run.not_before > workshop_.now) unblock_at_ = std::min(unblock_at_, run.not_before);
  blocked_.push_back(std::move(run));
}

void Keyspace::start_alone(Run run) {
  const Nature nature = run.nature;
  std::vector<Run> runs;
  runs.push_back(std::move(run));
  start(nature, std::move(runs), {});
}

void Keyspace::start(Nature nature, std::vector<Run> runs, std::vector<partition::Tag> claimed) {
  const auto make = nature == Nature::blind        ? make_blind_job
                    : nature == Nature::evaluation ? make_evaluation_job
                    : is_errand(nature)            ? make_errand_job
                                                   : make_overlay_job;
  const auto place = active_.insert(active_.end(), {make(workshop_, std::move(runs)), std::move(claimed)});
  places_.emplace(place->job.get(), place);
  place->job->start();
}

}  // namespace sherd::dealer
