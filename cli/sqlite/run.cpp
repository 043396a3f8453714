#include <sys/time.h>

#include "cli/console.hpp"
#include "cli/resp_ports.hpp"
#include "cli/sqlite/sqlite.hpp"
#include "cli/sqlite/watch.hpp"
#include "client/sqlite/drainer.hpp"

namespace sherd::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* shim_name = "libsherd-sqlite.so";

sqlite::Library linked_sqlite() {
  sqlite::Library library;
#define SHERD_LINK(name) library.name = sqlite3_##name;
  SHERD_SQLITE_FUNCTIONS(SHERD_LINK)
  return library;
}

fs::path find_shim() {
  const fs::path own = fs::read_symlink("/proc/self/exe").parent_path();
  const fs::path installed = own.parent_path() / "lib/sherd";
  for (const fs::path& folder : {own, installed}) {
    if (access((folder / shim_name).c_str(), R_OK) == 0) return folder / shim_name;
  }
  throw Error("cannot find {} in {} or {}. It must be built or installed with sherd", shim_name, own.string(),
              installed.string());
}

std::string appended(const char* variable, const std::string& item) {
  const char* before = std::getenv(variable);
  return fmt::format("{}={}{}{}", variable, before != nullptr ? before : "",
                     before != nullptr && *before != 0 ? ":" : "", item);
}

std::vector<std::string> preload_variables() {
  const fs::path shim = find_shim();
  if (shim.native().find_first_of(":;$") != std::string::npos)
    throw Error("{} cannot be preloaded, since the loader gives a meaning to ':', ';' and '$'", shim.string());
  if (shim.native().find(' ') == std::string::npos) return {appended("LD_PRELOAD", shim)};
  // LD_PRELOAD splits at spaces, and the search path does not.
  return {appended("LD_PRELOAD", shim_name), appended("LD_LIBRARY_PATH", shim.parent_path())};
}

}  // namespace

sqlite::Settings sqlite_settings(const SqliteOptions& options) {
  sqlite::require_valid_name(options.name);
  const ClusterAccess access = find_cluster_access(options.cluster, "sqlite");
  sqlite::Settings settings{.name = options.name,
                            .asynchronous = options.asynchronous,
                            .timeout = options.commit_timeout,
                            .access = {{"addresses", access.addresses}}};
  if (access.password) settings.access["password"] = *access.password;
  if (!access.tls_authority.empty()) settings.access["tls-authority"] = access.tls_authority;
  return settings;
}

int run_with_sqlite(const SqliteOptions& options) {
  give_up_after(options.timeout, options.json);
  std::vector<std::string> variables = preload_variables();
  sqlite::Settings settings = sqlite_settings(options);
  settings.database = sqlite::resolve_database(options.file);
  if (fs::exists(settings.database) && !fs::is_regular_file(settings.database))
    throw Error("{} is not a file", settings.database.string());
  if (const char* outer = std::getenv("SHERD_SQLITE_DB"); outer != nullptr && *outer != 0 && outer != settings.database)
    throw Error("a program can have one replicated database, and SHERD_SQLITE_DB already names {}", outer);
  std::ranges::move(settings.variables(), std::back_inserter(variables));

  const sqlite::Library library = linked_sqlite();
  sqlite::Replica replica(settings);
  enter_session(replica, library, options.keep);
  replica.ledger.require_running();
  replica.ledger.take_role(sqlite::Ledger::Role::supervisor);
  const itimerval no_timer{};
  setitimer(ITIMER_REAL, &no_timer, nullptr);

  Watch watch(replica, library);
  Program program(options.command, std::move(variables));
  std::optional<sqlite::Drainer> drainer;
  if (settings.asynchronous) drainer.emplace(replica);
  watch.start(program);
  const int status = program.wait();
  const bool was_protected = watch.finish();
  drainer.reset();
  if (!was_protected) {
    throw Error(
        "{} was NOT protected: it changed {} without Sherd, so its commits did not wait for the cluster. It may "
        "have SQLite linked in statically, or have dropped LD_PRELOAD. Such a program must load {} as an "
        "extension",
        options.command.front(), settings.database.string(), find_shim().string());
  }
  return Program::imitate(status);
}

}  // namespace sherd::cli
