#include <algorithm>

#include "client/dealer/job.hpp"
#include "client/dealer/no_room.hpp"
#include "client/dealer/rights.hpp"

namespace sherd::dealer {
namespace {

using namespace partition;

constexpr std::string_view ok = "+OK\r\n";

void add_steps(Draft& draft, const Command& command) {
  for (size_t index = 0; index < command.tags.size(); ++index) {
    if (command.verb == Verb::set) {
      draft.add(command.tags[index], Action::put_string, {command.key(index), command.value(index)});
    } else {
      const Action action = command.verb == Verb::integer_add ? Action::add : Action::put_integer;
      draft.add(command.tags[index], action, {command.key(index), ""});
      draft.secrets.push_back(Element::of(command.number));
    }
  }
}

std::string_view reply_of(const Command& command) { return command.verb == Verb::say ? command.words[0] : ok; }

void answer_first(Agenda& agenda) {
  const Order& order = agenda[0];
  if (order.command.verb != Verb::exec) return agenda.answer(reply_of(order.command));
  Buffer replies;
  resp::ReplyWriter writer(replies, order.version);
  writer.array(order.queued.size());
  for (const Command& command : order.queued) writer.raw(reply_of(command));
  agenda.answer(text_of(replies.view()));
}

bool only_adds(const Run& run) {
  const auto adds = [](const Command& command) { return command.verb == Verb::integer_add || command.keys() == 0; };
  for (size_t index = 0; index < run.length; ++index) {
    if (!std::ranges::all_of(run[index].commands(), adds)) return false;
  }
  return true;
}

class BlindJob final : public Job {
 public:
  using Job::Job;

  void start() override {
    const Run& run = runs_[0];
    // An addition may have to be done over, and then nothing after it may have taken effect.
    for (size_t index = 0; index < run.length; ++index) {
      atomic_ |= std::ranges::count(run[index].commands(), Verb::integer_add, &Command::verb) != 0;
    }
    Draft draft;
    draft.steps.reserve(run.keys);
    draft.bodies.reserve(run.dealt_bytes);
    for (size_t index = 0; index < run.length; ++index) {
      for (const Command& command : run[index].commands()) add_steps(draft, command);
      if (!atomic_) draft.end_transaction();
    }
    draft.end_transaction();
    submission_ = workshop_.writes.submit(std::move(draft), [this](auto results) { settle(results); });
  }

 private:
  void settle(std::span<const Result> results) {
    if (results.empty()) return give_up();
    Run& run = runs_[0];
    if (atomic_ && results[0] == Result::wrong_type) {
      run.looks_inside = true;
      return retry();
    }
    // The additions may be allowed where the rest is not.
    if (atomic_ && results[0] == Result::denied && !only_adds(run))
      return divide_or_refuse(denial_of(byzantine::may_write));
    size_t next = 0;
    for (size_t index = 0; index < run.length; ++index) {
      const Result result = run[0].keys == 0 ? Result::done : results[atomic_ ? 0 : next++];
      if (result == Result::done) {
        answer_first(*run.agenda);
      } else if (result == Result::denied) {
        run.agenda->fail(denial_of(atomic_ ? byzantine::may_add : byzantine::may_write));
      } else {
        run.agenda->fail(lack_of_room(result).value_or("NOQUORUM the nodes refused the write"));
      }
    }
    succeed();
  }

  std::string denial_of(byzantine::Right right) const { return denial(right, workshop_.settings.tenant); }

  bool atomic_ = false;
};

}  // namespace

std::unique_ptr<Job> make_blind_job(Workshop& workshop, std::vector<Run> runs) {
  return std::make_unique<BlindJob>(workshop, std::move(runs));
}

}  // namespace sherd::dealer
