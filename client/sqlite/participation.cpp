#include "client/sqlite/participation.hpp"

#include <pthread.h>

#include "client/sqlite/drainer.hpp"
#include "client/sqlite/session.hpp"

namespace sherd::sqlite {
namespace {

constinit std::mutex mutex;
/// Never freed, since other threads may still commit while the process exits.
constinit Replica* own_replica = nullptr;
constinit std::atomic<Drainer*> own_drainer = nullptr;

void after_fork() {
  new (&mutex) std::mutex;
  // Its thread has not come along.
  own_drainer = nullptr;
  if (own_replica != nullptr) own_replica->ledger.after_fork();
}

void finish_draining() { delete own_drainer.exchange(nullptr); }

}  // namespace

Replica& participate(const Settings& settings, const Library& library) {
  // First, since another thread may fork while this one holds the mutex.
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, after_fork);
  const std::lock_guard lock(mutex);
  if (own_replica != nullptr && own_replica->ledger.is_open()) return *own_replica;
  // One that has lost its descriptors is left as it is: to free it would close whatever has their numbers now.
  own_replica = nullptr;
  auto replica = std::make_unique<Replica>(settings);
  enter_session(*replica, library, Keep::undecided);
  own_replica = replica.release();
  // By now OpenSSL has registered its own, which must run later.
  std::atexit(finish_draining);
  return *own_replica;
}

void ensure_draining(Replica& replica) {
  if (!replica.settings.asynchronous || own_drainer != nullptr) return;
  const std::lock_guard lock(mutex);
  if (own_drainer == nullptr && !replica.ledger.another_has(Ledger::Role::supervisor))
    own_drainer = new Drainer(replica);
}

}  // namespace sherd::sqlite
