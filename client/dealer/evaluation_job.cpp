#include "client/dealer/errors.hpp"
#include "client/dealer/job.hpp"
#include "client/dealer/overlay.hpp"

namespace sherd::dealer {
namespace {

using namespace partition;

class EvaluationJob final : public Job {
 public:
  using Job::Job;

  void start() override {
    if (runs_[0].looks_inside) return look_inside();
    const Evaluation& evaluation = *command().evaluation;
    Draft draft{.secrets = evaluation.arguments, .circuit = evaluation.circuit};
    for (size_t index = 0; index < command().tags.size(); ++index) {
      if (evaluation.assigned[index]) {
        draft.add(command().tags[index], Action::put_integer, {command().key(index), ""});
      } else {
        draft.add(command().tags[index], Action::check);
      }
    }
    draft.end_transaction();
    submission_ = workshop_.writes.submit(std::move(draft), [this](auto results) { settle(results); });
  }

 private:
  const Command& command() const { return runs_[0][0].command; }

  void settle(std::span<const Result> results) {
    if (results.empty()) return give_up();
    if (results[0] == Result::out_of_memory) return refuse(errors::out_of_memory);
    if (results[0] != Result::done) {
      runs_[0].looks_inside = results[0] == Result::wrong_type;
      return runs_[0].looks_inside ? retry() : retry_after_conflict();
    }
    runs_[0].agenda->answer("+OK\r\n");
    succeed();
  }

  /// The nodes cannot tell a veiled record that holds nothing from a string, so it is erased for them.
  void look_inside() {
    for (size_t index = 0; index < command().tags.size(); ++index) {
      overlay_.name(command().tags[index], command().key(index), Need::presence, false);
    }
    inquiry_ = workshop_.reads.submit({overlay_.lookups(), {}, [this](const Readout& readout) { clear(readout); }});
  }

  void clear(const Readout& readout) {
    // Only strings are that large.
    if (readout.too_large) return refuse(errors::wrong_type);
    overlay_.fill(readout.findings);
    Draft draft;
    for (const Tag& tag : command().tags) {
      const Cell& cell = overlay_[tag];
      if (cell.type != Cell::Type::absent && cell.type != Cell::Type::integer) return refuse(errors::wrong_type);
      if (cell.placeholder) draft.add(tag, Action::erase, cell.version);
      draft.end_transaction();
    }
    runs_[0].looks_inside = false;
    if (draft.transactions == 0) return retry_after_conflict();
    erasure_ = workshop_.writes.submit(std::move(draft), [this](auto) {
      if (!runs_.empty()) retry();
    });
  }

  Overlay overlay_;
  /// Apart from `submission_`, since it leaves the command itself certainly not applied.
  std::shared_ptr<Submission> erasure_;
};

}  // namespace

std::unique_ptr<Job> make_evaluation_job(Workshop& workshop, std::vector<Run> runs) {
  return std::make_unique<EvaluationJob>(workshop, std::move(runs));
}

}  // namespace sherd::dealer
