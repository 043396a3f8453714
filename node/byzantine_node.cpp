#include "node/byzantine_node.hpp"

#include "base/error.hpp"
#include "node/own_folder.hpp"

namespace sherd {
namespace {

void require_own_council(const NodeConfig& config, const byzantine::Council& council,
                         const byzantine::Secrets& secrets) {
  const Cluster& cluster = config.cluster;
  const auto has_seat = [&](const Member& member) { return council.find(member.name) == member.id; };
  if (council.constitution().cluster != cluster.id || council.size() != cluster.members.size() ||
      !std::ranges::all_of(cluster.members, has_seat))
    throw Error("the constitution is that of another cluster; give this node its own");
  if (!council.belong_to(secrets, config.self))
    throw Error("the Byzantine key is not that of {}; give this node its own", council.name_of(config.self));
}

}  // namespace

ByzantineNode::ByzantineNode(const NodeConfig& config, const byzantine::Council& council,
                             const byzantine::Secrets& secrets, World world, LogSettings log_settings)
    : archive_(world.disk, world.randomness, log_settings) {
  require_own_council(config, council, secrets);
  require_own_folder(archive_.folder(), config);
  archive_.resume(nullptr, true);
  byzantine::Station::Wiring wiring{world.network, world.randomness, world.keeper};
  if (DatagramPort* port = world.port) {
    ferry_.emplace(byzantine::byzantine_log, config.tuning.rekey_bytes, ferry_rings_, *port, *world.ciphers);
    wiring.lanes.emplace(Lanes::Wiring{
        {std::string(port->kind()), port->address(), port->largest_datagram()}, ferry_rings_, port->filter()});
  }
  station_.emplace(first_charter(config.cluster, config.control_addresses), config.self, council, secrets,
                   config.tuning, config.sidecar.snapshot_after, *archive_.current()->shelf, std::move(wiring));
  station_->attach(archive_.current()->rings);
}

void ByzantineNode::finish() {
  station_->finish();
  archive_.current()->log.finish();
}

}  // namespace sherd
