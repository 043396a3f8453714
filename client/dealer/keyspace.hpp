// Carries out the orders of all conversations. Each has one run at a time, which is either in a job or waits for one.
#pragma once

#include "client/dealer/claims.hpp"
#include "client/dealer/job.hpp"
#include "client/dealer/tenant_key.hpp"

namespace sherd::dealer {

class Keyspace {
 public:
  /// Gets an agenda whose first order is on a CRDT. It stays engaged until it is given to attend() again.
  using HandOver = std::function<void(std::shared_ptr<Agenda>)>;

  Keyspace(Backend& backend, Workshop workshop, HandOver hand_over);

  /// It has new orders, or room for replies again.
  void attend(const std::shared_ptr<Agenda>& agenda);

  /// Before anything in a poll can reach a job.
  void set_time(Instant now) { workshop_.now = now; }
  bool poll();
  Instant deadline() const;

 private:
  struct Active {
    std::unique_ptr<Job> job;
    std::vector<partition::Tag> claimed;
  };

  bool has_news() const;
  void reap();
  void expire();
  void schedule();
  bool answer_without_nodes(Run& run);
  void place(Run run);
  void block(Run run);
  void start(Nature nature, std::vector<Run> runs, std::vector<partition::Tag> claimed);
  void start_alone(Run run);
  std::string why_overdue(const Run& run) const;

  Backend& backend_;
  Workshop workshop_;
  HandOver hand_over_;
  TenantKey key_;
  /// The error that the last try to fetch it ended with, for the orders that were waiting.
  std::string key_error_;
  Claims claims_;
  std::list<Active> active_;
  /// Only for look-ups: its order is that of addresses.
  std::unordered_map<const Job*, std::list<Active>::iterator> places_;
  std::vector<Run> blocked_;
  /// What they wait for may have come.
  bool unblocks_ = false;
  Instant unblock_at_ = never;
  Instant expire_at_ = never;
};

}  // namespace sherd::dealer
