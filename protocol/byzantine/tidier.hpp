// Surveys, and the tidying that they allow. No node's clock or word is enough for it.
//
// Committed terms are folded once 2f + 1 nodes hold them all, so that f + 1 correct ones hold the sum, and bare terms
// once all do. A session ends once 2f + 1 have not heard from it.
#pragma once

#include <map>

#include "protocol/byzantine/ledger.hpp"

namespace sherd::byzantine {

/// Of surveys by distinct nodes.
Tidying tidying_from(const Council& council, std::span<const Survey> surveys);

class Tidier {
 public:
  Tidier(Surroundings& around, const Ledger& ledger) : around_(around), ledger_(ledger) {}

  void hear_from(const SessionKey& session);
  /// Every heartbeat. Declares a survey if there is something to tidy.
  void survey();

  /// These two are false if something is malformed or forged.
  bool take(NodeId from, Survey survey);
  /// Surveys that a peer has been waiting to see ordered. They stay together, since a liar may have told this node
  /// less.
  bool take_offer(NodeId from, std::vector<Survey> surveys);
  bool hold(std::span<const Survey> surveys) const;

  /// Surveys whose tidying would change the state, or none.
  std::vector<Survey> any() const;
  /// The same, with the sources taking turns.
  std::vector<Survey> choose();

 private:
  /// The first after that source whose surveys are of use. Zero if there is none.
  NodeId useful_source(NodeId after) const;
  std::vector<SessionKey> find_silent();

  Surroundings& around_;
  const Ledger& ledger_;
  std::map<SessionKey, Instant> heard_;
  Instant survey_at_{};
  Digest last_statement_{};
  Instant repeat_at_{};
  /// Its last survey called some session silent.
  bool listed_any_ = false;
  /// Under this node's own id are the latest that each node has sent it.
  std::map<NodeId, std::vector<Survey>> offers_;
  NodeId last_chosen_;
};

}  // namespace sherd::byzantine
