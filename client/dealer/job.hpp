// One try at carrying out some runs. It answers the orders that it can, and hands each run back for what is left.
#pragma once

#include "client/dealer/run.hpp"
#include "client/dealer/write_queue.hpp"

namespace sherd::dealer {

class Job;

/// What jobs work with, and where they report.
struct Workshop {
  const Settings& settings;
  Randomness& randomness;
  Inquiries& reads;
  WriteQueue& writes;
  Errands& errands;
  Instant now{};

  /// Runs that are to be tried again, which go before all others, and those that have got on.
  std::vector<Run> retried;
  std::vector<Run> advanced;
  std::vector<Job*> finished;
};

class Job {
 public:
  Job(Workshop& workshop, std::vector<Run> runs) : workshop_(workshop), runs_(std::move(runs)), began_(workshop.now) {}
  virtual ~Job() = default;

  virtual void start() = 0;
  /// Lets go of the runs that are overdue. Returns when the next will be.
  Instant expire();

 protected:
  /// Each of these ends the job.
  void retry();
  void retry_after_conflict();
  /// Every order gets that error.
  void refuse(std::string_view error);
  /// An order is refused only for what it does by itself, so if there are several they are tried apart.
  void divide_or_refuse(std::string_view error);
  /// What was dealt may or may not take effect.
  void give_up();
  /// Every order has been answered.
  void succeed();

  Workshop& workshop_;
  /// One that was overdue has no agenda any more.
  std::vector<Run> runs_;
  std::shared_ptr<Inquiry> inquiry_;
  std::shared_ptr<Submission> submission_;
  std::shared_ptr<Errand> errand_;

 private:
  void give_up_on(Run& run, std::string_view reason);
  void finish(std::vector<Run>& destination);

  Instant began_;
};

/// Deals writes without reading anything.
std::unique_ptr<Job> make_blind_job(Workshop& workshop, std::vector<Run> runs);
/// Reads, executes the runs one after another, and commits what they wrote as one transaction.
std::unique_ptr<Job> make_overlay_job(Workshop& workshop, std::vector<Run> runs);
std::unique_ptr<Job> make_evaluation_job(Workshop& workshop, std::vector<Run> runs);
/// Has draws made, or one decree.
std::unique_ptr<Job> make_errand_job(Workshop& workshop, std::vector<Run> runs);

}  // namespace sherd::dealer
