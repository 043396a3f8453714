// What the C interface's handles hold, and the two ways in which its functions make a call.
#pragma once

#include "client/api/guard.hpp"
#include "client/engine.hpp"

struct sherd_client {
 public:
  explicit sherd_client(const sherd::client::Options& options);
  sherd_client(const sherd_client&) = delete;
  sherd_client& operator=(const sherd_client&) = delete;
  ~sherd_client();

  /// This process's. A child gets a new one, and with it a connection and a session of its own.
  std::shared_ptr<sherd::client::Engine> engine();
  void close();

 private:
  sherd::client::Options options_;
  sherd::client::TlsContext tls_;
  /// No lock guards it, since fork() could copy that while it is held.
  std::atomic<std::shared_ptr<sherd::client::Engine>*> engine_;
};

struct sherd_call {
  std::shared_ptr<sherd::client::Engine> engine;
  std::shared_ptr<sherd::client::Call> call;
};

namespace sherd::client {

using CallPointer = std::shared_ptr<Call>;

CallPointer new_call(Kind kind, std::initializer_list<std::string_view> words);

/// Throws a Problem unless the result is SHERD_OK.
Reply run(sherd_client* client, const CallPointer& call, uint32_t timeout_ms);

/// `make` gives the call.
template <typename Make>
sherd_status start(sherd_client* client, uint32_t timeout_ms, sherd_call** handle, const Make& make) noexcept {
  return guarded(SHERD_UNCERTAIN, [&] {
    given(handle, "call") = nullptr;
    auto started = std::make_unique<sherd_call>(sherd_call{given(client, "client").engine(), make()});
    started->engine->submit(started->call, timeout_ms);
    *handle = started.release();
    return SHERD_OK;
  });
}

/// Throws a Problem if it is null or too long.
std::string_view stream_name(const char* name);
/// From STREAM.INFO's reply. Throws a Problem with SHERD_NOT_FOUND if that is null.
sherd_stream_state state_in(const Reply& reply, std::string_view name);
/// Throws a Problem if no release's structure was that small.
void require_state_size(size_t size);
/// What a later release's structure has beyond ours is set to zero.
void copy_state(const sherd_stream_state& state, sherd_stream_state* target, size_t size);

}  // namespace sherd::client
