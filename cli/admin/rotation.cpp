// `sherd credentials rotate`. Nobody shows a certificate before everyone trusts its authority, and connections are cut
// one node at a time, so the cluster keeps its quorum.
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/admin/credentials.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "cli/status_byzantine.hpp"
#include "cli/status_partitioned.hpp"
#include "node/config/credential_files.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli {
namespace {

bool anyone(const Member&) { return true; }

std::vector<std::string> names_of(const std::vector<NodeReport>& nodes) {
  std::vector<std::string> names(nodes.size());
  std::ranges::transform(nodes, names.begin(), [](const NodeReport& node) { return node.member.name; });
  return names;
}

/// Of a report in which a leader serves.
Charter charter_in(const ClusterReport& report, const Administrator& admin) {
  return admin.is_byzantine() ? first_charter(report.cluster, admin.config().description.control_addresses)
                              : *report.leader()->charter();
}

/// Until the node is linked with the leader again, or the leader with all of `nodes`. A Byzantine node waits for f + 1
/// of its peers.
void await_links(Administrator& admin, const NodeReport& node, const std::vector<NodeReport>& nodes) {
  while (true) {
    admin.pause(fmt::format("{} has not reconnected. Run this again once it has", node.member.name));
    const ClusterReport report = admin.survey();
    const NodeReport* leader = report.leader();
    if (leader == nullptr) continue;
    if (admin.is_byzantine()) {
      if (links_to(node.member.id, report) >= report.cluster.threshold) return;
      continue;
    }
    const auto linked = [&](const NodeReport& peer) {
      return peer.member.id == leader->member.id ||
             std::ranges::count(leader->status.value().links, peer.member.id) != 0;
    };
    if (node.member.id == leader->member.id ? std::ranges::all_of(nodes, linked) : linked(node)) return;
  }
}

void renew_administrator(const Administrator& admin, const Issuer& issuer) {
  const TlsFiles& files = admin.config().credentials;
  install_credential(files.certificate, files.key, issuer.issue(read_holder(files.certificate), {}));
}

/// The serial number is noted first. If the command is cut short after the renewal, the next run then still revokes it.
void renew_and_revoke(Administrator& admin, const std::string& holder, const std::string& serial,
                      const std::function<void()>& renew) {
  const std::filesystem::path note = admin.config().revoked_file().replace_filename("revoking-" + holder);
  std::set<std::string> serials = load_serials(note);
  serials.merge(parse_serials(serial));
  replace_file(note, fmt::format("{}\n", fmt::join(serials, "\n")), FileAccess::ordinary);
  renew();
  spread_revocation(admin, serials);
  std::filesystem::remove(note);
}

Outcome rotate_authority(Administrator& admin, const Rotation& rotation) {
  const AuthorityFolder folder(admin.options().folder);
  const ClusterReport report = admin.await_leader();
  const std::vector<NodeReport> nodes = Administrator::everyone_but(rotation.skipped, report, anyone);
  NodeSet reached;
  for (const NodeReport& node : nodes) reached.add(node.member.id);
  if (!failures_left(report.cluster, reached) || !reached.contains(report.leader()->member.id)) {
    throw Error("this is refused: it would shut out the leader or a quorum. Skip fewer nodes");
  }
  std::optional<Issuer> begun = folder.next();
  if (!begun) {
    const Issuer current = admin.issuer();
    begun = Issuer::succeeding(current.own, current.lineage, report.cluster.id);
    if (!admin.options().dry_run) folder.prepare(*begun);
  }
  const Issuer& next = *begun;
  const std::string on_tenants =
      admin.is_byzantine() || partitioned_log_in(report)
          ? "\nA tenant's bundle from the old authority does not outlast it. The records stay: give each tenant a new "
            "bundle from `sherd tenant add`, best once --prepare has run, and restart every dealer."
          : "";
  Facts facts{{"dry_run", admin.options().dry_run}, {"nodes", names_of(nodes)}};
  if (admin.options().dry_run) {
    return {fmt::format("Nothing was changed. {} would move to a new authority.{}", fmt::join(names_of(nodes), ", "),
                        on_tenants),
            std::move(facts)};
  }
  facts.emplace_back("authority", next.fingerprint());

  const std::filesystem::path& trusted = admin.config().credentials.authority;
  admin.tell("having every node trust the new authority too");
  replace_file(trusted, join_certificates(read_text_file(trusted), next.own.certificate), FileAccess::ordinary);
  for (const NodeReport& node : nodes) admin.perform(node, {Chore::Kind::trust_also, next.own.certificate});
  if (rotation.prepare) {
    return {fmt::format(
                "{} holds both authorities. Give it to your TLS clients, and then run this again without --prepare.{}",
                trusted.string(), on_tenants),
            std::move(facts)};
  }

  for (const NodeReport& node : nodes) {
    if (node.member.id == recovery_seat || node.details.value().credentials.issuer == next.fingerprint()) continue;
    admin.tell(fmt::format("renewing {}'s certificate", node.member.name));
    renew_certificate(admin, next, charter_in(report, admin), node, rotation.valid_days);
  }
  renew_administrator(admin, next);
  for (const NodeReport& node : nodes) {
    admin.tell(fmt::format("having {} drop the old authority", node.member.name));
    admin.perform(node, {Chore::Kind::trust_only, next.own.certificate});
    await_links(admin, node, nodes);
  }
  replace_file(trusted, next.own.certificate, FileAccess::ordinary);
  folder.promote();

  std::string text =
      "The new authority is the only one. Other administrators need new credentials from `sherd credentials issue "
      "--admin`." +
      on_tenants;
  for (const std::string& name : rotation.skipped)
    text += fmt::format("\n{0} is shut out until it gets the files from `sherd credentials issue {0}`.", name);
  if (admin.is_byzantine()) return {text, std::move(facts)};
  if (const std::filesystem::path kit = admin.options().folder / cluster_files::recovery_kit; may_exist(kit))
    admin.refresh_kit(kit);
  return {text +
              "\nAn older recovery kit still works, but trusts the old authority too. Refresh each with `sherd "
              "credentials kit FILE`.",
          std::move(facts)};
}

}  // namespace

void renew_certificate(const Administrator& admin, const Issuer& issuer, const Charter& charter, const NodeReport& node,
                       std::optional<unsigned> days) {
  const std::string drawn = admin.perform(node, {Chore::Kind::draw_key});
  const std::vector<CertificateFacts> shown = describe_certificates(drawn);
  if (shown.empty()) throw Error("{} did not show its certificate", node.member.name);
  const CertificateFacts& former = shown.front();
  // An untrusted node must not come by names under which clients would take it for a trusted one.
  Terms terms{node.member.trusted ? former.hosts : std::vector<std::string>(), days ? days : former.days};
  if (node.member.trusted && terms.hosts.empty()) {
    terms.hosts =
        client_hosts(admin.config().description, {.self = node.member.id, .resp_address = default_resp_address});
  }
  admin.perform(node, {Chore::Kind::install,
                       issuer.certify(identity_of(node.member, charter.posting(node.member.id).joined), drawn, terms)});
}

Outcome rotate_credentials(Administrator& admin, const Rotation& rotation) {
  if (rotation.authority) return rotate_authority(admin, rotation);

  const Issuer issuer = admin.issuer();
  const ClusterReport report = admin.await_leader();
  std::vector<std::string> others = rotation.skipped;
  for (const std::string& name : rotation.nodes) {
    const NodeReport& node = member_named(report, name);
    if (node.member.id == recovery_seat || report.is_fenced(node.member))
      throw Error("{} cannot be renewed. Replace or remove it", name);
    if (!node.status)
      throw Error("{0} is down: {1}. Start it, or give it the files from `sherd credentials issue {0}`", name,
                  node.problem);
  }
  for (const NodeReport& node : report.nodes) {
    if (!rotation.all_nodes && std::ranges::count(rotation.nodes, node.member.name) == 0)
      others.push_back(node.member.name);
  }
  const std::vector<NodeReport> nodes =
      Administrator::everyone_but(others, report, [](const Member& member) { return member.id != recovery_seat; });
  std::vector<std::string> renewed = names_of(nodes);
  if (rotation.administrator) renewed.push_back(read_holder(admin.config().credentials.certificate).name);
  const Facts facts{{"dry_run", admin.options().dry_run}, {"renewed", renewed}};
  if (admin.options().dry_run)
    return {fmt::format("Nothing was changed. {} would be renewed.", fmt::join(renewed, ", ")), facts};

  for (const NodeReport& node : nodes) {
    admin.tell(fmt::format("renewing {}'s certificate", node.member.name));
    renew_and_revoke(admin, node.member.name, node.details.value().credentials.serial,
                     [&] { renew_certificate(admin, issuer, charter_in(report, admin), node, rotation.valid_days); });
    await_links(admin, node, nodes);
  }
  if (rotation.administrator) {
    const std::string serial =
        describe_certificates(read_text_file(admin.config().credentials.certificate)).at(0).serial;
    renew_and_revoke(admin, cluster_files::admin_folder, serial, [&] { renew_administrator(admin, issuer); });
  }
  return {fmt::format("Renewed {}, and revoked the old certificates.", fmt::join(renewed, ", ")), facts};
}

}  // namespace sherd::cli
