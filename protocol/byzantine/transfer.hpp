// Brings a node that is far behind to a stable checkpoint. It fetches only the branches in which that differs from its
// own state, from one peer at a time, and checks each against the signed digest. No share is ever sent.
#pragma once

#include "protocol/byzantine/ledger.hpp"

namespace sherd::byzantine {

class Transfer {
 public:
  Transfer(Surroundings& around, Ledger& ledger) : around_(around), ledger_(ledger) {}

  /// Every heartbeat.
  void look();
  void take(NodeId from, Manifest manifest);
  void take(NodeId from, const Branches& answer);
  /// True if it has now installed a state.
  bool finish_if_whole();
  uint64_t completed() const { return completed_; }

  void serve(NodeId peer, const WantState& want);

 private:
  struct Missing {
    Route route;
    Digest digest{};
  };
  struct Fetch {
    Manifest manifest;
    /// This node's own, as it was when the manifest came.
    Trie own;
    std::deque<Missing> missing;
    size_t asked = 0;
  };
  /// What a peer was promised, which stays as it is while that asks for more.
  struct Loan {
    Trie trie;
    Instant until;
  };

  void start_over();
  void ask(std::vector<Route> branches);
  void ask_for_more();
  bool keep(const Missing& missing, const Branch& branch);
  void explore(Route route, const Digest& digest);
  Trie assemble(Route& route, const Digest& digest) const;
  void stop();

  Surroundings& around_;
  Ledger& ledger_;
  Slot seen_executed_;
  Instant stuck_since_{};

  NodeId source_;
  uint64_t ticket_ = 0;
  /// Never unless it is waiting for an answer.
  Instant answer_by_ = never;
  unsigned failures_ = 0;
  std::optional<Fetch> fetch_;
  /// By their digests, so they also serve for a later checkpoint.
  std::map<Digest, Trie> leaves_;
  std::map<Digest, std::vector<Digest>> forks_;
  uint64_t completed_ = 0;

  std::map<NodeId, Loan> loans_;
};

}  // namespace sherd::byzantine
