// The end that plays every voter but the leader, each a dataplane of its own, on one thread and one port. It is told
// the cluster's shape by the leader's end, and serves one run.
#pragma once

#include <deque>

#include "cli/line_rate/bare_node.hpp"
#include "cli/line_rate/end.hpp"

namespace sherd::line_rate {

class VotersEnd final : public End {
 public:
  /// Signals are let go as soon as they are sent, so one voter's allowance does for all of them.
  static constexpr size_t packets_needed = 1024;

  /// It waits for a leader for as long as it takes, and gives up on one that is then silent for `patience`.
  VotersEnd(DatagramPort& port, const Address& leader, AeadSource& ciphers, Duration patience)
      : ciphers_(ciphers), patience_(patience), switch_(port, leader) {}

  bool poll(Instant now) override;
  Instant deadline() const override;

 private:
  bool poll_voters(Instant now);
  void take_question(Note note);
  /// Nothing if it cannot be answered yet.
  std::optional<Note::Body> answer_to(const Note::Body& question);
  Reply greet(const Hello& hello);
  std::optional<Evidence> gather_evidence();

  AeadSource& ciphers_;
  Duration patience_;
  uint64_t cycles_per_lap_ = Stopwatch::cycles_per_lap();
  Stopwatch watch_;
  PortSwitch switch_;
  Shape shape_;
  std::deque<BareNode> voters_;

  /// The latest. Its answer is kept, to be given again if the question is.
  std::optional<Note> question_;
  std::optional<Note> answer_;
  Instant polled_at_;
  Instant heard_at_;
};

}  // namespace sherd::line_rate
