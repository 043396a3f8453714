#include "client/engine.hpp"

#include "client/problem.hpp"

namespace sherd::client {
namespace {

Instant time_now() { return SystemClock().now(); }

}  // namespace

std::shared_ptr<Engine> Engine::start(const Options& options, const TlsContext& tls) {
  return {new Engine(options, tls), [](Engine* engine) {
            if (!engine->inherited()) delete engine;
          }};
}

Engine::Engine(const Options& options, const TlsContext& tls)
    : default_timeout_(options.timeout), liaison_(options, tls, poller_, pipeline_) {}

void Engine::submit(const std::shared_ptr<Call>& call, uint32_t timeout_ms) {
  const Lock lock(mutex_);
  if (!pipeline_.has_room(*call)) throw Problem(SHERD_BUSY, "too many calls are pending. Wait for some of them");
  add(call, timeout_ms);
}

void Engine::wait(const Call& call) {
  Lock lock(mutex_);
  wait(call, lock);
}

void Engine::run(const std::shared_ptr<Call>& call, uint32_t timeout_ms) {
  Lock lock(mutex_);
  add(call, timeout_ms);
  wait(*call, lock);
}

void Engine::add(const std::shared_ptr<Call>& call, uint32_t timeout_ms) {
  if (closed_) throw Problem(SHERD_INVALID, "the client is closed");
  call->deadline = time_now() + (timeout_ms == 0 ? default_timeout_ : timeout_ms * 1ms);
  pipeline_.add(call);
  advance();
}

void Engine::wait(const Call& call, Lock& lock) {
  while (call.pending()) {
    if (awaited_ != nullptr) {
      advanced_.wait(lock);
      continue;
    }
    awaited_ = &call;
    lock.unlock();
    poller_.wait();
    lock.lock();
    awaited_ = nullptr;
    advance();
  }
}

void Engine::advance() {
  // First, so that not even an exception leaves the others asleep. They wake only once the lock is free.
  advanced_.notify_all();
  const Instant now = time_now();
  liaison_.advance(now);
  // Another thread may have taken the very reply that the one in the poller waits for.
  poller_.set_alarm(awaited_ != nullptr && !awaited_->pending() ? now : liaison_.deadline(), now);
  ring_for_callbacks();
}

void Engine::ring_for_callbacks() {
  if (!outside_) return;
  const Instant now = time_now();
  outside_->poller.set_alarm(pipeline_.due().empty() ? never : now, now);
}

void Engine::notify(const std::shared_ptr<Call>& call, sherd_callback callback, sherd_call* handle, void* context) {
  const Lock lock(mutex_);
  if (callback != nullptr && !call->pending() && !closed_) {
    pipeline_.due().push_back(call);
    ring_for_callbacks();
  }
  call->callback = callback;
  call->handle = handle;
  call->context = context;
}

int Engine::descriptor() {
  const Lock lock(mutex_);
  if (!outside_) outside_.emplace(poller_);
  ring_for_callbacks();
  return outside_->poller.descriptor();
}

void Engine::process() {
  Lock lock(mutex_);
  advance();
  // Those that fall due meanwhile wait for the next turn, so a chain of calls cannot keep the event loop here.
  auto& due = pipeline_.due();
  for (size_t count = due.size(); count != 0 && !due.empty(); --count) {
    const std::shared_ptr<Call> call = std::move(due.front());
    due.pop_front();
    const sherd_callback callback = std::exchange(call->callback, nullptr);
    if (callback == nullptr) continue;
    sherd_call* handle = call->handle;
    void* context = call->context;
    lock.unlock();
    callback(handle, context);
    if (inherited()) return;
    lock.lock();
  }
  ring_for_callbacks();
}

void Engine::close() {
  const Lock lock(mutex_);
  closed_ = true;
  liaison_.close();
  pipeline_.due().clear();
  advance();
}

}  // namespace sherd::client
