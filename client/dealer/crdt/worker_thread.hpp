// A worker with a thread of its own, which takes no signals and is started by the first work.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <thread>

#include "base/doorbell.hpp"
#include "client/dealer/crdt/worker.hpp"

namespace sherd::dealer {

class WorkerThread final : public Worker {
 public:
  /// Is handed each piece of work to run, on the thread.
  using Escort = std::function<void(const std::function<void()>& work)>;

  /// The bell rings when there is something to collect.
  explicit WorkerThread(Doorbell& doorbell, Escort escort = nullptr)
      : doorbell_(doorbell), escort_(std::move(escort)) {}
  ~WorkerThread() override { stop(); }

  void post(std::function<void()> work, std::function<void()> done) override;
  /// Throws what the work threw.
  bool collect() override;
  /// Waits for the piece that it is at, and does no more.
  void stop();

 private:
  void serve();

  Doorbell& doorbell_;
  Escort escort_;
  std::deque<std::function<void()>> dones_;
  std::atomic<size_t> finished_ = 0;

  /// Guards the next three.
  std::mutex mutex_;
  std::deque<std::function<void()>> waiting_;
  std::exception_ptr failure_;
  bool stopping_ = false;
  std::condition_variable posted_;
  std::thread thread_;
};

}  // namespace sherd::dealer
