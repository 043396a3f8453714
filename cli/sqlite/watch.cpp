#include "cli/sqlite/watch.hpp"

#include "cli/console.hpp"

namespace sherd::cli {
namespace {

constexpr Duration interval = 500ms;
constexpr Duration lock_patience = 1s;
/// A script may copy a database into place just before it starts the real program.
constexpr unsigned polls_until_stop = 3;
constexpr unsigned polls_until_kill = polls_until_stop + 20;

}  // namespace

Watch::Watch(sqlite::Replica& replica, const sqlite::Library& library)
    : replica_(replica),
      library_(library),
      opens_at_start_(replica.ledger->opens),
      checksum_at_start_(replica.ledger->confirmed.checksum),
      first_(look()),
      last_(first_) {}

Watch::Look Watch::look() const {
  const auto stamp = [&](std::string_view suffix) {
    const sqlite::FileStamp found = sqlite::stamp_of(replica_.settings.beside(suffix));
    // A reader makes an empty log.
    return found.size == 0 ? sqlite::FileStamp{} : found;
  };
  return {replica_.ledger->touches, stamp(""), stamp("-wal")};
}

bool Watch::has_changed_since(const Look& earlier) const {
  const Look now = look();
  return (now.database != earlier.database || now.log != earlier.log) && replica_.ledger->touches == earlier.touches;
}

void Watch::start(const Program& program) {
  thread_ = std::jthread([this, &program](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any pause;
    while (!pause.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
      poll();
      if (polls_unprotected_ == polls_until_stop) program.send(SIGTERM);
      if (polls_unprotected_ == polls_until_kill) program.send(SIGKILL);
    }
  });
}

void Watch::poll() {
  try {
    const Look now = look();
    owed_ = owed_ || has_changed_since(last_);
    last_ = now;
    if (owed_) owed_ = !catch_up();
  } catch (const std::exception& error) {
    if (std::exchange(last_failure_, error.what()) != error.what()) complain(error.what());
  }
  if (polls_unprotected_ >= polls_until_stop || has_gone_round()) ++polls_unprotected_;
}

bool Watch::catch_up() {
  try {
    sqlite::catch_up(replica_, library_, lock_patience);
    return true;
  } catch (const std::exception& error) {
    if (std::exchange(last_failure_, error.what()) != error.what())
      complain(fmt::format("the cluster may differ from {}: {}", replica_.settings.database.string(), error.what()));
    return false;
  }
}

bool Watch::has_gone_round() const {
  const sqlite::Ledger& ledger = replica_.ledger;
  return ledger->opens == opens_at_start_ && ledger->touches == first_.touches &&
         (owed_ || ledger->confirmed.checksum != checksum_at_start_);
}

bool Watch::finish() {
  thread_ = {};
  owed_ = owed_ || has_changed_since(last_);
  // With others still at work, their next commit does the same. Without a claim, nothing has been committed.
  const bool can_commit = replica_.settings.asynchronous || replica_.ledger.link().claimed;
  const bool last_out = !replica_.ledger.another_has(sqlite::Ledger::Role::user);
  if (owed_ || (last_out && can_commit && !replica_.ledger->halted)) owed_ = !catch_up() && owed_;
  return polls_unprotected_ < polls_until_stop && !has_gone_round();
}

}  // namespace sherd::cli
