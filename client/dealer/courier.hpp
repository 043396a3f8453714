// A dealer's session. It deals drafts and sends each voter its own shares, again and again, until the leader gives
// the outcome or says that the session is over. Drafts take effect once, and in the order in which they were given.
#pragma once

#include <deque>
#include <map>

#include "client/dealer/draft.hpp"
#include "client/dealer/lines.hpp"
#include "sharing/dealing.hpp"

namespace sherd::dealer {

class Courier {
 public:
  Courier(Lines& lines, Randomness& randomness, CoefficientSource coefficients)
      : lines_(lines), randomness_(randomness), coefficients_(coefficients) {}

  /// From now on it keeps a session.
  void begin() { needed_ = true; }
  /// Whether a draft of that size would go out at once.
  bool can_deal(size_t bytes) const;
  size_t in_flight() const { return open_.size(); }
  void deal(Draft draft, Settle settle, Instant now);

  void take(const partition::Outcome& outcome, Instant now);
  void poll(Instant now);
  Instant deadline() const;

 private:
  struct Open {
    partition::Docket docket;
    Plaintext bodies;
    std::vector<Element> secrets;
    size_t transactions = 0;
    size_t bytes = 0;
    Settle settle;
    bool settled = false;

    // What follows is made anew in each epoch.
    Bytes encoded;
    std::shared_ptr<const Dealing> dealing;
    std::map<NodeId, std::vector<Element>> elements;
    uint8_t reach = 0;
  };
  /// What one voter has been sent.
  struct Sent {
    uint64_t connection = 0;
    uint64_t through = 0;
  };

  void start_session(Instant now);
  void end_session();
  void cut(Open& open);
  void transmit();

  Lines& lines_;
  Randomness& randomness_;
  CoefficientSource coefficients_;
  bool needed_ = false;
  std::optional<partition::Session> session_;
  bool registered_ = false;
  Instant register_at_{};
  /// Consecutive, from the first that has no outcome.
  std::deque<Open> open_;
  size_t open_bytes_ = 0;
  uint64_t acknowledged_ = 0;
  std::map<NodeId, Sent> sent_;
  Lines::Leader leader_;
  Instant resend_at_ = never;
};

}  // namespace sherd::dealer
