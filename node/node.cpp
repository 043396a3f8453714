#include "node/node.hpp"

#include "base/error.hpp"
#include "base/log.hpp"
#include "controlplane/crdt/exchange.hpp"
#include "controlplane/partition/depot.hpp"
#include "node/own_folder.hpp"

namespace sherd {
namespace {

/// A node that must first rebuild its keyspace leaves the first campaign to any that need not.
Duration first_campaign_delay(const Charter& charter, NodeId self, bool warm, const Tuning& tuning) {
  constexpr Duration turn = 100ms;
  if (warm && charter.seed.leader.node == self) return 0s;
  const NodeSet usable = unfenced_members(charter, charter.fences);
  const auto may_be_warm = [&](const Member& member) {
    return member.may_lead() && usable.contains(member.id) && charter.posting(member.id).joined < charter.epoch();
  };
  const bool recovered_stays = !charter.fences.empty() && charter.fences.back() > charter.retired;
  const bool others_warm = recovered_stays || std::ranges::any_of(charter.cluster.members, may_be_warm);
  const auto ahead = std::ranges::count_if(charter.cluster.members,
                                           [&](const Member& each) { return each.may_lead() && each.id < self; });
  return turn * (1 + ahead) + (!warm && others_warm ? tuning.election_timeout : 0s);
}

}  // namespace

Node::Term::Term(Node& node, Charter dialled, NodeId self, RecoveredLog recovered)
    : charter(std::move(dialled)),
      dataplane(charter.cluster, self,
                self == recovery_seat ? node.config_.recovered_name : charter.posting(self).generation,
                node.config_.tuning, std::move(recovered),
                {rings, node.archive_.current()->rings, node.sidecar_rings_, node.worker_rings_, node.world_.port,
                 node.world_.ciphers, node.world_.randomness}) {}

Node::Node(const NodeConfig& config, World world, LogSettings log_settings)
    : config_(config),
      world_(std::move(world)),
      worker_rings_(config.cores.sharing.size()),
      archive_(world_.disk, world_.randomness, log_settings),
      depot_(make_depot()),
      exchange_(make_exchange()),
      steward_(first_charter(config.cluster, config.control_addresses), config.self, std::string(world_.port.kind()),
               config.tuning,
               {world_.network, sidecar_rings_, archive_, *depot_, *exchange_, world_.randomness,
                [this] { return static_cast<uint64_t>(world_.unix_milliseconds() / 1000); }, world_.keeper}) {
  SHERD_ASSERT(listed().trusted == (world_.clients != nullptr));
  std::optional<Charter> charter;
  if (const std::optional<Tenure> tenure = read_tenure(archive_.folder())) {
    require_own_folder(*tenure, world_.disk.location(), config);
    charter = tenure->charter;
    was_member_ = tenure->was_member;
    archive_.resume(charter ? &*charter : nullptr, charter && place_in(*charter));
  } else {
    require_own_folder(archive_.folder(), config);
    charter = first_charter(config.cluster, config.control_addresses);
    archive_.resume(nullptr, true);
  }
  depot_->resume();
  exchange_->resume();
  if (world_.clients != nullptr) {
    sidecar_.emplace(config.cluster, config.self, config.sidecar, sidecar_rings_, *world_.clients, world_.randomness,
                     world_.unix_milliseconds);
  }
  for (WorkerRings& rings : worker_rings_) workers_.emplace_back(rings);
  begin_term(charter, nullptr, false, std::nullopt);
}

Node::~Node() = default;

void Node::condemn(std::string reason) {
  if (archive_.current() == nullptr) throw Error("{}", reason);
  std::ignore = archive_.current()->rings.condemnations.try_push(Condemnation{std::move(reason)});
}

std::unique_ptr<partition::Depot> Node::make_depot() {
  return std::make_unique<partition::Depot>(
      first_charter(config_.cluster, config_.control_addresses), listed().folder, config_.tuning,
      config_.sidecar.snapshot_after,
      partition::Depot::Wiring{world_.network, archive_, world_.randomness, std::bind_front(&Node::condemn, this)});
}

std::unique_ptr<crdt::Exchange> Node::make_exchange() {
  return std::make_unique<crdt::Exchange>(
      first_charter(config_.cluster, config_.control_addresses), config_.self, config_.tuning,
      config_.sidecar.snapshot_after,
      crdt::Exchange::Wiring{world_.network, archive_, world_.randomness, world_.unix_milliseconds,
                             std::bind_front(&Node::condemn, this)});
}

bool Node::wants_rearranging() const {
  return steward_.duty() != Steward::Duty::none || depot_->wants_rearranging() || exchange_->wants_rearranging();
}

std::optional<NodeId> Node::place_in(const Charter& charter) const {
  if (config_.self == recovery_seat)
    return config_.recovered_name > charter.retired ? std::optional(recovery_seat) : std::nullopt;
  const Member* member = charter.holder_of(listed().folder);
  return member != nullptr && member->trusted == listed().trusted ? std::optional(member->id) : std::nullopt;
}

void Node::begin_term(const std::optional<Charter>& charter, std::unique_ptr<Nursery> nursery, bool warm,
                      std::optional<Duration> campaign_after) {
  const std::optional<NodeId> self = charter ? place_in(*charter) : std::nullopt;
  if (!charter || !self) {
    const bool removed =
        was_member_ || (charter && std::ranges::count(charter->departed, listed().folder, &Departed::folder) != 0);
    removed ? log::warning("this node has been removed from the cluster. Stop it once its shares are erased")
            : log::info("waiting to be taken into the cluster");
    return steward_.on_adopted(charter, removed ? Membership::removed : Membership::awaited, nullptr,
                               archive_.latest_seed());
  }
  was_member_ = true;
  Archive::Store& store = *archive_.current();
  term_ = std::make_unique<Term>(*this, steward_.as_dialled(*charter), *self,
                                 nursery ? RecoveredLog{} : store.log.take_recovered(sealed_log));
  if (sidecar_) sidecar_->set_members(charter->cluster, *self);
  if (charter->seed_end != Slot{}) {
    term_->dataplane.begin_with({term_->charter, nursery ? std::optional(nursery->hand_over()) : std::nullopt, warm});
  }
  DatagramPort& port = world_.port;
  ControlPlane& plane = term_->control_plane.emplace(
      term_->charter, *self, config_.tuning,
      PortDescription{std::string(port.kind()), port.address(), port.largest_datagram()}, term_->dataplane.standing(),
      ControlPlane::Wiring{steward_, term_->rings, store.rings, sidecar_rings_, world_.network, world_.randomness,
                           port.filter()});
  if (campaign_after) plane.campaign_after(*campaign_after);
  steward_.on_adopted(charter, Membership::member, &plane, archive_.latest_seed());
}

void Node::adopt(const Charter& charter) {
  const std::optional<NodeId> self = place_in(charter);
  const Archive::Store* staged = archive_.staged();
  try {
    archive_.adopt({charter.cluster.id, listed().folder, charter, was_member_ || self}, self);
  } catch (const DiskFull& error) {
    log::warning("cannot move on to epoch {} yet: {}", charter.epoch().value, error.what());
    return steward_.on_adoption_deferred();
  }
  std::unique_ptr<Nursery> nursery = steward_.take_nursery();
  if (staged != archive_.current()) nursery.reset();

  bool warm =
      self && term_ && term_->charter.epoch() + 1 == charter.epoch() && term_->dataplane.stopped_for(charter.seed);
  if (sidecar_) {
    const sidecar::Seed seed{charter.seed.leader, charter.seed_base().tip};
    warm = sidecar_->end_epoch(term_ ? term_->dataplane.take_events() : std::deque<SidecarEvent>(),
                               warm ? std::optional(seed) : std::nullopt);
  }
  for (WorkerRings& rings : worker_rings_) {
    while (rings.jobs.pop() || rings.done.pop()) continue;
  }
  term_.reset();
  if (self)
    log::info("epoch {} begins: {} members, threshold {}", charter.epoch().value, charter.cluster.members.size(),
              charter.cluster.threshold);
  begin_term(charter, std::move(nursery), warm,
             self ? std::optional(first_campaign_delay(charter, *self, warm, config_.tuning)) : std::nullopt);
}

void Node::stage_seed() {
  const Charter& draft = steward_.offered();
  steward_.take_nursery();
  try {
    archive_.stage(draft, draft.holder_of(listed().folder)->id);
  } catch (const DiskFull& error) {
    return steward_.on_staged(nullptr, error.what());
  }
  Archive::Store& store = *archive_.staged();
  steward_.on_staged(std::make_unique<Nursery>(draft, store.rings, store.log.take_recovered(sealed_log)), {});
}

void Node::rearrange() {
  for (Steward::Duty duty{}; (duty = steward_.duty()) != Steward::Duty::none;) {
    if (duty == Steward::Duty::adopt) {
      adopt(Charter(steward_.known().value()));
    } else if (duty == Steward::Duty::erase_earlier) {
      archive_.erase_earlier();
      steward_.on_erasing();
    } else if (duty == Steward::Duty::drop_seed) {
      steward_.take_nursery();
      archive_.drop_staged();
      steward_.on_seed_dropped();
    } else {
      stage_seed();
    }
  }
  depot_->rearrange();
  exchange_->rearrange();
}

void Node::finish() {
  depot_->finish();
  exchange_->finish();
  for (const auto& [prefix, annex] : archive_.annexes()) annex->log.finish();
  if (!term_) return;
  // What does not fit the ring was never reported durable, so nothing rests on it.
  term_->dataplane.hand_over_writes();
  archive_.current()->log.finish();
}

}  // namespace sherd
