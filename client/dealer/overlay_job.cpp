#include <fmt/core.h>

#include <algorithm>

#include "client/dealer/errors.hpp"
#include "client/dealer/execution.hpp"
#include "client/dealer/job.hpp"
#include "client/dealer/no_room.hpp"
#include "client/dealer/rights.hpp"

namespace sherd::dealer {
namespace {

using namespace partition;

class OverlayJob final : public Job {
 public:
  using Job::Job;

  void start() override {
    Inquiry inquiry{.done = [this](const Readout& readout) { take(readout); }};
    for (const Run& run : runs_) name_keys(run, inquiry.sums);
    inquiry.lookups = overlay_.lookups();
    if (inquiry.lookups.empty() && inquiry.sums.empty()) return take({});
    inquiry_ = workshop_.reads.submit(std::move(inquiry));
  }

 private:
  /// Where they would refuse to sum so many, the integers are read one by one, in the same read.
  std::optional<Sum> sum_by_nodes(const Run& run, const Command& command) const {
    if (run.nature != Nature::read || run.looks_inside || run.keys > most_integers(workshop_.settings))
      return std::nullopt;
    return sum_for(command);
  }

  void name_keys(const Run& run, std::vector<Sum>& sums) {
    auto watch = run.agenda->watches.begin();
    for (const Tag& tag : run.watched) overlay_.name(tag, (watch++)->first, Need::presence, false);
    for (size_t index = 0; index < run.length; ++index) {
      for (const Command& command : run[index].commands()) {
        if (std::optional<Sum> sum = sum_by_nodes(run, command)) {
          sums.push_back(std::move(*sum));
          continue;
        }
        const bool veils = workshop_.settings.veil && command.is_for_strings();
        for (size_t key = 0; key < command.tags.size(); ++key) {
          overlay_.name(command.tags[key], command.key(key), need_of(command.verb), veils);
        }
      }
    }
  }

  void take(const Readout& readout) {
    if (readout.denied) return deny_reading();
    if (readout.too_large) return divide_or_refuse(over_limit("reads", limits::dealing_bytes));
    if (std::ranges::any_of(readout.totals, [](const auto& total) { return !total; })) {
      runs_[0].looks_inside = true;
      return retry();
    }
    overlay_.fill(readout.findings);
    totals_ = readout.totals;
    resp::ReplyWriter writer(replies_, resp::Version::resp2, limits::reply_bytes);
    for (const Run& run : runs_) execute_run(run, writer);
    if (writer.overflowed()) return divide_or_refuse(over_limit("replies with", limits::reply_bytes));

    // The read was of one moment, so with nothing to write there is nothing to check. But a write that changes nothing
    // must still come after one that was called uncertain.
    Draft draft = overlay_.draft(is_meant_to_write() && workshop_.writes.leaves_doubt());
    if (draft.transactions == 0) return answer();
    if (draft.bytes() > limits::dealing_bytes) return divide_or_refuse(over_limit("writes", limits::dealing_bytes));
    // Only several runs together can pass this.
    if (draft.secrets.size() > most_integers(workshop_.settings))
      return divide_or_refuse("ERR too many integers are written");
    submission_ = workshop_.writes.submit(std::move(draft), [this](auto results) { settle(results); });
  }

  void deny_reading() {
    const Run& run = runs_[0];
    const std::string error = denial(byzantine::may_read, workshop_.settings.tenant);
    if (run.nature == Nature::read) return refuse(error);
    // An addition needs no right to read. It is here only because the nodes found no integer to add to.
    divide_or_refuse(run.looks_inside && run[0].nature == Nature::blind ? errors::wrong_type : error);
  }

  bool is_meant_to_write() const {
    return std::ranges::any_of(runs_, [](const Run& run) {
      for (size_t index = 0; index < run.length; ++index) {
        if (run[index].writes) return true;
      }
      return false;
    });
  }

  void execute_run(const Run& run, resp::ReplyWriter& writer) {
    bool watching = !run.watched.empty();
    for (size_t index = 0; index < run.length; ++index) {
      Order& order = run[index];
      writer.set_version(order.version);
      const bool is_exec = order.command.verb == Verb::exec;
      if (!is_exec || !watching || watches_hold(run, writer)) {
        if (is_exec) writer.array(order.queued.size());
        for (const Command& command : order.commands()) execute_command(run, command, writer);
      }
      watching &= !order.ends_watches;
      ends_.push_back(writer.size());
    }
  }

  void execute_command(const Run& run, const Command& command, resp::ReplyWriter& writer) {
    if (!sum_by_nodes(run, command)) return execute(command, overlay_, writer);
    report_sum(command, *totals_.front(), writer);
    totals_ = totals_.subspan(1);
  }

  /// Replies only if they do not.
  bool watches_hold(const Run& run, resp::ReplyWriter& writer) {
    auto tag = run.watched.begin();
    for (const auto& [key, version] : run.agenda->watches) {
      const Cell& cell = overlay_[*tag++];
      if (!version) {
        writer.error("NOQUORUM the transaction was discarded because its WATCH had failed");
        return false;
      }
      if (cell.written || cell.unchanged_since != *version) {
        writer.null_array();
        return false;
      }
    }
    return true;
  }

  void settle(std::span<const Result> results) {
    if (results.empty()) return give_up();
    if (results[0] == Result::done) return answer();
    if (const auto error = lack_of_room(results[0])) return divide_or_refuse(*error);
    if (results[0] == Result::denied) return divide_or_refuse(denial(byzantine::may_write, workshop_.settings.tenant));
    retry_after_conflict();
  }

  void answer() {
    size_t order = 0;
    for (const Run& run : runs_) {
      for (size_t index = 0; index < run.length; ++index, ++order) {
        if (!run.agenda) continue;
        if (run[0].command.verb == Verb::watch) watch(*run.agenda, run[0].command);
        const size_t start = order == 0 ? 0 : ends_[order - 1];
        run.agenda->answer(text_of(replies_.view()).substr(start, ends_[order] - start));
      }
    }
    succeed();
  }

  void watch(Agenda& agenda, const Command& command) {
    for (size_t index = 0; index < command.tags.size(); ++index) {
      agenda.watches.try_emplace(std::string(command.key(index)), overlay_[command.tags[index]].unchanged_since);
    }
  }

  static std::string over_limit(std::string_view what, size_t bytes) {
    return fmt::format("ERR what the command {} is over the limit of {} bytes", what, bytes);
  }

  Overlay overlay_;
  /// Those that are still to be reported.
  std::span<const std::optional<Element>> totals_;
  Buffer replies_;
  /// Where each order's reply ends.
  std::vector<size_t> ends_;
};

}  // namespace

std::unique_ptr<Job> make_overlay_job(Workshop& workshop, std::vector<Run> runs) {
  return std::make_unique<OverlayJob>(workshop, std::move(runs));
}

}  // namespace sherd::dealer
