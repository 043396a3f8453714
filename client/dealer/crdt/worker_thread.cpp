#include "client/dealer/crdt/worker_thread.hpp"

#include <utility>

#include "client/blocked_signals.hpp"

namespace sherd::dealer {

void WorkerThread::post(std::function<void()> work, std::function<void()> done) {
  if (!thread_.joinable()) {
    const client::BlockedSignals blocked;
    thread_ = std::thread([this] { serve(); });
  }
  dones_.push_back(std::move(done));
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(work));
  posted_.notify_one();
}

bool WorkerThread::collect() {
  if (finished_ == 0) return false;
  size_t count = finished_.exchange(0);
  if (const std::scoped_lock lock(mutex_); failure_) std::rethrow_exception(failure_);
  for (; count != 0; --count) {
    const std::function<void()> done = std::move(dones_.front());
    dones_.pop_front();
    done();
  }
  return true;
}

void WorkerThread::stop() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
    posted_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void WorkerThread::serve() {
  for (;;) {
    std::unique_lock lock(mutex_);
    posted_.wait(lock, [this] { return stopping_ || !waiting_.empty(); });
    if (stopping_) return;
    const std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    try {
      escort_ ? escort_(work) : work();
    } catch (const std::exception&) {
      lock.lock();
      failure_ = std::current_exception();
    }
    ++finished_;
    doorbell_.ring();
  }
}

}  // namespace sherd::dealer
