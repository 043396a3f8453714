// The part of the control plane that outlasts epochs. It learns and spreads which one is current, takes seeds, leads
// changes, and answers administrators. What must happen to the data folder, it leaves to its node as duties.
#pragma once

#include <functional>
#include <memory>

#include "controlplane/control_plane.hpp"
#include "controlplane/epochs/archive.hpp"
#include "controlplane/epochs/backup_sender.hpp"
#include "controlplane/epochs/herald.hpp"
#include "controlplane/epochs/nursery.hpp"
#include "controlplane/epochs/seeder.hpp"
#include "controlplane/keeper.hpp"

namespace sherd {

namespace crdt {
class Exchange;
}
namespace partition {
class Depot;
}

class Steward final : public Stage, public ControlPlane::Overseer, Reception::Owner, Herald::Owner, Seeder::Owner {
 public:
  struct Wiring {
    ControlNetwork& network;
    SidecarRings& sidecar;
    const Archive& archive;
    partition::Depot& depot;
    crdt::Exchange& exchange;
    Randomness& randomness;
    std::function<uint64_t()> unix_seconds;
    /// May be null.
    Keeper* keeper = nullptr;
  };

  /// `listed` is the cluster as this node's configuration has it. Its addresses go before any charter's.
  Steward(Charter listed, NodeId self, std::string port_kind, const Tuning& tuning, Wiring wiring);

  bool poll(Instant now) override;
  Instant deadline() const override;

  NodeStatus status() const;
  Details details() const;
  /// Each gives the reason if it refuses.
  std::string begin_change(const Wish& wish, Instant now);
  std::string take_the_lead(Instant now);
  /// With the addresses at which this node dials.
  Charter as_dialled(const Charter& charter) const { return with_addresses_of(listed_, charter); }

  /// In this order, and each only while no stage is being polled.
  enum class Duty { none, adopt, erase_earlier, drop_seed, stage_seed };
  Duty duty() const;
  const std::optional<Charter>& known() const { return known_; }
  const Charter& offered() const { return offered_.value(); }

  /// The folder is in this epoch. `plane` is null unless the node is a member of it.
  void on_adopted(const std::optional<Charter>& charter, Membership membership, ControlPlane* plane,
                  std::optional<ShelfName> seed);
  void on_adoption_deferred() { adopt_at_ = now_ + 1s; }
  void on_erasing() { erasing_ = true; }
  void on_seed_dropped() { drop_seed_ = holds_seed_ = false; }
  /// One of the two is given.
  void on_staged(std::unique_ptr<Nursery> nursery, const std::string& problem);
  std::unique_ptr<Nursery> take_nursery() { return std::move(nursery_); }

 private:
  Sessions* sessions() override { return plane_ != nullptr ? &plane_->sessions() : nullptr; }
  Tidings tidings() const override;
  void on_partitioned(Line line, const Partitioned& first, Instant now) override;
  void on_tidings(const Tidings& tidings) override;
  void on_opened(const Member& peer) override;
  bool on_notice(const Chore& chore) override;
  bool believes_member(const Identity& identity) const override;
  bool in_session_with(NodeId member) const override;
  Errand::Target target_for(const Charter& charter, const Member& member) const override;
  void take_own(ControlMessage message) override;

  bool on_call(Reception::CallerId caller, const Identity& identity, ControlMessage message, Instant now) override;
  bool on_request(Reception::CallerId caller, const ControlMessage& message, Instant now);
  bool on_seed(Reception::CallerId caller, ControlMessage message);
  void on_offer(Reception::CallerId caller, Charter draft);
  bool believes(const Identity& identity) const;
  std::string obstacle_to_copying() const;

  bool is_current() const { return (known_ ? known_->epoch() : Epoch{}) == adopted_; }
  void watch_epoch();
  void spread_charter();
  void plan_rounds();
  bool tend_nursery();
  void tell_seeder(Reception::CallerId caller, const SeedHeld& held);
  bool tend_copy(Instant now);
  void keep_schedule(Instant now);
  void pass_notices_on();

  Charter listed_;
  const Member& self_;
  std::string port_kind_;
  const Tuning& tuning_;
  Wiring wiring_;
  Instant now_;
  Reception reception_;
  Herald herald_;

  /// The latest activated charter that it has heard of, and the epoch that its folder is in.
  std::optional<Charter> known_;
  Epoch adopted_;
  Instant adopt_at_;
  Membership membership_ = Membership::awaited;
  ControlPlane* plane_ = nullptr;
  bool settled_ = false;
  bool erasing_ = false;
  bool rounds_due_ = true;

  /// The highest seed that it has taken. A lower one never replaces it.
  std::optional<ShelfName> seed_;
  bool holds_seed_ = false;
  bool drop_seed_ = false;
  std::optional<Charter> offered_;
  std::unique_ptr<Nursery> nursery_;
  /// Zero if that is this node.
  Reception::CallerId seed_caller_ = 0;
  Slot told_held_;
  bool told_of_space_ = false;
  std::vector<SeedHeld> for_own_seeder_;

  CopyLine copy_;
  std::optional<Seeder> seeder_;
  std::optional<BackupSender> backup_;
  uint32_t seeds_begun_ = 0;
  ChangeProgress last_change_;
  Instant schedule_at_;
  uint64_t notices_passed_on_ = 0;
};

}  // namespace sherd
