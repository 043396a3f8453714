// A dealer's lines to all the voters, and what it learns on them: the charter, who can be reached, and who leads.
// A voter counts as reached only on a line whose certificate is its own, and once it is in the current epoch.
#pragma once

#include <functional>
#include <list>

#include "client/dealer/line.hpp"
#include "client/dealer/roster.hpp"
#include "client/dealer/settings.hpp"

namespace sherd::dealer {

class Lines {
 public:
  /// Gets all that voters send, but for Bulletins.
  using Receiver = std::function<void(NodeId from, partition::ToDealer&& message)>;

  Lines(ControlNetwork& network, Randomness& randomness, const Settings& settings, Receiver receiver);

  bool receive(Instant now);
  bool flush(Instant now);
  Instant deadline() const;

  const Roster& roster() const { return roster_; }
  NodeSet reached() const { return reached_; }
  /// There is a leader, and a Q2 is reached.
  bool serving() const { return serving_; }
  /// Why not, or empty.
  std::string obstacle() const;

  struct Leader {
    NodeId node;
    Ballot ballot;
    /// As connection() gives it.
    uint64_t connection = 0;
    bool operator==(const Leader&) const = default;
  };
  const Leader& leader() const { return leader_; }
  /// Only while it is serving.
  Slot applied() const { return voters_[leader_.node.value]->bulletin->applied; }

  /// These three are of a voter that is reached. What was sent under an earlier number may have been lost.
  uint64_t connection(NodeId voter) const { return voters_[voter.value]->number; }
  size_t backlog(NodeId voter) const { return voters_[voter.value]->line.backlog(); }
  void send(NodeId voter, const partition::FromDealer& message);

  /// For the pings.
  void set_session(const partition::Session& session) { session_ = session; }
  uint64_t draw_ticket() { return ++tickets_; }

 private:
  struct Contact {
    Line line;
    /// The latest on this connection, without its charter.
    std::optional<partition::Bulletin> bulletin;
    NodeId voter;
    uint64_t number = 0;
    bool wanted = true;
  };

  bool attend(Contact& contact, Instant now);
  void greet(Contact& contact, Instant now);
  void hear(Contact& contact, partition::Bulletin bulletin);
  void review();
  void choose_whom_to_dial();
  void want(const Endpoint& endpoint);

  ControlNetwork& network_;
  const Settings& settings_;
  Receiver receiver_;
  partition::DealerGreeting greeting_;
  partition::Session session_;
  Roster roster_;
  std::list<Contact> contacts_;
  std::array<Contact*, limits::highest_node_id + 1> voters_{};
  NodeSet reached_;
  Leader leader_;
  bool serving_ = false;
  uint64_t connections_ = 0;
  uint64_t tickets_ = 0;
};

}  // namespace sherd::dealer
