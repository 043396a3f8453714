#include "client/dealer/job.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace sherd::dealer {
namespace {

/// Whoever has just lost is as well placed as the winner for the next try, so the first retries do not wait.
constexpr unsigned losses_without_pause = 3;
constexpr Duration longest_pause = 100ms;

}  // namespace

Instant Job::expire() {
  Instant next = never;
  for (Run& run : runs_) {
    if (!run.agenda) continue;
    if (const Instant due = run.due(workshop_.settings.deadline); due > workshop_.now) {
      next = std::min(next, due);
    } else if ((submission_ && submission_->dealt) || (errand_ && errand_->dealt)) {
      give_up_on(run, "the nodes gave no outcome in time");
    } else {
      retry();
      return never;
    }
  }
  if (next == never) finish(workshop_.advanced);
  return next;
}

void Job::retry() { finish(workshop_.retried); }

void Job::retry_after_conflict() {
  unsigned losses = 0;
  for (Run& run : runs_) {
    losses = std::max(losses, ++run.losses);
    run.shorten();
  }
  if (losses > losses_without_pause) {
    // Up to twice what this try took, to fall out of step with the rival.
    const auto span = static_cast<uint64_t>(std::min(2 * (workshop_.now - began_), longest_pause).count());
    const Duration pause(workshop_.randomness.draw<uint64_t>() % (span + 1));
    for (Run& run : runs_) run.not_before = workshop_.now + pause;
  }
  retry();
}

void Job::refuse(std::string_view error) {
  for (const Run& run : runs_) {
    for (size_t index = 0; run.agenda && index < run.length; ++index) run.agenda->fail(error);
  }
  succeed();
}

void Job::divide_or_refuse(std::string_view error) {
  if (runs_.size() == 1 && runs_[0].length == 1) return refuse(error);
  for (Run& run : runs_) {
    run.alone = true;
    run.looks_inside = false;
    if (runs_.size() == 1) run.shorten();
  }
  retry();
}

void Job::give_up() {
  for (Run& run : runs_) {
    if (run.agenda) give_up_on(run, "the nodes have ended this dealer's session");
  }
  finish(workshop_.advanced);
}

void Job::give_up_on(Run& run, std::string_view reason) {
  for (size_t index = 0; index < run.length; ++index) {
    run.agenda->fail(run[0].writes ? fmt::format("UNCERTAIN {}; the command may have been applied", reason)
                                   : fmt::format("NOQUORUM {}", reason));
  }
  workshop_.advanced.push_back({std::move(run.agenda)});
}

void Job::succeed() {
  for (Run& run : runs_) {
    if (run.agenda) run.succeed(workshop_.now);
  }
  finish(workshop_.advanced);
}

void Job::finish(std::vector<Run>& destination) {
  for (Run& run : runs_) {
    if (run.agenda) destination.push_back(std::move(run));
  }
  runs_.clear();
  inquiry_.reset();
  submission_.reset();
  errand_.reset();
  workshop_.finished.push_back(this);
}

}  // namespace sherd::dealer
