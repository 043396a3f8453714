// A helper's part in moving the log: it weighs its own share of each record for zero, and deals that afresh to the
// next era's voters. It makes passes over what has changed since the last, and a final one once the log has stopped.
// See protocol/partition/departure.hpp.
#pragma once

#include "base/randomness.hpp"
#include "protocol/partition/surroundings.hpp"

namespace sherd::partition {

class Resharer {
 public:
  /// Links to the next era's members, of which this node may be one.
  class Owner {
   public:
    virtual ~Owner() = default;
    virtual NodeSet reachable_in(const Charter& charter) const = 0;
    virtual size_t backlog_to(const Member& member) const = 0;
    virtual void deliver(const Member& member, Subshares subshares) = 0;
    virtual void report(const Reshared& report) = 0;
  };

  /// The order names t distinct voters of the cluster, this one among them.
  Resharer(Reshare order, const Cluster& cluster, NodeId self, const Tuning& tuning, Holder& holder, Owner& owner,
           Randomness& randomness, Instant now);

  bool poll(Instant now);
  Instant deadline() const { return check_at_; }
  void on_closed(const FolderId& peer);
  bool over() const { return step_ == Step::over; }

 private:
  enum class Step { gathering, copying, ready, finishing, over };

  bool is_sound(Instant now);
  void begin_pass();
  bool advance_pass(Instant now);
  void end_pass(Instant now);
  void send(std::vector<Listed> records, const std::optional<Core>& core);
  void report(Reshared::Step step, Instant now);

  Era era_;
  Subshares heading_;
  const Tuning& tuning_;
  Holder& holder_;
  Owner& owner_;
  Randomness& randomness_;
  uint8_t byte_weight_ = 0;
  Element element_weight_;
  Version of_absence_;

  Step step_ = Step::gathering;
  NodeSet receivers_;
  std::shared_ptr<Catalog::Cursor> cursor_;
  Version through_;
  unsigned passes_ = 0;
  size_t pass_bytes_ = 0;
  /// Those that it lacked a share of when their turn came.
  std::set<Key> skipped_;
  Instant moved_at_;
  Instant reported_at_;
  Instant check_at_;
};

}  // namespace sherd::partition
