#include "protocol/election.hpp"

#include <algorithm>

namespace sherd {
namespace {

/// Voters notice a lost leader at slightly different times, so a refusal is soon worth asking again.
constexpr Duration canvass_again_after = 20ms;
/// How long each better-placed node is given to campaign first.
constexpr Duration turn = 100ms;

}  // namespace

Election::Election(const Cluster& cluster, NodeId self, const Tuning& tuning, uint64_t incarnation,
                   std::deque<ToDataplane>& out)
    : cluster_(cluster),
      self_(cluster.member(self)),
      quorums_(cluster),
      tuning_(tuning),
      incarnation_(incarnation),
      out_(out),
      attempt_(incarnation) {}

bool Election::has_leader(Instant now) const {
  if (standing_.role != Role::follower) return true;
  return standing_.leader != Ballot{} && now < standing_.heard_at + tuning_.election_timeout;
}

void Election::on_signal(const ElectionSignal& signal, Instant now) {
  if (const auto* canvass = std::get_if<Canvass>(&signal.signal)) {
    // A leader that canvasses has stepped down.
    const bool granted =
        cluster_.member(signal.peer).may_lead() && (!has_leader(now) || standing_.leader.node == signal.peer);
    out_.emplace_back(ElectionSignal{signal.peer, Support{canvass->attempt, granted, standing_.promised}});
  } else if (const auto* support = std::get_if<Support>(&signal.signal)) {
    if (support->attempt != attempt_ || now >= attempt_ends_at_ || has_leader(now)) return;
    support->granted ? supporters_.add(signal.peer) : supporters_.remove(signal.peer);
    highest_round_ = std::max(highest_round_, support->promised.round);
    campaign_if_supported(now);
  }
}

void Election::tick(Instant now) {
  if (has_leader(now)) {
    ever_had_leader_ = true;
    first_delay_.reset();
    canvass_at_ = never;
    attempt_ends_at_ = now;
    return;
  }
  if (standing_.leader != Ballot{}) {
    standing_.leader = {};
    out_.emplace_back(Suspect{standing_.heard_at});
  }
  if (!self_.may_lead()) return;
  if (canvass_at_ == never) canvass_at_ = now + first_delay_.value_or(turn_delay());
  if (now < canvass_at_) return;

  canvass_at_ = now + canvass_again_after;
  if (now >= attempt_ends_at_) {
    ++attempt_;
    attempt_ends_at_ = now + tuning_.election_timeout;
    supporters_ = {self_.id};
  }
  for (const NodeId voter : linked_& cluster_.voters()) out_.emplace_back(ElectionSignal{voter, Canvass{attempt_}});
  campaign_if_supported(now);
}

/// Lower ids go first, which makes duels rare. A node that has just started goes after those that were running,
/// because it has a keyspace to rebuild.
Duration Election::turn_delay() const {
  const auto ahead = std::ranges::count_if(cluster_.members, [&](const Member& member) {
    return member.may_lead() && member.id < self_.id && (linked_.contains(member.id) || !ever_had_leader_);
  });
  return turn * (ahead + (ever_had_leader_ ? 0 : 1));
}

bool Election::take_over(Instant now) {
  supporters_ = linked_ | NodeSet{self_.id};
  const uint64_t before = campaigns_;
  if (self_.may_lead()) campaign_if_supported(now);
  supporters_ = {};
  return campaigns_ != before;
}

void Election::campaign_if_supported(Instant now) {
  if (!quorums_.is_q1(supporters_)) return;
  highest_round_ = std::max(highest_round_, standing_.promised.round) + 1;
  out_.emplace_back(Campaign{{highest_round_, self_.id, incarnation_}});
  ++campaigns_;
  attempt_ends_at_ = now;
  canvass_at_ = now + turn;
}

Instant Election::deadline() const {
  const bool following = standing_.role == Role::follower && standing_.leader != Ballot{};
  return following ? standing_.heard_at + tuning_.election_timeout : canvass_at_;
}

}  // namespace sherd
