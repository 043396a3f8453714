// The flags and the help of the commands that change a running cluster.
#include <memory>

#include "cli/admin/access.hpp"
#include "cli/admin/credentials.hpp"
#include "cli/admin/faulty_nodes.hpp"
#include "cli/admin/members.hpp"
#include "cli/admin/tenants.hpp"
#include "cli/admin/users.hpp"
#include "cli/cluster_kind.hpp"
#include "cli/command_line.hpp"
#include "client/dealer/rights.hpp"

namespace sherd::cli {
namespace {

/// Only one command runs, so they can share these.
struct Flags {
  AdminOptions admin;
  Rules rules;
  Newcomer newcomer;
  Rotation rotation;
  UserFlags user;
  NewTenant tenant;
  AccessFlags access;
  std::vector<std::string> words;
  std::optional<std::string> name;
  std::optional<Duration> every;
  std::filesystem::path path;
};

enum class DryRun : bool { no, offered };

class Catalogue {
 public:
  using Work = Outcome (*)(Administrator&, const Flags&);

  CLI::App& add(CLI::App& parent, const std::string& name, const std::string& purpose, const std::string& example,
                DryRun dry_run, Work work) {
    CLI::App& command = *parent.add_subcommand(name, purpose);
    AdminOptions& options = flags->admin;
    add_folder(command, "--cluster", options.folder, "The cluster's folder (default ./sherd-dev)");
    if (dry_run == DryRun::offered)
      command.add_flag("--dry-run", options.dry_run, "Check it and say what would happen");
    command.add_flag("--json", options.json, "Print JSON");
    add_time(command, "--timeout", options.timeout, 100ms, longest_timeout,
             parent.get_name() == "access" ? "Give up after this long (default and at most 10s)"
                                           : "Give up after this long (default 10m)");
    command.footer("Example:\n  " + example);
    const std::string words = parent.get_parent() != nullptr ? parent.get_name() + " " + name : name;
    commands.push_back({&command, [given = flags, work, words] {
                          return present(given->admin.json, [&] {
                            Administrator admin(given->admin);
                            require_fit(words, admin.config().description.cluster);
                            return work(admin, *given);
                          });
                        }});
    return command;
  }

  std::shared_ptr<Flags> flags = std::make_shared<Flags>();
  std::vector<Command> commands;
};

void add_rules(CLI::App& command, Rules& rules) {
  add_rule_flags(command, rules.flags);
  command.add_flag("--majority", rules.majority, "Majority quorums")->excludes("--q1", "--q2", "--grid");
}

template <typename Target>
CLI::Option* add_endpoint(CLI::App& command, const std::string& flag, Target& target, const std::string& help) {
  const auto parse = [](std::string_view text) {
    const std::optional<Endpoint> endpoint = Endpoint::parse(text);
    const std::optional<Address> numeric = endpoint ? endpoint->numeric() : std::nullopt;
    return endpoint && endpoint->port != 0 && (!numeric || numeric->host != Address{}.host) ? endpoint : std::nullopt;
  };
  return add_parsed(command, flag, target, help, "HOST:PORT, such as u5.example.org:7411 or [2001:db8::5]:7411", parse)
      ->type_name("HOST:PORT");
}

void add_address(CLI::App& command, const std::string& flag, std::optional<Address>& target, const std::string& help) {
  const auto parse = [](std::string_view text) {
    const std::optional<Address> address = Address::parse(text);
    return address && address->port != 0 ? address : std::nullopt;
  };
  add_parsed(command, flag, target, help, "IP:PORT, such as 0.0.0.0:7379", parse)->type_name("IP:PORT");
}

void add_newcomer(CLI::App& command, Newcomer& newcomer) {
  command.add_option("NAME", newcomer.name, "The member")->type_name("")->required();
  add_endpoint(command, "--control", newcomer.control, "Where the other nodes and this command reach it");
  add_endpoint(command, "--data", newcomer.data, "For its shares (default: the control port + 32)");
  add_address(command, "--listen", newcomer.listen, "Where it listens, if that is not the control address");
  add_address(command, "--resp", newcomer.resp, "For Redis clients (default: loopback, the control port - 32)");
  add_address(command, "--metrics", newcomer.metrics, "For /metrics, /livez and /readyz");
  command.add_option("--provider", newcomer.provider, "Who hosts it; an untrusted node needs one")->type_name("LABEL");
  add_choice(command, "--dataplane", newcomer.driver, config::drivers, "Its data port's driver (default udp)");
  command.add_option("--device", newcomer.device, "For that driver")->type_name("NIC");
  add_validity(command, newcomer.valid_days, "for ever");
  const auto parse = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  add_parsed(command, "--out", newcomer.out, "For its bundle (default: in the cluster's folder)", "a folder", parse)
      ->type_name("DIR");
  command.add_flag("--prepare", newcomer.prepare, "Only write the bundle");
}

CLI::Option* add_names(CLI::App& command, const std::string& flag, std::vector<std::string>& target,
                       const std::string& help) {
  return command.add_option(flag, target, help)->type_name("NAME")->delimiter(',')->allow_extra_args(false);
}

void add_faulty_node_commands(CLI::App& group, Catalogue& catalogue) {
  Flags& flags = *catalogue.flags;
  catalogue
      .add(group, "pardon", "Byzantine: have the nodes forget what they hold against a member",
           "sherd member pardon b3", DryRun::no,
           [](Administrator& admin, const Flags& given) { return pardon_members(admin, given.words); })
      .add_option("NAME", flags.words, "Members")
      ->type_name("")
      ->required();

  CLI::App& reformat =
      *group.add_subcommand("reformat", "Byzantine: give a node that has lost its disk an empty data folder");
  add_folder(reformat, "NODE_DIR", flags.path, "The node's folder, or its node.toml")->required();
  reformat.add_flag("--json", flags.admin.json, "Print JSON");
  add_time(reformat, "--timeout", flags.admin.timeout, 100ms, longest_timeout, "Give up after this long (default 10m)");
  reformat.footer(
      "Example:\n  sherd member reformat /var/lib/sherd/b2\n\nRun it on the node's host, as the node's user.");
  catalogue.commands.push_back({&reformat, [given = catalogue.flags] {
                                  give_up_after(given->admin.timeout, given->admin.json);
                                  return present(given->admin.json, [&] { return reformat_member(given->path); });
                                }});
}

void add_member_commands(CLI::App& app, Catalogue& catalogue) {
  Flags& flags = *catalogue.flags;
  CLI::App& group = *app.add_subcommand("member", "Add, remove, replace or list nodes, online");
  group.require_subcommand(1)->footer("Example:\n  sherd member list --cluster my-cluster");

  CLI::App& add = catalogue.add(
      group, "add", "Write a node's bundle, wait for it to start, and take it in",
      "sherd member add u5 --provider hetzner --control u5.example.org:7411", DryRun::offered,
      [](Administrator& admin, const Flags& given) { return add_member(admin, given.newcomer, given.rules); });
  add_newcomer(add, flags.newcomer);
  add.get_option("--control")->required();
  add.add_flag("--trusted", flags.newcomer.trusted, "It sees plaintext, and may lead");
  add.add_flag("--store-only", flags.newcomer.store_only, "It is trusted, but holds no keyspace and never leads");
  add_rules(add, flags.rules);

  CLI::App& replace = catalogue.add(
      group, "replace", "Give a member a new disk, host or provider",
      "sherd member replace u2 --provider ovh --control u2.example.org:7411", DryRun::offered,
      [](Administrator& admin, const Flags& given) { return replace_member(admin, given.newcomer, given.rules); });
  add_newcomer(replace, flags.newcomer);
  add_rules(replace, flags.rules);

  CLI::App& remove = catalogue.add(
      group, "remove", "Shut members out, and have them erase their shares", "sherd member remove u5", DryRun::offered,
      [](Administrator& admin, const Flags& given) { return remove_members(admin, given.words, given.rules); });
  remove.add_option("NAME", flags.words, "Members, or \"recovered\"")->type_name("")->required();
  add_rules(remove, flags.rules);
  for (CLI::App* command : {&replace, &remove}) {
    command->add_flag("--accept-partitioned-loss", flags.rules.accept_partitioned_loss,
                      "Go on although the partitioned log is still in an earlier epoch");
  }

  catalogue.add(group, "list", "Show the members", "sherd member list --json", DryRun::no,
                [](Administrator& admin, const Flags&) { return list_members(admin); });
  add_faulty_node_commands(group, catalogue);
}

void add_epoch_commands(CLI::App& app, Catalogue& catalogue) {
  Flags& flags = *catalogue.flags;
  CLI::App& quorum = *app.add_subcommand("quorum", "Change the threshold or the quorums, online");
  quorum.require_subcommand(1)->footer("Example:\n  sherd quorum set --threshold 3");
  CLI::App& set =
      catalogue.add(quorum, "set", "Deal everything afresh under other rules. What is left out stays",
                    "sherd quorum set --threshold 3 --dry-run", DryRun::offered,
                    [](Administrator& admin, const Flags& given) { return set_quorums(admin, given.rules); });
  add_rules(set, flags.rules);
  set.callback([&rules = flags.rules] {
    const InitFlags& given = rules.flags;
    if (rules.majority || given.threshold || given.q1 || given.q2 || given.grid_columns || given.scheme) return;
    throw CLI::ValidationError("give --threshold, --majority, --q1, --q2, --grid or --scheme");
  });

  CLI::App& again = catalogue.add(app, "reshare", "Deal everything afresh, so that old shares are of no use",
                                  "sherd reshare --every 30d", DryRun::offered,
                                  [](Administrator& admin, const Flags& given) { return reshare(admin, given.every); });
  const auto parse = [](std::string_view text) -> std::optional<Duration> {
    if (text == "never") return 0s;
    const std::optional<Duration> time = parse_duration(text);
    return time && *time >= 1s && *time <= 3650 * 24h ? time : std::nullopt;
  };
  add_parsed(again, "--every", flags.every, "And again at this interval, or never", "a time from 1s to 3650d, or never",
             parse)
      ->type_name("TIME");

  CLI::App& leader = *app.add_subcommand("leader", "Move the lead to another trusted node");
  leader.require_subcommand(1)->footer("Example:\n  sherd leader transfer t2");
  catalogue
      .add(leader, "transfer", "Have another trusted node lead", "sherd leader transfer t2", DryRun::offered,
           [](Administrator& admin, const Flags& given) { return transfer_lead(admin, given.name); })
      .add_option("NAME", flags.name, "By default, the one that is least behind")
      ->type_name("");
}

void add_rotation(CLI::App& command, Rotation& rotation) {
  CLI::Option* authority =
      command.add_flag("--ca", rotation.authority, "A new authority, and with it every certificate");
  command.add_flag("--prepare", rotation.prepare, "Stop once both authorities are trusted")->needs(authority);
  CLI::Option* all =
      command.add_flag("--all-nodes", rotation.all_nodes, "Every node's certificate")->excludes(authority);
  CLI::Option* some = add_names(command, "--node", rotation.nodes, "This node's certificate")->excludes(authority, all);
  command.add_flag("--admin", rotation.administrator, "The certificate with which you ask")->excludes(authority);
  add_names(command, "--skip", rotation.skipped, "Leave out a node that is down")->excludes(some);
  add_validity(command, rotation.valid_days, "as before");
  command.callback([&rotation] {
    if (rotation.authority || rotation.all_nodes || rotation.administrator || !rotation.nodes.empty()) return;
    throw CLI::ValidationError("give --ca, --all-nodes, --node or --admin");
  });
}

void add_credential_commands(CLI::App& app, Catalogue& catalogue) {
  Flags& flags = *catalogue.flags;
  CLI::App& group = *app.add_subcommand("credentials", "List, rotate, revoke or issue certificates");
  group.require_subcommand(1)->footer("Example:\n  sherd credentials rotate --ca");

  catalogue.add(group, "list", "Show each node's certificate", "sherd credentials list", DryRun::no,
                [](Administrator& admin, const Flags&) { return list_credentials(admin); });
  add_rotation(
      catalogue.add(group, "rotate", "Renew keys and certificates, online",
                    "sherd credentials rotate --all-nodes --valid-for 365d", DryRun::offered,
                    [](Administrator& admin, const Flags& given) { return rotate_credentials(admin, given.rotation); }),
      flags.rotation);
  catalogue
      .add(group, "revoke", "Shut certificates out for good",
           "sherd credentials revoke 5f1c0e9a7b3d42c8a6e1f09b2d7c4a53", DryRun::offered,
           [](Administrator& admin, const Flags& given) { return revoke_certificates(admin, given.words); })
      .add_option("SERIAL", flags.words, "In hex")
      ->type_name("")
      ->required();

  CLI::App& issue = catalogue.add(
      group, "issue", "Write credentials for a member that is shut out, or for an administrator",
      "sherd credentials issue u3 --out u3-credentials", DryRun::no, [](Administrator& admin, const Flags& given) {
        return given.rotation.administrator
                   ? issue_to_administrator(admin, given.name.value(), given.path)
                   : issue_to_member(admin, given.name.value(), given.path, {given.words, given.rotation.valid_days});
      });
  issue.add_option("NAME", flags.name, "The holder")->type_name("")->required();
  add_folder(issue, "--out", flags.path, "A folder that is empty or does not exist")->required();
  add_validity(issue, flags.rotation.valid_days, "for ever");
  const auto is_host = [](const std::string& host) {
    return Endpoint::parse(host + ":1") || Endpoint::parse("[" + host + "]:1")
               ? ""
               : "expected a host name or an IP address";
  };
  add_names(issue, "--host", flags.words, "A further name or address under which TLS clients dial it")->check(is_host);
  issue.add_flag("--admin", flags.rotation.administrator, "The holder is an administrator")
      ->excludes("--valid-for", "--host");

  CLI::App& kit = catalogue.add(
      group, "kit", "Bring a copy of the recovery kit up to date", "sherd credentials kit /media/safe/recovery-kit",
      DryRun::no, [](Administrator& admin, const Flags& given) { return refresh_kit(admin, given.path); });
  add_file(kit, "FILE", flags.path, "The kit")->required();
}

void add_user_commands(CLI::App& app, Catalogue& catalogue) {
  UserFlags& flags = catalogue.flags->user;
  CLI::App& group = *app.add_subcommand("user", "Manage the named users of the Redis port");
  group.require_subcommand(1)->footer("Example:\n  sherd user list");
  const auto add_edit = [&](const std::string& name, const std::string& purpose, const std::string& example,
                            Catalogue::Work work) -> CLI::App& {
    CLI::App& command = catalogue.add(group, name, purpose, example, DryRun::offered, work);
    command.add_option("NAME", flags.name, "The user")->type_name("")->required();
    add_names(command, "--skip", flags.skipped, "Go on without a trusted node that is down");
    return command;
  };
  const std::string on_password = "Holds the password. If there is none, a random one is written";

  CLI::App& add = add_edit("add", "Add a user",
                           "sherd user add reports --read-only --prefix sales: --password-file reports.password",
                           [](Administrator& admin, const Flags& given) { return add_user(admin, given.user); });
  add_file(add, "--password-file", flags.password_file, on_password)->required();
  add.add_flag("--read-only", flags.read_only, "It may not write");
  add.add_option("--prefix", flags.prefixes, "It may name only keys that start so; may be repeated")
      ->type_name("TEXT")
      ->allow_extra_args(false);

  add_edit("remove", "Remove a user, and close its connections", "sherd user remove reports",
           [](Administrator& admin, const Flags& given) { return remove_user(admin, given.user); });

  CLI::App& rotate =
      add_edit("rotate", "Give a user a second password, or drop the first",
               "sherd user rotate default --password-file new.password\n  sherd user rotate default --finish",
               [](Administrator& admin, const Flags& given) { return rotate_password(admin, given.user); });
  add_file(rotate, "--password-file", flags.password_file, on_password);
  rotate.add_flag("--finish", flags.finish, "Keep only the newest password")->excludes("--password-file");
  rotate.callback([&flags] {
    if (!flags.finish && flags.password_file.empty()) throw CLI::ValidationError("give --password-file or --finish");
  });

  catalogue.add(group, "list", "Show the users and their rights", "sherd user list --json", DryRun::no,
                [](Administrator& admin, const Flags&) { return list_users(admin); });
}

void add_tenant_commands(CLI::App& app, Catalogue& catalogue) {
  NewTenant& tenant = catalogue.flags->tenant;
  CLI::App& group = *app.add_subcommand("tenant", "Give access to one tenant's part of the partitioned keyspace");
  group.require_subcommand(1)->footer("Example:\n  sherd tenant add shop --out shop-bundle");
  CLI::App& add =
      catalogue.add(group, "add", "Write a bundle for a tenant's dealers, with a new certificate",
                    "sherd tenant add shop --out shop-bundle", DryRun::no,
                    [](Administrator& admin, const Flags& given) { return add_tenant(admin, given.tenant); });
  add.add_option("NAME", tenant.name, "The tenant, which may exist already")->type_name("")->required();
  const auto parse = [](const std::string& text) { return text.empty() ? std::nullopt : std::optional(text); };
  add_parsed(add, "--out", tenant.out, "For its bundle (default: in the cluster's folder)", "a folder", parse)
      ->type_name("DIR");
  add_validity(add, tenant.valid_days, "for ever");
  add.get_option("--valid-for")->description("How long its certificate lasts (default for ever)");
}

void add_access_commands(CLI::App& app, Catalogue& catalogue) {
  AccessFlags& flags = catalogue.flags->access;
  CLI::App& group = *app.add_subcommand("access", "Set what tenants may do in a Byzantine cluster, online");
  group.require_subcommand(1)->footer("Example:\n  sherd access set auditor shop read");
  CLI::App& set = catalogue.add(
      group, "set", "Give a tenant exactly these rights in a keyspace", "sherd access set till shop add,random",
      DryRun::no, [](Administrator& admin, const Flags& given) { return set_access(admin, given.access); });
  CLI::App& reset =
      catalogue.add(group, "reset", "Drop a rule: a tenant has every right in its own keyspace, and none elsewhere",
                    "sherd access reset till shop", DryRun::no,
                    [](Administrator& admin, const Flags& given) { return reset_access(admin, given.access); });
  for (CLI::App* command : {&set, &reset}) {
    command->add_option("TENANT", flags.tenant, "The name in its certificate")->type_name("")->required();
    command->add_option("KEYSPACE", flags.keyspace, "Named after the tenant that owns it")->type_name("")->required();
  }
  const auto checked = [](const std::string& text) {
    return dealer::parse_rights(text) ? std::optional(text) : std::nullopt;
  };
  add_parsed(set, "RIGHTS", flags.rights, "Any of read,write,add,random, with commas; or all, or none",
             "rights: some of read,write,add,random, or all, or none", checked)
      ->type_name("")
      ->required();
  catalogue.add(group, "list", "Show the rules", "sherd access list --json", DryRun::no,
                [](Administrator& admin, const Flags&) { return list_access(admin); });
  CLI::App& memory = catalogue.add(
      group, "memory", "Show or set what the records may take on each node", "sherd access memory 4GiB", DryRun::no,
      [](Administrator& admin, const Flags& given) { return limit_memory(admin, given.access); });
  // Catches a size whose unit was forgotten, which would refuse every write.
  const auto parse = [](std::string_view text) {
    const std::optional<size_t> bytes = parse_size(text);
    return bytes >= 64 * KiB ? bytes : std::nullopt;
  };
  add_parsed(memory, "SIZE", flags.memory_bytes, "The new limit", "a size from 64KiB, such as 512MiB", parse)
      ->type_name("");
}

}  // namespace

std::vector<Command> add_admin_commands(CLI::App& app) {
  Catalogue catalogue;
  add_member_commands(app, catalogue);
  add_epoch_commands(app, catalogue);
  add_credential_commands(app, catalogue);
  add_user_commands(app, catalogue);
  add_tenant_commands(app, catalogue);
  add_access_commands(app, catalogue);
  return std::move(catalogue.commands);
}

}  // namespace sherd::cli
