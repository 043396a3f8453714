#include <fmt/core.h>

#include <algorithm>

#include "client/dealer/job.hpp"
#include "client/dealer/rights.hpp"

namespace sherd::dealer {
namespace {

using namespace byzantine;

Digest expanded(ByteView secret, std::string_view purpose, uint64_t index) {
  Digest bytes;
  verifiable::expand(secret, purpose, index, bytes);
  return bytes;
}

/// Candidates from the incomplete last lap around the range are rejected, so that every value is equally likely.
int64_t uniform_in(const Range& range, Digest candidates) {
  const auto low = static_cast<uint64_t>(range.low);
  const Wide values = Wide{static_cast<uint64_t>(range.high) - low} + 1;
  const Wide whole_laps = (Wide{1} << 64) / values * values;
  for (;; candidates = expanded(candidates, "RANDOM again", 0)) {
    for (size_t offset = 0; offset < candidates.size(); offset += sizeof(uint64_t)) {
      const auto candidate = load<uint64_t>(candidates.data() + offset);
      if (candidate < whole_laps) return static_cast<int64_t>(low + static_cast<uint64_t>(candidate % values));
    }
  }
}

void report_draw(const Command& command, const Digest& drawn, resp::ReplyWriter& reply) {
  command.petition ? reply.integer(uniform_in(*command.petition->range, drawn)) : reply.bulk(to_hex(drawn));
}

void report_policy(Verb verb, const Bytes& encoded, resp::ReplyWriter& reply) {
  if (verb == Verb::amend_policy) return reply.ok();
  const std::optional<Policy> policy = decode<Policy>(encoded);
  if (!policy) return reply.error("ERR the access rules are in the format of a later version of Sherd");
  if (verb == Verb::tell_memory_limit) return reply.count(std::min<uint64_t>(policy->memory_limit, INT64_MAX));
  reply.array(policy->rules.size());
  for (const Rule& rule : policy->rules) {
    reply.array(3);
    reply.bulk(rule.tenant);
    reply.bulk(rule.keyspace);
    reply.bulk(format_rights(rule.rights));
  }
}

class ErrandJob final : public Job {
 public:
  using Job::Job;

  void start() override {
    errand_ = std::make_shared<Errand>(Errand{
        operation(), runs_[0].length, [this](const Verdict* verdict, uint64_t index) { settle(verdict, index); }});
    workshop_.errands.push_back(errand_);
  }

 private:
  bool is_draw() const { return runs_[0].nature != Nature::decree; }

  Operation operation() const {
    if (!is_draw()) return runs_[0][0].command.petition->decree;
    return runs_[0].nature == Nature::agreed_draw ? Operation(AgreedDraw{}) : ThresholdDraw{};
  }

  void settle(const Verdict* verdict, uint64_t first_index) {
    if (verdict == nullptr) return give_up();
    if (verdict->results[0] != Result::done) return refuse(refusal(verdict->results[0]));
    const Run& run = runs_[0];
    Buffer reply;
    for (size_t index = 0; index < run.length; ++index) {
      const Command& command = run[0].command;
      reply.clear();
      resp::ReplyWriter writer(reply, run[0].version);
      if (command.verb == Verb::say) {
        writer.raw(command.words[0]);
      } else if (is_draw()) {
        report_draw(command, expanded(verdict->value.view(), "RANDOM", first_index + index), writer);
      } else {
        report_policy(command.verb, verdict->value, writer);
      }
      run.agenda->answer(text_of(reply.view()));
    }
    succeed();
  }

  std::string refusal(Result result) const {
    if (is_draw()) return denial(may_draw, workshop_.settings.tenant);
    if (result == Result::denied) return "NOPERM only an administrator may use ACCESS";
    return fmt::format("ERR that would be over the limit of {} access rules", limits::access_rules);
  }
};

}  // namespace

std::unique_ptr<Job> make_errand_job(Workshop& workshop, std::vector<Run> runs) {
  return std::make_unique<ErrandJob>(workshop, std::move(runs));
}

}  // namespace sherd::dealer
