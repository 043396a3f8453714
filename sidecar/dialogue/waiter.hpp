// A client's blocking command, from its first try until its reply. See sidecar/blocking.hpp.
#pragma once

#include "sidecar/blocking.hpp"
#include "sidecar/dialogue/commons.hpp"

namespace sherd::sidecar {

class Waiter {
 public:
  /// It is in line from now, because a stir can overtake the answer that it found nothing.
  Waiter(Commons& commons, const Client& client, const Command& command, Arguments arguments, Instant gives_up_at);
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter();

  static void stir_first(Commons& commons, const std::string& awaited);
  static void stir_every_first(Commons& commons);

  Solo ask();
  /// The leader found nothing.
  void sleep(Instant now);
  bool asleep() const { return asks_again_at_ != never; }
  bool timed_out(Instant now) const { return asleep() && now >= gives_up_at_; }
  bool should_ask(Instant now) const { return asleep() && (stirred_ || now >= asks_again_at_); }
  Instant deadline() const { return asleep() ? std::min(gives_up_at_, asks_again_at_) : never; }
  size_t memory_bytes() const { return 3 * command_.size(); }

 private:
  void stir();

  Commons& commons_;
  uint64_t connection_;
  Bytes command_;
  std::vector<std::pair<std::string, std::list<Waiter*>::iterator>> places_;
  Instant gives_up_at_;
  Instant asks_again_at_ = never;
  bool has_slept_ = false;
  bool stirred_ = false;
};

}  // namespace sherd::sidecar
