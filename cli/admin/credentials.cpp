// All of `sherd credentials` but rotation.
#include "cli/admin/credentials.hpp"

#include <fmt/chrono.h>
#include <fmt/ranges.h>

#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "node/config/credential_files.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr size_t longest_identifier = 64;
constexpr size_t fingerprint_shown = 8;

CertificateFacts own_certificate(const Administrator& admin) {
  return describe_certificates(read_text_file(admin.config().credentials.certificate)).at(0);
}

std::string date_of(uint64_t unix_seconds) {
  constexpr uint64_t year_9999 = 253'370'764'800;
  if (unix_seconds >= year_9999) return "never";
  return fmt::format("{:%F}{}", fmt::gmtime(static_cast<time_t>(unix_seconds)),
                     days_to_expiry_if_near(unix_seconds) ? " (soon)" : "");
}

void require_quorums_without(const std::set<std::string>& serials, const ClusterReport& report) {
  NodeSet left = report.working();
  bool any_may_lead = report.cluster.is_byzantine();
  for (const NodeReport& node : report.nodes) {
    if (node.details && serials.contains(node.details->credentials.serial)) left.remove(node.member.id);
    any_may_lead |= node.member.may_lead() && left.contains(node.member.id);
  }
  if (left != report.working() && (!any_may_lead || !failures_left(report.cluster, left))) {
    throw Error(
        "this is refused: the cluster could not serve without the nodes that use these certificates. "
        "`sherd credentials rotate --node NAME` renews one and revokes the old");
  }
}

/// Returns the nodes that were not reached.
std::vector<std::string> revoke_through_trusted_nodes(const Administrator& admin, const ClusterReport& report,
                                                      const Chore& chore) {
  std::vector<std::string> missed;
  bool kept = false;
  for (const NodeReport& node : report.nodes) {
    if (!node.details) {
      missed.push_back(node.member.name);
      continue;
    }
    admin.perform(node, chore);
    kept |= node.member.trusted && !report.is_fenced(node.member);
  }
  if (kept) return missed;
  throw Error(
      "no trusted node is up to pass the revocation on, so it holds only on the {} that answered. Run this again "
      "once one is",
      count_of(report.nodes.size() - missed.size(), "node"));
}

/// No Byzantine node takes a revocation from a peer, and none may keep it from the others by refusing. Of 2f + 1 that
/// confirm it f + 1 are correct, which leaves the certificate too few nodes to have any request ordered.
std::vector<std::string> revoke_at_a_quorum(const Administrator& admin, const ClusterReport& report,
                                            const Chore& chore) {
  std::vector<std::string> missed;
  NodeSet confirmed;
  for (const NodeReport& node : report.nodes) {
    try {
      if (!node.details) throw Error("{} is down: {}", node.member.name, node.problem);
      admin.perform(node, chore);
      confirmed.add(node.member.id);
    } catch (const Error& error) {
      complain(fmt::format("warning: {}", error.what()));
      missed.push_back(node.member.name);
    }
  }
  if (failures_left(report.cluster, confirmed)) return missed;
  throw Error("only {} took the revocation, which is no quorum. Run this again once more are up",
              count_of(confirmed.size(), "node"));
}

}  // namespace

Outcome list_credentials(Administrator& admin) {
  const CertificateFacts own = own_certificate(admin);
  CredentialFacts administrator{own.serial, own.issuer, {}, own.expires_unix_seconds};
  for (const CertificateFacts& root : describe_certificates(read_text_file(admin.config().credentials.authority))) {
    administrator.authorities.push_back(root.key);
  }

  std::vector<Row> rows{{"HOLDER", "SERIAL", "ISSUER", "TRUSTS", "EXPIRES"}};
  std::vector<Fact> holders;
  const auto add = [&](const std::string& name, const CredentialFacts& facts) {
    std::string trusted;
    for (const std::string& each : facts.authorities)
      trusted += (trusted.empty() ? "" : ",") + printable(each, fingerprint_shown);
    rows.push_back({name, printable(facts.serial, longest_identifier), printable(facts.issuer, fingerprint_shown),
                    trusted, date_of(facts.expires_unix_seconds)});
    holders.emplace_back(Facts{{"name", name},
                               {"serial", facts.serial},
                               {"issuer", facts.issuer},
                               {"trusts", facts.authorities},
                               {"expires", facts.expires_unix_seconds}});
  };
  for (const NodeReport& node : admin.survey().nodes) {
    if (node.details) {
      add(node.member.name, node.details->credentials);
      continue;
    }
    const std::string problem = node.status ? "it runs an older Sherd" : node.problem;
    rows.push_back({node.member.name, "unknown: " + problem});
    holders.emplace_back(Facts{{"name", node.member.name}, {"error", problem}});
  }
  add(own.holder.value_or(Identity{}).name, administrator);
  std::string table = align(rows);
  table.pop_back();
  return {std::move(table), {{"holders", holders}}};
}

std::vector<std::string> spread_revocation(Administrator& admin, const std::set<std::string>& serials) {
  std::set<std::string> all = load_serials(admin.config().revoked_file());
  all.insert(serials.begin(), serials.end());
  // A Byzantine node that missed an earlier one has nobody else to learn it from.
  const Chore chore{Chore::Kind::revoke, fmt::to_string(fmt::join(admin.is_byzantine() ? all : serials, "\n"))};
  const auto spread = admin.is_byzantine() ? revoke_at_a_quorum : revoke_through_trusted_nodes;
  std::vector<std::string> missed = spread(admin, admin.survey(), chore);
  replace_file(admin.config().revoked_file(), fmt::format("{}\n", fmt::join(all, "\n")), FileAccess::ordinary);
  return missed;
}

Outcome revoke_certificates(Administrator& admin, const std::vector<std::string>& serials) {
  const std::set<std::string> parsed = parse_serials(fmt::to_string(fmt::join(serials, "\n")));
  if (parsed.empty()) throw Error("no serial number was given");
  if (parsed.contains(own_certificate(admin).serial)) {
    throw Error(
        "that is the certificate with which you ask. `sherd credentials rotate --admin` renews it and revokes the old");
  }
  require_quorums_without(parsed, admin.survey());
  Facts facts{{"dry_run", admin.options().dry_run}, {"revoked", std::vector(parsed.begin(), parsed.end())}};
  const std::string count = count_of(parsed.size(), "certificate");
  if (admin.options().dry_run)
    return {fmt::format("Nothing was changed. {} would be revoked.", count), std::move(facts)};
  const std::vector<std::string> missed = spread_revocation(admin, parsed);
  facts.emplace_back("not_reached", missed);
  const char* remedy = admin.is_byzantine() ? "Run this again to reach" : "A trusted node will pass that on to";
  return {fmt::format("Revoked {}.{}", count,
                      missed.empty() ? "" : fmt::format(" {} {}.", remedy, fmt::join(missed, ", "))),
          std::move(facts)};
}

Outcome issue_to_member(Administrator& admin, const std::string& name, const fs::path& out, Terms terms) {
  const Issuer issuer = admin.issuer_in_any_case();
  const ClusterReport report = admin.survey();
  const Member& member = member_named(report, name).member;
  if (member.id == recovery_seat) throw Error("a recovered node's certificate comes from the recovery kit alone");
  // With no node to ask, the first epoch is the cautious guess: it earns the holder no credit with nodes that are
  // behind.
  const Charter* charter = report.charter();
  const Epoch joined =
      charter != nullptr && charter->cluster == report.cluster ? charter->posting(member.id).joined : Epoch(1);
  const NewNode node{.self = member.id,
                     .resp_address = member.trusted ? std::optional(default_resp_address) : std::nullopt};

  if (!member.trusted && !terms.hosts.empty())
    throw Error("{} is untrusted, so it serves no clients. Leave --host out", name);
  std::ranges::move(client_hosts(admin.config().description, node), std::back_inserter(terms.hosts));
  const Credential own = issuer.issue(identity_of(member, joined), terms);

  StagedFolder staged(out);
  add_credentials(staged, "", admin.roots(), own);
  staged.commit();
  const CertificateFacts facts = describe_certificates(own.certificate).at(0);
  return {
      fmt::format("Move the files in {} over those beside {}'s {}, and start it or send it SIGHUP.\nIt expires: {}.{}",
                  out.string(), name, node_files::configuration, date_of(facts.expires_unix_seconds),
                  member.trusted ? fmt::format(" TLS clients may dial: {}.", fmt::join(facts.hosts, ", ")) : ""),
      {{"folder", out.string()},
       {"serial", facts.serial},
       {"hosts", facts.hosts},
       {"expires", facts.expires_unix_seconds}}};
}

Outcome issue_to_administrator(Administrator& admin, const std::string& name, const fs::path& out) {
  const auto plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (name.empty() || name.size() > limits::name_bytes || !std::ranges::all_of(name, plain)) {
    throw Error("an administrator's name has 1 to {} printable letters, and no space", limits::name_bytes);
  }
  const Credential own = admin.issuer_in_any_case().issue({Authority::administrator, name}, {});
  StagedFolder staged(out);
  add_admin(staged, admin.config().description, admin.config().recovered, admin.roots(), own);
  staged.commit();
  const std::string serial = describe_certificates(own.certificate).at(0).serial;
  return {
      fmt::format(
          "{} can now use --cluster {}, which gives access to all the data. To end that: sherd credentials revoke {}",
          name, shell_word(out.string()), serial),
      {{"folder", out.string()}, {"serial", serial}}};
}

Outcome refresh_kit(Administrator& admin, const fs::path& file) {
  const Epoch epoch = admin.await_leader().cluster.epoch;
  const bool changed = admin.refresh_kit(file);
  return {fmt::format("{} {} the members of epoch {}, and their authority.", file.string(),
                      changed ? "now has" : "already has", epoch.value),
          {{"changed", changed}, {"epoch", epoch.value}}};
}

}  // namespace sherd::cli
