// A number of bytes that connections share, first come, first served.
//
// It could fill with halves of commands, none of which can finish, and one command may be larger than all of it. So
// one connection at a time may overdraw it, for one command. What is held never exceeds the limit by more than that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <list>
#include <optional>

namespace sherd::sidecar {

class Budget {
 public:
  /// One connection's part. The budget must outlive it.
  class Account {
   public:
    Account(Budget& budget, uint64_t connection) : budget_(budget), connection_(connection) {}
    Account(const Account&) = delete;
    Account& operator=(const Account&) = delete;
    ~Account();

    /// Whether it may take `bytes` more. If not, it waits in line for as long as it asks again in each of its turns.
    bool admit(size_t bytes);
    /// Ends its turn, holding `bytes` in all.
    void settle(size_t bytes);
    size_t held() const { return held_; }
    bool waiting() const { return place_.has_value(); }

    /// If it has the overdraft, the command that it was for is answered: it admits nothing more.
    void spend_overdraft();
    bool overdraft_spent() const { return budget_.overdrawn_ == this && budget_.overdraft_spent_; }
    void end_overdraft();

   private:
    friend class Budget;

    Budget& budget_;
    uint64_t connection_;
    size_t held_ = 0;
    size_t wanted_ = 0;
    bool refused_ = false;
    std::optional<std::list<Account*>::iterator> place_;
  };

  explicit Budget(size_t limit) : limit_(limit) {}

  /// Whether there is so much room that `bytes` may be taken on the chance that they are needed.
  bool can_spare(size_t bytes) const { return line_.empty() && used_ + bytes <= limit_ / 2; }
  bool overspent() const { return !fits(0); }
  bool half_free() const { return used_ <= limit_ / 2; }
  /// The connection at the head of the line, if it would now be admitted.
  std::optional<uint64_t> next() const;
  bool exhausted() const { return !line_.empty() && !next(); }

 private:
  bool fits(size_t bytes) const { return used_ + bytes <= limit_; }

  size_t limit_;
  size_t used_ = 0;
  std::list<Account*> line_;
  const Account* overdrawn_ = nullptr;
  bool overdraft_spent_ = false;
};

}  // namespace sherd::sidecar
