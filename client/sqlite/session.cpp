#include "client/sqlite/session.hpp"

#include <fcntl.h>

#include <thread>

#include "client/sqlite/held_database.hpp"
#include "client/sqlite/rebuild.hpp"

namespace sherd::sqlite {
namespace {

namespace fs = std::filesystem;

constexpr Duration lock_patience = 10s;

enum class Local : uint8_t { present, missing, damaged };

std::string boot_id() {
  std::array<uint8_t, 36> text{};
  PlainFile("/proc/sys/kernel/random/boot_id", O_RDONLY).read(0, text);
  return std::string(text_of(text));
}

void distrust(Replica& replica, Origin origin) {
  Link link = replica.ledger.link();
  link.origin = std::max(link.origin, origin);
  link.base = 0;
  replica.ledger.save(link);
  replica.outbox.drop_all();
}

void renew_ledger(Replica& replica) {
  replica.ledger.reset(replica.settings.name);
  replica.ledger->boot.set(boot_id());
  replica.ledger->asynchronous = replica.settings.asynchronous;
  replica.outbox.drop_all();
}

void reopen_ledger(Replica& replica) {
  Ledger& ledger = replica.ledger;
  const std::string boot = boot_id();
  if (ledger->name.get() != replica.settings.name) {
    renew_ledger(replica);
  } else if (ledger->boot.get() != boot) {
    distrust(replica, ledger->asynchronous || !replica.outbox.empty() ? Origin::rebooted_ahead : Origin::rebooted);
    ledger->confirmed = {.file = ledger->confirmed.file};
  }
  Link link = ledger.link();
  link.claimed = false;
  ledger.save(link);
  ledger->boot.set(boot);
  ledger->asynchronous = replica.settings.asynchronous;
  ledger->confirmed.sure = false;
  ledger->snapshot = {};
  ledger->halted = false;
  ledger->bypasses = 0;
}

/// Leaves the ledger describing these pages, and the link saying how they came about. Or finds them damaged.
Local survey(Replica& replica, const Pages& pages, Keep keep) {
  Ledger& ledger = replica.ledger;
  Confirmed& confirmed = ledger->confirmed;
  const FileIdentity file = stamp_of(replica.settings.database).identity;
  std::vector<uint64_t> found(size_t{pages.count()} + 1);
  const std::span<uint64_t> hashes = ledger.hashes(pages.count());
  bool unchanged = pages.page_size() == confirmed.page_size && pages.count() == confirmed.page_count;
  uint64_t checksum = 0;
  for (size_t number = 1; number < found.size(); ++number) {
    const auto page = static_cast<PageNumber>(number);
    checksum += found[number] = pages.hash(page);
    unchanged = unchanged && (found[number] == (hashes[number] & ~Ledger::mark) || pages.is_free(page));
  }

  const bool explained = file == confirmed.file && (unchanged || checksum == confirmed.sent_checksum);
  if (!explained && file == confirmed.file && confirmed.is_fragile() && confirmed.page_count != 0 &&
      keep != Keep::local)
    return Local::damaged;
  confirmed.writing = false;
  confirmed.fragile_salt = 0;
  if (!explained) {
    const bool same_line = file == confirmed.file && pages.change_counter() >= confirmed.change_counter;
    distrust(replica, same_line ? Origin::edited : Origin::foreign);
    // A copy of the whole folder must not pass for the original.
    if (file != confirmed.file && confirmed.file != FileIdentity{}) renew_ledger(replica);
  }
  if (!explained || !unchanged) {
    confirmed.page_count = 0;
    std::ranges::copy(found, hashes.begin());
    confirmed = {file, pages.page_size(), pages.count(), pages.change_counter(), checksum};
  }
  if (Link link = ledger.link(); !link.outbox_whole) {
    link.base = replica.outbox.empty() ? confirmed.checksum : 0;
    ledger.save(link);
  }
  return Local::present;
}

Local examine(Replica& replica, const Library& library, Keep keep) {
  if (stamp_of(replica.settings.database).size == 0) return Local::missing;
  try {
    const HeldDatabase held(library, replica.settings.database, lock_patience);
    if (held.pages().count() == 0) return Local::missing;
    return survey(replica, held.pages(), keep);
  } catch (const DamagedDatabase& error) {
    warn(error.what());
    return Local::damaged;
  }
}

void set_aside(const Settings& settings) {
  const std::string aside = fmt::format("{}.set-aside-{}", settings.database.string(), unix_ms_now());
  bool kept = false;
  // The database goes first, so that it is never found here without its journal.
  for (const char* suffix : {"", "-wal", "-journal"}) {
    const fs::path path = settings.beside(suffix);
    if (stamp_of(path).size == 0) {
      fs::remove(path);
    } else {
      fs::rename(path, aside + suffix);
      kept = true;
    }
  }
  fs::remove(settings.beside("-shm"));
  if (kept) warn(fmt::format("the cluster's {} replaces the local files, which are kept as {}*", settings.name, aside));
}

void restore(Replica& replica, const Library& library, Local local) {
  const Settings& settings = replica.settings;
  const std::optional<Generation> current = replica.generations.current();
  if (!current) return;
  warn(fmt::format("restoring generation {} of {} to {}", current->number, settings.name, settings.database.string()));
  Rebuild rebuild(replica.generations, current->number, settings.database);
  // Whoever else has it open would go on using the old file.
  if (local == Local::present)
    const HeldDatabase unused(library, settings.database, lock_patience, HeldDatabase::Against::everyone);
  set_aside(settings);
  distrust(replica, Origin::foreign);
  replica.ledger->confirmed = {};
  rebuild.give_name();
}

Refusal conflict(const Settings& settings) {
  return Refusal(
      "{} is not the database that the cluster has as {}: it is an old copy, or another one, or each has commits that "
      "the other lacks. Nothing was changed. Choose with `sherd sqlite run --keep cluster`, which sets the file aside, "
      "or `--keep local`, which makes it a new generation",
      settings.database.string(), settings.name);
}

/// With no usable database here, the outbox may hold the only copy of its last commits.
void rescue_outbox(Replica& replica) {
  if (!replica.outbox.empty()) {
    const Verdict verdict =
        claim(replica.generations, replica.ledger, {.may_found = replica.ledger.link().outbox_whole});
    if (verdict == Verdict::behind || verdict == Verdict::conflict) {
      warn(fmt::format("{} unsent commits are dropped, since another writer has taken over {}",
                       lag_of(replica.ledger).commits, replica.settings.name));
    } else {
      while (!replica.outbox.empty()) replica.drain_some();
    }
  }
  distrust(replica, Origin::rebooted);
}

/// Whether the session is now the writer. If not, the database has been restored, and is to be examined afresh.
bool agree(Replica& replica, const Library& library, Local local, Keep keep) {
  const Origin origin = replica.ledger.link().origin;
  if (local == Local::damaged) {
    const bool after_crash =
        origin == Origin::rebooted || origin == Origin::rebooted_ahead || replica.ledger->confirmed.is_fragile();
    if (replica.outbox.empty() && !replica.generations.current())
      throw Refusal("{} is damaged, and the cluster has no {}", replica.settings.database.string(),
                    replica.settings.name);
    if (!after_crash && keep != Keep::cluster)
      throw Refusal("{} is damaged. `sherd sqlite run --keep cluster` sets it aside and restores the cluster's",
                    replica.settings.database.string());
  }
  if (local != Local::present) rescue_outbox(replica);
  if (local == Local::missing) replica.ledger->confirmed = {};
  const Verdict verdict = claim(replica.generations, replica.ledger, {keep, local != Local::present});
  if (verdict == Verdict::conflict) throw conflict(replica.settings);
  if (verdict == Verdict::behind) restore(replica, library, local);
  return verdict != Verdict::behind;
}

void begin_session(Replica& replica, const Library& library, Keep keep) {
  Ledger& ledger = replica.ledger;
  const Settings& settings = replica.settings;
  reopen_ledger(replica);
  for (bool announced = false;;) {
    const Local local = examine(replica, library, keep);
    ledger.sync();
    try {
      if (agree(replica, library, local, keep)) break;
      // If they differ again, another writer has been at work since.
      keep = Keep::cluster;
    } catch (const StreamError& error) {
      if (!error.is_outage()) throw;
      if (local == Local::present && keep == Keep::undecided) {
        warn(fmt::format("starting on the local database, without the cluster: {}", error.what()));
        break;
      }
      if (!std::exchange(announced, true))
        warn(fmt::format("waiting for the cluster, which may hold {}: {}", settings.name, error.what()));
      std::this_thread::sleep_for(200ms);
    }
  }

  const Link link = ledger.link();
  const bool unvouched = !link.claimed && link.origin != Origin::replicated && !link.outbox_whole;
  if (!link.founded() && link.claimed) replica.outbox.drop_all();
  if (settings.asynchronous && (!link.founded() || unvouched)) {
    // There is no telling what the cluster will need, and by then the database will have moved on.
    replica.outbox.drop_all();
    ledger->confirmed = {.file = ledger->confirmed.file};
    Link whole = ledger.link();
    whole.outbox_whole = !link.claimed;
    ledger.save(whole);
  }
  if (!link.claimed && !settings.asynchronous) return;
  try {
    catch_up(replica, library, lock_patience);
  } catch (const StreamError& error) {
    if (!error.is_outage()) throw;
    warn(fmt::format("the cluster lacks part of {}, which the next commit will send: {}", settings.name, error.what()));
  }
}

void join_session(const Replica& replica) {
  const Ledger& ledger = replica.ledger;
  if (ledger->name.get() != replica.settings.name || ledger->asynchronous != replica.settings.asynchronous) {
    throw Refusal("another process is replicating {} as {}, {}. Use the same name and mode, or stop it",
                  replica.settings.database.string(), ledger->name.get(),
                  ledger->asynchronous ? "asynchronously" : "synchronously");
  }
}

}  // namespace

void enter_session(Replica& replica, const Library& library, Keep keep) {
  const Ledger::Guard guard(replica.ledger, Ledger::Lock::start);
  if (replica.ledger.another_has(Ledger::Role::user)) {
    join_session(replica);
  } else {
    begin_session(replica, library, keep);
  }
  replica.ledger.take_role(Ledger::Role::user);
}

uint64_t catch_up(Replica& replica, const Library& library, Duration patience) {
  if (stamp_of(replica.settings.database).size == 0) return 0;
  const HeldDatabase held(library, replica.settings.database, patience);
  if (held.pages().count() == 0) return 0;
  const Ledger::Guard guard(replica.ledger, Ledger::Lock::commit);
  const Confirmed& confirmed = replica.ledger->confirmed;
  Shipped shipped = replica.ship(
      {.pages = held.pages(), .file = stamp_of(replica.settings.database).identity, .fragile = confirmed.is_fragile()});
  shipped.state.fragile_salt = confirmed.fragile_salt;
  replica.finish_overdue_snapshot(held.pages(), shipped);
  // This connection goes round the shim, and may checkpoint as it closes.
  shipped.state.sure = false;
  replica.confirm(shipped);
  return shipped.state.checksum;
}

}  // namespace sherd::sqlite
