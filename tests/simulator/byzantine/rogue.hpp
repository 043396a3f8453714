// A tenant that deals inconsistently, and tries what it may not, while an administrator changes what it may. The two
// take turns, so that the rule in force is known for each attempt.
#pragma once

#include "tests/simulator/byzantine/puppet.hpp"

namespace sherd::byzantine::simulated {

class Rogue {
 public:
  static constexpr std::string_view name = "r";
  static constexpr HostId host = 250;

  explicit Rogue(Fleet& fleet);

  /// `executed` is what some correct node has.
  void step(Slot executed);
  Instant deadline() const;
  /// It leaves its sessions, and whatever it has half dealt, for the nodes to clear up.
  void vanish();

 private:
  struct Dealing {
    Write write;
    std::vector<Shares> shares;
  };

  Dealing make_write(Action action, bool sabotaged = false);
  void act(Lie lie);
  void deal_bad_shares();
  void deal_two_bodies();
  void deal_bad_masks();
  void deal_garbage();
  void decree();
  void trespass();

  Fleet& fleet_;
  const Council& council_;
  SeededRandomness& random_;
  std::vector<Lie> lies_;
  Puppet tenant_;
  Puppet administrator_;
  std::optional<verifiable::PrfKey> prf_;
  /// In the keyspace that the decrees are about. Nothing while it is not known.
  std::optional<uint8_t> rights_ = 0;
  Instant act_at_ = never;
  /// Of a request that may never be ordered.
  Instant give_up_at_ = never;
};

}  // namespace sherd::byzantine::simulated
