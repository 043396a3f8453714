#include "cli/import/import.hpp"

#include <charconv>

#include "base/limits.hpp"
#include "cli/console.hpp"
#include "cli/import/copier.hpp"
#include "cli/resp_ports.hpp"

namespace sherd::cli {
namespace {

using namespace importing;

constexpr Duration progress_interval = 2s;

Target::Settings settings_for(const ImportOptions& options) {
  ClusterAccess access{.addresses = options.addresses};
  if (options.addresses.empty()) access = find_cluster_access(options.cluster, "import");
  if (!options.authority.empty()) access.tls_authority = options.authority;
  Target::Settings settings{{"addresses", access.addresses}, {"tls-authority", access.tls_authority}};
  if (options.user) settings.emplace_back("user", *options.user);
  if (access.password) settings.emplace_back("password", *access.password);
  if (!options.password_file.empty()) settings.emplace_back("password-file", options.password_file);
  return settings;
}

/// From INFO's lines such as "db3:keys=1,expires=0".
std::vector<uint32_t> databases_in(std::string_view info) {
  constexpr std::string_view label = "\ndb";
  std::vector<uint32_t> databases;
  for (size_t found = 0; (found = info.find(label)) != std::string_view::npos;) {
    info.remove_prefix(found + label.size());
    uint32_t number = 0;
    const auto [end, error] = std::from_chars(info.begin(), info.end(), number);
    if (error != std::errc{} || !std::string_view(end, info.end()).starts_with(":keys=")) continue;
    databases.push_back(number);
    const std::string_view line = info.substr(0, info.find('\r'));
    if (line.find(",subexpiry=") != std::string_view::npos && line.find(",subexpiry=0") == std::string_view::npos) {
      throw Error("database {} of the source has hash fields that expire, and in Sherd only keys do", number);
    }
  }
  return databases;
}

void require_empty(const Target::Settings& settings, const TimeLimit& limit) {
  for (uint32_t database = 0; database < limits::databases; ++database) {
    const auto keys = static_cast<size_t>(Target(settings, database, limit).ask({"DBSIZE"}));
    if (keys == 0) continue;
    throw Error(
        "the cluster's database {} already has {}. Say what becomes of a key that both have, with "
        "--existing keep or --existing replace",
        database, count_of(keys, "key"));
  }
}

/// From INFO before and after. Nothing if it does not tell, or a save has reset its count.
std::optional<bool> has_changed(std::string_view before, std::string_view after) {
  const auto same = [&](std::string_view name) {
    return Source::field_of(before, name) == Source::field_of(after, name);
  };
  constexpr std::string_view changes = "rdb_changes_since_last_save";
  if (Source::field_of(before, changes).empty() || !same("rdb_last_save_time") || !same("rdb_saves"))
    return std::nullopt;
  return !same(changes);
}

std::string describe(const Tally& tally) {
  std::string text = "Copied " + count_of(tally.copied, "key") + ".";
  if (tally.kept != 0) text += fmt::format(" Kept {} that the cluster already had.", tally.kept);
  if (tally.vanished != 0) text += fmt::format(" {} expired or were removed meanwhile.", tally.vanished);
  if (tally.left_out != 0) text += fmt::format(" Left out {}.", tally.left_out);
  return text;
}

std::string describe_left_out(const Tally& tally) {
  return fmt::format("{} could not be copied", count_of(tally.left_out, "key"));
}

Outcome conclude(const Tally& tally, std::string_view info_before, std::string_view info_after) {
  const std::optional<bool> changed = has_changed(info_before, info_after);
  const bool shard = Source::field_of(info_before, "cluster_enabled") == "1";
  const bool cut_off = Source::field_of(info_before, "master_link_status") == "down";
  Outcome outcome{describe(tally),
                  {{"copied", tally.copied},
                   {"kept", tally.kept},
                   {"vanished", tally.vanished},
                   {"left_out", tally.left_out},
                   {"reasons", tally.reasons},
                   {"source_changed", changed ? Fact(*changed) : Fact()},
                   {"source_is_shard", shard},
                   {"source_is_cut_off", cut_off}}};
  if (changed.value_or(true)) {
    outcome.text += changed ? "\nThe source was written to meanwhile, so" : "\nIf the source was written to meanwhile,";
    outcome.text += " the copy is not of one moment, and may lack those writes.";
  }
  if (shard) outcome.text += "\nThe source is one node of a Redis Cluster. Import each of the other masters too.";
  if (cut_off) outcome.text += "\nThe source is a replica that is not in step with its master, so it may lack keys.";
  if (tally.left_out != 0) outcome.facts.emplace_back("error", describe_left_out(tally));
  return outcome;
}

Outcome import_all(const ImportOptions& options, const TimeLimit& limit, Tally& tally) {
  const Target::Settings settings = settings_for(options);
  Source source(options, limit);
  const std::string info = source.ask({"INFO"}).text;
  if (info.find("# Keyspace") == std::string::npos) throw Error("the source's INFO does not list its databases");
  if (Source::field_of(info, "loading") == "1") throw Error("the source is still loading its data. Try again later");
  const std::vector<uint32_t> databases = databases_in(info);
  if (options.existing == Existing::refuse) require_empty(settings, limit);

  Instant report_at = SystemClock().now() + progress_interval;
  const auto report = [&] {
    if (SystemClock().now() < report_at) return;
    report_at = SystemClock().now() + progress_interval;
    show_progress(fmt::format("Copied {} so far", count_of(tally.copied, "key")));
  };
  try {
    for (const uint32_t database : databases) {
      std::optional<Target> target;
      if (database < limits::databases) target.emplace(settings, database, limit);
      Copier(source, target ? &*target : nullptr, database, options.existing, tally).copy(report);
    }
  } catch (const std::exception&) {
    complain(
        fmt::format("the import stops unfinished, after {} or more. Each key in the cluster is whole. To go on, "
                    "run it again with --existing keep or --existing replace",
                    count_of(tally.copied, "key")));
    throw;
  }
  return conclude(tally, info, source.ask({"INFO"}).text);
}

}  // namespace

ExitCode run_import(const ImportOptions& options, std::optional<Duration> timeout, bool json) {
  bench::catch_interrupts();
  const TimeLimit limit{timeout ? SystemClock().now() + *timeout : never};
  Tally tally;
  present(json, [&] { return import_all(options, limit, tally); });
  if (tally.left_out == 0) return success;
  complain(describe_left_out(tally));
  return failure;
}

}  // namespace sherd::cli
