// A trusted node's way into the voters' disks. It gathers pages, judges each slot by the rules in
// protocol/recovery.hpp, and from t shares rebuilds either the entry, for this node, or another voter's own share.
// One voter's share is never passed on to another.
//
// It tries the t voters that last helped, and everyone if those do not suffice. There is at most one inquiry under
// way, one regeneration for each voter, and a few of the sidecar's recalls.
#pragma once

#include <list>
#include <variant>
#include <vector>

#include "protocol/recovery.hpp"
#include "protocol/sidecar_messages.hpp"

namespace sherd {

class Gatherer {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    /// The voters that can be asked now, this node included.
    virtual NodeSet reachable() const = 0;
    virtual void fetch(NodeId voter, const Fetch& fetch) = 0;
    virtual void found(Findings findings) = 0;
    virtual void regenerated(NodeId voter, Repair repair) = 0;
    virtual void recalled(Recalled recalled) = 0;
  };

  Gatherer(const Cluster& cluster, LogId log, Owner& owner);

  void start(const Inquiry& inquiry, Instant now);
  void start(const Regenerate& regenerate, Instant now);
  void start(const Recall& recall, Instant now);
  void on_page(NodeId voter, Fetched fetched, Instant now);
  void on_lost(NodeId voter, Instant now);
  bool tick(Instant now);
  Instant deadline() const;

 private:
  using Goal = std::variant<Inquiry, Regenerate, Recall>;

  struct Job {
    Goal goal;
    Fetch fetch;
    std::vector<Testimony> pages;
    /// Asked, and yet to answer.
    NodeSet awaited;
    bool asked_everyone = false;
    Instant ask_again_at;
    /// When the voters still awaited are taken to have dropped the question.
    Instant forget_at;
    Instant gives_up_at;
  };

  void begin(Goal goal, SlotRun slots, NodeSet first_choice, Instant now);
  NodeSet likely_sources(NodeSet among) const;
  void ask(Job& job, NodeSet voters, Instant now);
  bool conclude(const Job& job, const Inquiry& inquiry);
  bool conclude(const Job& job, const Regenerate& regenerate);
  bool conclude(const Job& job, const Recall& recall);

  const Cluster& cluster_;
  Quorums quorums_;
  LogId log_;
  Owner& owner_;
  std::list<Job> jobs_;
  uint64_t tickets_ = 0;
  NodeSet last_helped_;
};

}  // namespace sherd
