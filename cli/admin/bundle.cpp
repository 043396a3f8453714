#include "cli/admin/bundle.hpp"

#include <algorithm>

#include "cli/cluster_folder.hpp"
#include "node/config/node_config.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr Address loopback{.host = {127, 0, 0, 1}};
constexpr Duration patience = 2s;

uint16_t port_beside(const Endpoint& control, Band band, std::string_view flag) {
  const int port = control.port + static_cast<int>(band) - static_cast<int>(Band::control);
  if (port < 1 || port > UINT16_MAX) throw Error("no port follows from {}. Give {}", control.text(), flag);
  return static_cast<uint16_t>(port);
}

Address on_loopback(uint16_t port) {
  Address address = loopback;
  address.port = port;
  return address;
}

bool has_password(const Administrator& admin) { return may_exist(admin.options().folder / cluster_files::password); }

/// Nothing unless the folder is a bundle of that name, made in this epoch, that has never been a member.
std::optional<NodeConfig> unused_bundle(const fs::path& bundle, const Charter& draft, const std::string& name) {
  try {
    NodeConfig found = load_node_config(bundle / node_files::configuration, {}, Names::left);
    const bool unused = found.cluster.id == draft.cluster.id && found.cluster.epoch == draft.epoch() &&
                        found.cluster.member(found.self).name == name;
    return unused ? std::optional(std::move(found)) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool is_as_planned(const NodeConfig& found, const Issuer& issuer, const Charter& draft, const NewNode& node,
                   const Newcomer& newcomer) {
  Member member = found.cluster.member(found.self);
  member.folder = draft.cluster.member(node.self).folder;
  const CertificateFacts certificate = describe_certificates(read_text_file(found.credentials.certificate)).at(0);
  const bool same_data = read_text_file(found.credentials.certificate.parent_path() / node_files::configuration)
                             .find('"' + node.data_address.text() + '"') != std::string::npos;
  return member == draft.cluster.member(node.self) &&
         found.control_addresses.at(found.self) == draft.posting(node.self).control && same_data &&
         found.control_listen == node.control_address.value_or(found.control_listen) &&
         std::tie(found.resp_address, found.metrics_address, found.port.driver) ==
             std::tie(node.resp_address, node.metrics_address, node.driver) &&
         found.port.device.ends_with(node.device) && certificate.issuer == issuer.fingerprint() &&
         certificate.days == newcomer.valid_days;
}

}  // namespace

NewNode plan_node(const Administrator& admin, const Member& member, const Endpoint& control, const Newcomer& newcomer) {
  NewNode node{.self = member.id,
               .data_address = newcomer.data.value_or(control),
               .has_password = has_password(admin),
               .control_address = newcomer.listen,
               .metrics_address = newcomer.metrics,
               .driver = newcomer.driver.value_or(PortDriver::udp),
               .device = newcomer.device};
  if (!newcomer.data) node.data_address.port = port_beside(control, Band::data, "--data");
  if (!newcomer.metrics && control.is_loopback())
    node.metrics_address = on_loopback(port_beside(control, Band::metrics, "--metrics"));
  if (node.driver != PortDriver::udp && node.device.empty()) throw Error("that dataplane needs --device");
  if (!member.trusted) {
    if (newcomer.resp) throw Error("{} is untrusted, so it cannot serve clients. Leave --resp out", member.name);
    return node;
  }
  node.resp_address = newcomer.resp ? *newcomer.resp : on_loopback(port_beside(control, Band::resp, "--resp"));
  if (!node.has_password && !node.resp_address->is_loopback()) {
    throw Error("a Redis port off loopback needs a password, and there is no {}",
                (admin.options().folder / cluster_files::password).string());
  }
  return node;
}

fs::path provide_bundle(const Administrator& admin, const Issuer& issuer, const Charter& draft, const NewNode& node,
                        const Newcomer& newcomer) {
  const fs::path& folder = admin.options().folder;
  const Member& member = draft.cluster.member(node.self);
  const std::vector<fs::path> places =
      newcomer.out ? std::vector{*newcomer.out}
                   : std::vector{folder / member.name, later_bundle(folder, member.name, draft.epoch())};
  for (const fs::path& place : places) {
    const std::optional<NodeConfig> earlier = unused_bundle(place, draft, member.name);
    if (!earlier) continue;
    if (is_as_planned(*earlier, issuer, draft, node, newcomer)) return place;
    throw Error("{} holds a bundle that was made with other flags. Delete it, or give the same flags", place.string());
  }
  const fs::path& bundle = StagedFolder::is_vacant(places.front()) ? places.front() : places.back();
  const ClusterDescription description = describe(draft, admin.config().description);
  const Roots roots = admin.roots();
  StagedFolder staged(bundle);
  add_node(staged, "", description, node, roots,
           issuer.issue(identity_of(member, draft.epoch()), {client_hosts(description, node), newcomer.valid_days}));
  if (const fs::path revoked = admin.config().revoked_file(); may_exist(revoked)) {
    staged.add_file(node_files::revoked, read_text_file(revoked), FileAccess::ordinary);
  }
  if (member.trusted && node.has_password) {
    staged.add_file(node_files::password, read_password_file(folder / cluster_files::password) + "\n",
                    FileAccess::secret);
  }
  staged.commit();
  return bundle;
}

void brief(const Administrator& admin, const NodeReport& leader, const NodeReport& newcomer) {
  admin.perform(newcomer, {Chore::Kind::revoke, admin.perform(leader, {Chore::Kind::revoke})});
  if (newcomer.member.trusted)
    admin.perform(newcomer, {Chore::Kind::users, admin.perform(leader, {Chore::Kind::users})});
}

std::optional<Identity> find_waiting(const Administrator& admin, const Member& member, const Endpoint& control) {
  Switchboard board(admin.config());
  Call& call = board.dial({member, control, true});
  call.send(DetailsRequest{});
  board.wait(std::clamp<Duration>(admin.time_left(), 100ms, patience),
             [&] { return call.received() || !call.problem().empty(); });
  const std::optional<ControlMessage>& answer = call.received();
  const Details* details = answer ? std::get_if<Details>(&*answer) : nullptr;
  if (details == nullptr || details->membership != Membership::awaited || !call.peer().folder) return std::nullopt;
  return call.peer();
}

}  // namespace sherd::cli
