#include <ctime>

#include "cli/console.hpp"
#include "cli/sqlite/sqlite.hpp"
#include "client/sqlite/rebuild.hpp"

namespace sherd::cli {
namespace {

std::string format_time(uint64_t unix_ms) {
  const auto seconds = static_cast<time_t>(unix_ms / 1000);
  tm parts{};
  std::array<char, 32> text{};
  if (gmtime_r(&seconds, &parts) != nullptr) std::strftime(text.data(), text.size(), "%FT%TZ", &parts);
  return text.data();
}

uint64_t bytes_of(const sqlite::RecordHeader& head) { return uint64_t{head.page_count} * head.page_size; }

Facts facts_of(uint64_t generation, const sqlite::RecordHeader& head) {
  return {{"generation", generation},
          {"bytes", bytes_of(head)},
          {"last_commit", format_time(head.unix_ms)},
          {"checksum", fmt::format("{:016x}", head.checksum)}};
}

Outcome with_cluster(const SqliteOptions& options, const std::function<Outcome(sqlite::Generations&)>& work) {
  sqlite::Generations generations(sqlite_settings(options));
  try {
    return work(generations);
  } catch (const sqlite::StreamError& error) {
    if (error.is_outage()) throw NoLeader("{}", error.what());
    throw;
  }
}

}  // namespace

Outcome restore_sqlite(const SqliteOptions& options) {
  const std::filesystem::path out = std::filesystem::absolute(options.file);
  sqlite::Rebuild::require_vacant(out);
  if (!std::filesystem::is_directory(out.parent_path()))
    throw Error("there is no folder {}", out.parent_path().string());
  return with_cluster(options, [&](sqlite::Generations& generations) {
    const auto found = options.generation ? generations.inspect(*options.generation) : generations.current();
    if (options.generation && (!found || !found->head))
      throw Error("{} has no generation {}. --list shows those that it has", options.name, *options.generation);
    if (!found) throw Error("the cluster has no database named {}", options.name);
    sqlite::Rebuild rebuild(generations, found->number, out);
    rebuild.give_name();
    const sqlite::RecordHeader& head = rebuild.head();
    Facts facts = facts_of(found->number, head);
    facts.emplace_back("file", out.string());
    return Outcome{fmt::format("Restored generation {} of {} to {}: {} bytes, last committed at {}.", found->number,
                               options.name, options.file.string(), bytes_of(head), format_time(head.unix_ms)),
                   facts};
  });
}

Outcome list_sqlite_generations(const SqliteOptions& options) {
  return with_cluster(options, [&](sqlite::Generations& generations) {
    std::vector<Row> rows{{"GENERATION", "BYTES", "STREAM BYTES", "LAST COMMIT"}};
    std::vector<Fact> list;
    for (const uint64_t number : generations.numbers()) {
      const std::optional<sqlite::Generation> found = generations.inspect(number);
      if (!found || !found->head) continue;
      const uint64_t stream_bytes = found->stream.record_bytes + found->stream.snapshot_bytes;
      rows.push_back({std::to_string(number), std::to_string(bytes_of(*found->head)), std::to_string(stream_bytes),
                      format_time(found->head->unix_ms)});
      Facts facts = facts_of(number, *found->head);
      facts.emplace_back("stream_bytes", stream_bytes);
      list.emplace_back(std::move(facts));
    }
    if (list.empty()) throw Error("the cluster has no database named {}", options.name);
    return Outcome{align(rows), {{"generations", std::move(list)}}};
  });
}

}  // namespace sherd::cli
