#include "cli/console.hpp"
#include "cli/sqlite/sqlite.hpp"
#include "client/sqlite/replica.hpp"

namespace sherd::cli {

Outcome report_sqlite_status(const SqliteOptions& options) {
  const std::filesystem::path database = sqlite::resolve_database(options.file);
  if (!std::filesystem::exists(database.string().append(sqlite::Ledger::suffix)))
    throw Error("{} has not been replicated from here", database.string());
  const sqlite::Ledger ledger(database);
  const sqlite::Link link = ledger.link();
  const sqlite::Lag lag = lag_of(ledger);
  const bool halted = ledger->halted;
  const char* state = halted                                            ? "halted"
                      : !ledger.another_has(sqlite::Ledger::Role::user) ? "stopped"
                      : link.claimed                                    ? "writer"
                                                                        : "unclaimed";
  const char* mode = ledger->asynchronous ? "async" : "sync";
  const uint64_t bypasses = ledger->bypasses;

  std::vector<Row> rows{
      {"Name", fmt::format("{}, generation {}", ledger->name.get(), link.generation)},
      {"State", halted ? "halted: " + ledger->halt_cause.get() : state},
      {"Mode", mode},
      {"Lag", fmt::format("{}, {} bytes, {} ms", count_of(lag.commits, "commit"), lag.bytes, lag.age_ms)},
      {"Bypasses", std::to_string(bypasses)}};
  return {align(rows),
          {{"name", ledger->name.get()},
           {"generation", link.generation},
           {"state", state},
           {"cause", halted ? Fact(ledger->halt_cause.get()) : Fact()},
           {"mode", mode},
           {"lag_commits", lag.commits},
           {"lag_bytes", lag.bytes},
           {"lag_ms", lag.age_ms},
           {"bypasses", bypasses}}};
}

}  // namespace sherd::cli
