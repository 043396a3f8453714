#include "client/process_gate.hpp"

#include <openssl/ssl.h>
#include <pthread.h>

#include <cstdlib>

#include "base/error.hpp"

namespace sherd::client {
namespace {

/// Otherwise two busy dealers could keep a fork waiting for ever.
constexpr pthread_rwlock_t open_gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

pthread_rwlock_t gate = open_gate;
bool exiting = false;
bool guarding = false;

void shut() { pthread_rwlock_wrlock(&gate); }
void reopen() { pthread_rwlock_unlock(&gate); }
void reopen_in_child() { gate = open_gate; }

void note_exit() {
  shut();
  exiting = true;
  reopen();
}

void start_guarding() {
  // First, so that its own handler for exit() runs after ours.
  guarding = OPENSSL_init_ssl(0, nullptr) == 1 && std::atexit(note_exit) == 0 &&
             pthread_atfork(shut, reopen, reopen_in_child) == 0;
}

}  // namespace

GatePass::GatePass() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start_guarding);
  if (!guarding) throw Error("cannot start OpenSSL, or register for fork() and exit()");
  pthread_rwlock_rdlock(&gate);
  exiting_ = exiting;
}

GatePass::~GatePass() { reopen(); }

}  // namespace sherd::client
