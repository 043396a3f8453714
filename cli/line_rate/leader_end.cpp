#include "cli/line_rate/leader_end.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "cli/line_rate/audit.hpp"
#include "node/config/quantities.hpp"

namespace sherd::line_rate {
namespace {

constexpr Duration ask_again_after = 20ms;
constexpr Duration longest_farewell = 2s;
/// Little enough that the shares are still in the core's cache when they are sealed, as they are when dealt inline.
constexpr size_t dealt_bytes_per_turn = 64 * KiB;

}  // namespace

LeaderEnd::LeaderEnd(const Workload& workload, DatagramPort& port, const Address& voters, AeadSource& ciphers,
                     Duration patience, size_t workers)
    : workload_(workload),
      patience_(patience),
      run_(randomness_.draw<uint64_t>()),
      hello_{SHERD_VERSION, workload.shape, static_cast<uint32_t>(port.largest_datagram()), workload.stages,
             randomness_.draw<KeySeed>()},
      switch_(port, voters),
      worker_rings_(std::max<size_t>(workers, workload.stages ? 1 : 0)),
      node_(hello_, leader_id, {switch_, ciphers, watch_, worker_rings_}),
      source_(workload_, node_.sidecar(), randomness_) {
  for (size_t index = 0; index < workers; ++index) workers_.emplace_back(worker_rings_[index]);
  if (workers < worker_rings_.size()) own_worker_.emplace(worker_rings_.front());
}

bool LeaderEnd::poll(Instant now) {
  if (finished_) return false;
  bool worked = node_.poll(now);
  worked |= deal_on_this_thread(now);
  worked |= offer_batches(now);
  const Phase before = phase_;
  while (std::optional<Note> note = switch_.next_note()) {
    if (note->run == run_ && note->number == question_.number) take_answer(std::move(note->body), now);
  }
  if (!finished_) advance(now);
  return worked || phase_ != before;
}

bool LeaderEnd::deal_on_this_thread(Instant now) {
  if (!own_worker_) return false;
  size_t bytes = 0;
  watch_.start();
  while (bytes < dealt_bytes_per_turn && own_worker_->poll(now)) bytes += workload_.entry_bytes();
  watch_.finish(Step::deal, bytes != 0);
  return bytes != 0;
}

bool LeaderEnd::offer_batches(Instant now) {
  watch_.start();
  bool worked = source_.take_events();
  if (worked && phase_ != Phase::parting) moved_at_ = now;
  if (phase_ == Phase::loading) {
    Slot slowest = source_.last_slot();
    for (NodeId voter = leader_id + 1; voter.value <= workload_.shape.nodes; ++voter) {
      slowest = std::min(slowest, switch_.furthest_sent_to(voter));
    }
    worked |= source_.propose(load_total_, slowest);
  }
  watch_.finish(Step::harness, worked);
  return worked;
}

void LeaderEnd::advance(Instant now) {
  if (phase_ == Phase::fresh) {
    ask(Phase::greeting, hello_, now);
  } else if (phase_ == Phase::parting) {
    finished_ = now - moved_at_ > std::min(patience_, longest_farewell);
  } else if (interrupted_) {
    part("the leader's end was interrupted", now);
  } else if (now - moved_at_ > patience_) {
    part(describe_stall(), now);
  } else if (phase_ == Phase::electing && source_.serving()) {
    start_loading(workload_.ramp, workload_.ramp == 0s ? std::optional<uint64_t>(0) : std::nullopt, now);
  } else if (phase_ == Phase::loading) {
    // However short the time, something is counted.
    const bool begun = !counted_ || source_.proposed() > counted_->ramp_batches;
    if (source_.proposed() == load_total_ || (begun && now >= load_until_)) enter(Phase::emptying, now);
  } else if (phase_ == Phase::emptying && source_.committed() >= source_.proposed()) {
    ask(Phase::draining, Drain{source_.last_slot()}, now);
  } else if (phase_ == Phase::settling) {
    if (const std::optional<LinkCounters> counters = node_.final_counters()) {
      own_counters_ = *counters;
      ask(Phase::auditing, Audit{}, now);
    }
  }
  if (now < ask_at_) return;
  ask_at_ = now + ask_again_after;
  switch_.send(question_);
}

void LeaderEnd::take_answer(Note::Body answer, Instant now) {
  const auto* reply = std::get_if<Reply>(&answer);
  if (reply != nullptr && phase_ == Phase::parting) {
    finished_ = true;
  } else if (reply != nullptr && phase_ == Phase::greeting) {
    if (!reply->refusal.empty()) return part(cli::printable(reply->refusal, most_note_text_bytes), now);
    node_.campaign();
    enter(Phase::electing, now);
  } else if (const auto* tally = std::get_if<Tally>(&answer); tally != nullptr && phase_ == Phase::draining) {
    take_tally(*tally, now);
  } else if (auto* evidence = std::get_if<Evidence>(&answer); evidence != nullptr && phase_ == Phase::auditing) {
    evidence->rejects.add(own_counters_);
    measurement_ = counted_;
    measurement_->checks = judge(workload_, source_, *evidence);
    const std::string failures = failures_among(measurement_->checks);
    part(failures.empty() ? "" : "the run failed its checks, so its figures do not count: " + failures, now);
  }
}

void LeaderEnd::take_tally(const Tally& voters, Instant now) {
  Tally own = Tally::take(watch_, cycles_per_lap_, switch_.counts());
  for (const TimedWorker& worker : workers_) own.worker_cycles += worker.cycles();
  if (!counted_) {
    counted_ = {.ramp_batches = source_.committed(), .leader = std::move(own), .voters = voters};
    return start_loading(workload_.duration, workload_.batches, now);
  }
  counted_->batches = source_.committed() - counted_->ramp_batches;
  counted_->leader = own.since(counted_->leader);
  counted_->voters = voters.since(counted_->voters);
  enter(Phase::settling, now);
}

void LeaderEnd::start_loading(Duration duration, std::optional<uint64_t> batches, Instant now) {
  load_until_ = batches ? never : now + duration;
  load_total_ = batches ? source_.proposed() + *batches : UINT64_MAX;
  enter(Phase::loading, now);
}

void LeaderEnd::enter(Phase phase, Instant now) {
  phase_ = phase;
  moved_at_ = now;
  ask_at_ = never;
}

void LeaderEnd::ask(Phase phase, Note::Body question, Instant now) {
  enter(phase, now);
  question_ = {run_, question_.number + 1, std::move(question)};
  ask_at_ = now;
}

void LeaderEnd::part(std::string failure, Instant now) {
  failure_ = std::move(failure);
  ask(Phase::parting, Farewell{failure_.substr(0, most_note_text_bytes)}, now);
}

std::string LeaderEnd::describe_stall() const {
  const std::string patience = format_duration(patience_);
  if (phase_ == Phase::greeting) {
    return fmt::format(
        "the voters' end at {} did not answer in {}; check that it is running, that the link is up, and that both "
        "ends have the same addresses and --vlan",
        switch_.far_end().text(), patience);
  }
  if (source_.proposed() != 0 && source_.committed() == 0) {
    return fmt::format(
        "the voters answered, but no batch was committed in {}; check that the whole path carries packets of --mtu",
        patience);
  }
  return fmt::format("nothing has moved for {}, with {} of {} batches committed; check the voters' end and the link",
                     patience, source_.committed(), source_.proposed());
}

}  // namespace sherd::line_rate
