// Sends a Byzantine cluster's Reads, and reads again what too few nodes have shares of yet. A Read is kept for a while
// after it has served, so that late answers are checked, and may still settle what the earlier ones did not.
#pragma once

#include <list>

#include "client/dealer/byzantine/inquest.hpp"
#include "client/dealer/byzantine/sequencer.hpp"

namespace sherd::dealer {

class Readings {
 public:
  Readings(CouncilLines& lines, Sequencer& sequencer, Inquiries& inquiries, const byzantine::Council& council)
      : sequencer_(sequencer),
        inquiries_(inquiries),
        opener_(council),
        decoder_(council.faults()),
        tools_{council, lines, opener_, decoder_} {}

  void take(NodeId from, byzantine::Outcome& outcome, size_t bytes);
  /// Answers the inquiries that all which was taken settles.
  bool deliver(Instant now);
  bool ask(Instant now);
  Instant deadline() const;
  /// Whether something is being read again for want of shares.
  bool lacks_shares() const;

 private:
  struct Question {
    Questionnaire questionnaire;
    /// Before the next try. Zero on the first.
    Duration pause{};
  };
  struct Hearing {
    Question question;
    partition::Session session;
    uint64_t sequence = 0;
    Inquest inquest;
    /// The sequencer is done with it.
    bool decided = false;
    /// No verdict, and so no answer, will come.
    bool lost = false;
    /// Its inquiries are answered, or are another's concern.
    bool closed = false;
    Instant open_at = never;
    Instant ask_again_at = never;
  };

  bool expects_more(const Hearing& hearing) const;
  bool examine(Hearing& hearing, Instant now);
  bool close_if_due(Hearing& hearing, Instant now);
  void close(Hearing& hearing);
  void forget();
  void send(Question question, Instant now);

  Sequencer& sequencer_;
  Inquiries& inquiries_;
  Opener opener_;
  verifiable::Decoder decoder_;
  Inquest::Tools tools_;
  /// Oldest first.
  std::list<Hearing> hearings_;
  size_t in_flight_ = 0;
  /// They take turns with new inquiries.
  std::deque<Question> again_;
  bool last_was_again_ = false;
};

}  // namespace sherd::dealer
