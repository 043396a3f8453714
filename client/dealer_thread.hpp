// A dealer as one process has it, for any number of threads. It runs on a thread of its own, since its connections and
// its session must be kept alive between calls. Each caller waits for its own reply, which bounds what is queued.
#pragma once

#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <span>
#include <thread>

#include "client/dealer/bundle.hpp"
#include "client/dealer/crdt/worker_thread.hpp"
#include "client/reply.hpp"

namespace sherd::client {

class DealerThread final : Stage {
 public:
  /// Names what a Redis connection would be.
  using Talk = uint64_t;
  /// For a command that stands alone.
  static constexpr Talk no_talk = 0;

  /// Throws a Problem if the bundle's files do not go together. In a child process it is never destroyed: its thread
  /// is not there, and its descriptors and its session are the parent's.
  static std::shared_ptr<DealerThread> start(const dealer::Bundle& bundle);
  explicit DealerThread(const dealer::Bundle& bundle);
  ~DealerThread() override;

  /// If so, nothing else may be called.
  bool inherited() const { return getpid() != process_; }

  Talk begin_talk() { return ++talks_begun_; }
  void end_talk(Talk talk);
  /// One thread at a time for each talk. The reply may be an error. Throws a Problem if there is none.
  Reply run(Talk talk, std::span<const std::string_view> words);
  /// Ends the thread and the connections.
  void close();

 private:
  struct Request;
  struct Parts;

  bool poll(Instant now) override;
  Instant deadline() const override;
  void serve();
  void begin(Request& request, Instant now);
  void collect(Talk talk);
  void finish(Request& request, sherd_status status, Reply reply);
  void give_up(sherd_status for_later_calls, const char* reason);

  const pid_t process_ = getpid();
  std::atomic<Talk> talks_begun_ = no_talk;
  SystemClock clock_;
  EventLoop loop_{clock_};
  dealer::WorkerThread worker_;
  /// The thread's, while it runs.
  std::unique_ptr<Parts> parts_;

  /// Guards the rest, and each request's result.
  std::mutex mutex_;
  std::vector<Request*> requests_;
  std::vector<Talk> ended_talks_;
  /// What a call gets once the thread has ended.
  sherd_status refusal_ = SHERD_OK;
  std::array<char, 256> reason_{};

  std::thread thread_;
};

}  // namespace sherd::client
