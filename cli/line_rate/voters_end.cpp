#include "cli/line_rate/voters_end.hpp"

#include <fmt/core.h>

#include "cli/console.hpp"
#include "cli/line_rate/audit.hpp"
#include "node/config/quantities.hpp"

namespace sherd::line_rate {
namespace {

/// Enough to empty a port's ring, so that a leader on the same thread does not overrun it.
constexpr int most_rounds = 64;
constexpr Duration nap_while_waiting = 4ms;
constexpr size_t ip_and_udp_header_bytes = 28;

}  // namespace

bool VotersEnd::poll(Instant now) {
  if (finished_) return false;
  polled_at_ = now;
  const uint64_t bursts = switch_.bursts();
  const bool worked = poll_voters(now);
  if (switch_.bursts() != bursts) heard_at_ = now;
  while (std::optional<Note> note = switch_.next_note()) take_question(std::move(*note));
  if (question_ && !answer_) {
    if (std::optional<Note::Body> body = answer_to(question_->body)) {
      answer_ = {question_->run, question_->number, std::move(*body)};
      switch_.send(*answer_);
    }
  }
  if (!finished_ && (interrupted_ || (question_ && now - heard_at_ > patience_))) {
    finished_ = true;
    failure_ = interrupted_ ? "the voters' end was interrupted"
                            : fmt::format("the leader's end at {} has been silent for {}; check it and the link",
                                          switch_.far_end().text(), format_duration(patience_));
  }
  return worked;
}

bool VotersEnd::poll_voters(Instant now) {
  if (voters_.empty()) switch_.pull();
  for (int round = 0; round < most_rounds; ++round) {
    bool worked = false;
    for (BareNode& voter : voters_) worked |= voter.poll(now);
    if (!worked) return round != 0;
  }
  return true;
}

Instant VotersEnd::deadline() const {
  if (finished_) return never;
  Instant earliest = polled_at_ + nap_while_waiting;
  for (const BareNode& voter : voters_) earliest = std::min(earliest, voter.deadline());
  return earliest;
}

void VotersEnd::take_question(Note note) {
  if (question_ ? note.run != question_->run : !std::holds_alternative<Hello>(note.body)) return;
  if (!question_ || (note.number > question_->number && !std::holds_alternative<Hello>(note.body))) {
    question_ = std::move(note);
    answer_.reset();
  } else if (answer_ && note.number == answer_->number) {
    switch_.send(*answer_);
  }
}

std::optional<Note::Body> VotersEnd::answer_to(const Note::Body& question) {
  if (const auto* hello = std::get_if<Hello>(&question)) return greet(*hello);
  if (const auto* farewell = std::get_if<Farewell>(&question)) {
    finished_ = true;
    failure_ = cli::printable(farewell->failure, most_note_text_bytes);
    return Reply{};
  }
  if (voters_.empty()) return std::nullopt;
  if (const auto* drain = std::get_if<Drain>(&question)) {
    const auto holds_all = [&](const BareNode& voter) { return voter.log().holding().entries >= drain->through.value; };
    if (std::ranges::all_of(voters_, holds_all)) return Tally::take(watch_, cycles_per_lap_, switch_.counts());
  } else if (std::holds_alternative<Audit>(question)) {
    if (std::optional<Evidence> evidence = gather_evidence()) return std::move(*evidence);
  }
  return std::nullopt;
}

Reply VotersEnd::greet(const Hello& hello) {
  if (hello.version != SHERD_VERSION) {
    return {fmt::format("the leader's end is version {} and the voters' is {}; run the same at both",
                        cli::printable(hello.version, limits::name_bytes), SHERD_VERSION)};
  }
  if (hello.largest_datagram != switch_.largest_datagram()) {
    return {fmt::format("the leader's end has an MTU of {} and the voters' has {}; give both the same --mtu",
                        hello.largest_datagram + ip_and_udp_header_bytes,
                        switch_.largest_datagram() + ip_and_udp_header_bytes)};
  }
  if (!hello.shape.sound())
    return {"the leader's end asked for a cluster that cannot be; run the same version at both"};
  shape_ = hello.shape;
  for (NodeId voter = leader_id + 1; voter.value <= shape_.nodes; ++voter) {
    voters_.emplace_back(hello, voter, BareNode::Wiring{switch_, ciphers_, watch_, {}});
  }
  return {};
}

std::optional<Evidence> VotersEnd::gather_evidence() {
  Evidence evidence;
  std::vector<Witness> witnesses;
  const Cluster cluster = shape_.cluster();
  NodeId id = leader_id;
  for (BareNode& voter : voters_) {
    const std::optional<LinkCounters> counters = voter.final_counters();
    if (!counters) return std::nullopt;
    evidence.rejects.add(*counters);
    evidence.holdings.push_back(voter.log().holding());
    witnesses.push_back({cluster.member(++id).x, &voter.log()});
  }
  evidence.samples = recombine(witnesses, shape_.threshold);
  return evidence;
}

}  // namespace sherd::line_rate
