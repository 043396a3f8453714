#include "client/api/handles.hpp"

namespace sherd::client {
namespace {

sherd_status status_of(const sherd_call& handle) {
  const sherd_status status = handle.call->status;
  if (status == SHERD_OK) return status;
  if (status != SHERD_PENDING) return report(status, handle.call->problem);
  if (handle.engine->inherited()) return report(SHERD_UNCERTAIN, "the call belongs to the parent process");
  return report(status, "the call has no result yet");
}

}  // namespace

CallPointer new_call(Kind kind, std::initializer_list<std::string_view> words) {
  return std::make_shared<Call>(kind, words);
}

Reply run(sherd_client* client, const CallPointer& call, uint32_t timeout_ms) {
  given(client, "client").engine()->run(call, timeout_ms);
  if (call->status != SHERD_OK) throw Problem(call->status, "{}", call->problem);
  return std::move(call->reply);
}

}  // namespace sherd::client

using namespace sherd::client;

sherd_status sherd_call_status(const sherd_call* call) {
  return call != nullptr ? status_of(*call) : report(SHERD_INVALID, "`call` is null");
}

sherd_status sherd_call_wait(sherd_call* call) {
  return guarded(SHERD_UNCERTAIN, [&] {
    if (given(call, "call").call->pending() && !call->engine->inherited()) call->engine->wait(*call->call);
    return status_of(*call);
  });
}

const sherd_reply* sherd_call_reply(const sherd_call* call) {
  return call != nullptr && call->call->status == SHERD_OK ? &call->call->reply : nullptr;
}

sherd_status sherd_call_notify(sherd_call* call, sherd_callback callback, void* context) {
  return guarded(SHERD_BUSY, [&] {
    if (given(call, "call").engine->inherited()) throw Problem(SHERD_INVALID, "the call belongs to the parent process");
    call->engine->notify(call->call, callback, call, context);
    return SHERD_OK;
  });
}

void sherd_call_free(sherd_call* call) {
  guarded(SHERD_FAILED, [&] {
    const std::unique_ptr<sherd_call> owned(call);
    if (owned && !owned->engine->inherited()) owned->engine->notify(owned->call, nullptr, nullptr, nullptr);
    return SHERD_OK;
  });
}
