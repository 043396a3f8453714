// A client as one process has it, for any number of threads. It has no thread of its own: of those that wait for a
// result, one sleeps in the poller and does everyone's work, so a lone caller hands nothing over to anyone.
#pragma once

#include <condition_variable>
#include <mutex>

#include "client/liaison.hpp"

namespace sherd::client {

class Engine {
 public:
  /// In a child process it is never destroyed: its descriptors are shared with the parent, or were closed and now
  /// stand for something else, and its lock may be held by a thread that is not there.
  static std::shared_ptr<Engine> start(const Options& options, const TlsContext& tls);
  Engine(const Options& options, const TlsContext& tls);

  /// If so, nothing else may be called.
  bool inherited() const { return getpid() != process_; }

  /// Throws a Problem if too many calls are pending.
  void submit(const std::shared_ptr<Call>& call, uint32_t timeout_ms);
  void wait(const Call& call);
  /// Both of the above. There is always room, since each thread has only one such call.
  void run(const std::shared_ptr<Call>& call, uint32_t timeout_ms);

  /// A null callback takes the one before back.
  void notify(const std::shared_ptr<Call>& call, sherd_callback callback, sherd_call* handle, void* context);
  int descriptor();
  void process();
  void close();

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// What the application watches. Callbacks that are due must not keep a waiting thread from sleeping, so they ring
  /// here and not in the inner poller.
  struct Outside {
    explicit Outside(const Poller& inner) : watch(poller, inner.descriptor()) {}

    Poller poller;
    Watch watch;
  };

  void add(const std::shared_ptr<Call>& call, uint32_t timeout_ms);
  void wait(const Call& call, Lock& lock);
  void advance();
  void ring_for_callbacks();

  const pid_t process_ = getpid();
  const Duration default_timeout_;
  std::mutex mutex_;
  std::condition_variable advanced_;
  Poller poller_;
  std::optional<Outside> outside_;
  Pipeline pipeline_;
  Liaison liaison_;
  /// The call of the thread that is in the poller, if one is.
  const Call* awaited_ = nullptr;
  bool closed_ = false;
};

}  // namespace sherd::client
