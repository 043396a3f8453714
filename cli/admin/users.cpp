#include "cli/admin/users.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/randomness.hpp"
#include "cli/cluster_folder.hpp"
#include "cli/console.hpp"
#include "node/config/text_file.hpp"
#include "node/config/users_file.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;
using sidecar::PasswordHash;
using sidecar::User;
using sidecar::Users;

bool is_trusted(const Member& member) { return member.trusted; }

PasswordHash hashed(const std::string& password) {
  return PasswordHash::of(password, SystemRandomness().draw<PasswordHash::Salt>());
}

/// The latest list that the trusted nodes have. It takes all of them, or an edit could undo one that only the absent
/// know.
class Roster {
 public:
  Roster(Administrator& admin, const ClusterReport& report, const std::vector<std::string>& skipped)
      : admin_(admin), keepers_(Administrator::everyone_but(skipped, report, is_trusted)) {
    if (keepers_.empty()) throw NoLeader("no trusted node is up");
    for (const NodeReport& node : keepers_) {
      Users held = parse_users(admin.perform(node, {Chore::Kind::users}));
      if (held.revision > users.revision) users = std::move(held);
    }
  }

  User& named(const std::string& name) {
    const auto found = std::ranges::find(users.all, name, &User::name);
    if (found == users.all.end()) throw Error("there is no user \"{}\". See `sherd user list`", name);
    return *found;
  }

  Outcome publish(const std::string& name, const std::string& result) {
    const Facts facts{{"dry_run", admin_.options().dry_run}, {"user", name}};
    ++users.revision;
    const std::string text = format_users(users);
    if (admin_.options().dry_run) return {"Nothing was changed. Otherwise: " + result, facts};
    for (const NodeReport& node : keepers_) {
      if (admin_.perform(node, {Chore::Kind::users, text}) != text)
        throw Error("another administrator has changed the users meanwhile. Look at them, and try again");
    }
    return {result, facts};
  }

  Users users;

 private:
  Administrator& admin_;
  std::vector<NodeReport> keepers_;
};

std::string read_long_password(const fs::path& file) {
  std::string password = read_password_file(file);
  if (password.size() < limits::least_password_bytes) {
    throw Error(
        "the password in {} has fewer than {} bytes. Name a file that does not exist, and a random one is written "
        "there",
        file.string(), limits::least_password_bytes);
  }
  return password;
}

std::string obtain_password(const Administrator& admin, const fs::path& file) {
  if (!may_exist(file)) {
    if (admin.options().dry_run) return new_password_file();
    replace_file(file, new_password_file(), FileAccess::secret);
    show_progress(fmt::format("wrote a new password to {}", file.string()));
  }
  return read_long_password(file);
}

/// New bundles and `sherd bench` take the default user's password from the cluster's folder.
void record_if_default(const Administrator& admin, const std::string& name, const std::string& password) {
  if (name != sidecar::default_user || admin.options().dry_run) return;
  replace_file(admin.options().folder / cluster_files::password, password + "\n", FileAccess::secret);
}

std::string describe_rights(const User& user) {
  std::vector<std::string> prefixes(user.prefixes.size());
  std::ranges::transform(user.prefixes, prefixes.begin(),
                         [](const std::string& each) { return shell_word(printable(each, limits::key_bytes)); });
  return fmt::format(
      "{} {}", user.read_only ? "read" : "read and write",
      prefixes.empty() ? "every key" : fmt::format("keys that start with {}", fmt::join(prefixes, " or ")));
}

}  // namespace

Outcome add_user(Administrator& admin, const UserFlags& flags) {
  const auto plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (flags.name.empty() || flags.name.size() > limits::name_bytes || !std::ranges::all_of(flags.name, plain)) {
    throw Error("a user's name has 1 to {} printable letters, and no space", limits::name_bytes);
  }
  if (std::ranges::any_of(flags.prefixes, &std::string::empty))
    throw Error("an empty --prefix would allow every key. Leave it out if that is meant");
  Roster roster(admin, admin.survey(), flags.skipped);
  if (roster.users.find(flags.name) != nullptr)
    throw Error("{} is a user already. Remove it first, or rotate its password", flags.name);

  const std::string password = obtain_password(admin, flags.password_file);
  User& user = roster.users.all.emplace_back(User{
      .name = flags.name, .passwords = {hashed(password)}, .read_only = flags.read_only, .prefixes = flags.prefixes});
  SystemRandomness().fill(user.id);
  Outcome outcome = roster.publish(flags.name, fmt::format("{} may {}.", flags.name, describe_rights(user)));
  record_if_default(admin, flags.name, password);
  return outcome;
}

Outcome remove_user(Administrator& admin, const UserFlags& flags) {
  Roster roster(admin, admin.survey(), flags.skipped);
  roster.named(flags.name);
  std::erase_if(roster.users.all, [&](const User& user) { return user.name == flags.name; });
  return roster.publish(
      flags.name, fmt::format("{} is removed, and its connections are closed.{}", flags.name,
                              flags.name == sidecar::default_user ? " Each node's password file holds again." : ""));
}

Outcome rotate_password(Administrator& admin, const UserFlags& flags) {
  Roster roster(admin, admin.survey(), flags.skipped);
  const fs::path first_password = admin.options().folder / cluster_files::password;
  if (flags.name == sidecar::default_user && roster.users.find(flags.name) == nullptr && may_exist(first_password)) {
    // Its id stays zero, like that of the connections which gave the password of a node's file.
    roster.users.all.push_back({.name = flags.name, .passwords = {hashed(read_password_file(first_password))}});
  }
  std::vector<PasswordHash>& passwords = roster.named(flags.name).passwords;
  if (flags.finish) {
    passwords = {passwords.back()};
    return roster.publish(flags.name, fmt::format("Only the newest password of {} is accepted.", flags.name));
  }
  if (passwords.size() > 1 &&
      !(may_exist(flags.password_file) && passwords.back().matches(read_password_file(flags.password_file)))) {
    throw Error("{0} has two passwords already. First run `sherd user rotate {0} --finish`", flags.name);
  }
  const std::string password = obtain_password(admin, flags.password_file);
  if (passwords.front().matches(password))
    throw Error("{} holds the present password. Name a file that does not exist", flags.password_file.string());
  passwords = {passwords.front(), hashed(password)};
  Outcome outcome = roster.publish(
      flags.name,
      fmt::format("Both passwords are accepted. Once its clients have the new one: sherd user rotate {} --finish",
                  shell_word(flags.name)));
  record_if_default(admin, flags.name, password);
  return outcome;
}

Outcome list_users(Administrator& admin) {
  const ClusterReport report = admin.survey();
  std::vector<std::string> down;
  for (const NodeReport& node : report.nodes) {
    if (!node.status) down.push_back(node.member.name);
  }
  const Roster roster(admin, report, down);
  std::vector<Row> rows{{"USER", "PASSWORDS", "MAY"}};
  std::vector<Fact> users;
  for (const User& user : roster.users.all) {
    rows.push_back({user.name, std::to_string(user.passwords.size()), describe_rights(user)});
    users.emplace_back(Facts{{"name", user.name},
                             {"read_only", user.read_only},
                             {"prefixes", user.prefixes},
                             {"passwords", user.passwords.size()}});
  }
  std::string table = align(rows);
  table.pop_back();
  return {users.empty() ? "There are no named users." : std::move(table), {{"users", users}}};
}

}  // namespace sherd::cli
