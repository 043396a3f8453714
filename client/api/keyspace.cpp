#include "client/api/handles.hpp"

using namespace sherd::client;

namespace {

CallPointer command_call(size_t count, const char* const* arguments, const size_t* sizes) {
  if (count == 0) throw Problem(SHERD_INVALID, "a command needs a name");
  given(arguments, "arguments");
  const auto word = [&](size_t index) {
    return sizes != nullptr ? given_bytes(arguments[index], sizes[index], "arguments[i]")
                            : given_text(arguments[index], "arguments[i]");
  };
  CallPointer call = new_call(Kind::unknown, {});
  call->name = name_of_command(word(0));
  if (count > 1) call->subcommand = name_of_command(word(1));
  require_stateless(call->name);
  for (size_t index = 0; index < count; ++index) call->add(word(index));
  return call;
}

}  // namespace

sherd_status sherd_command(sherd_client* client, size_t count, const char* const* arguments, const size_t* sizes,
                           uint32_t timeout_ms, sherd_reply** reply) {
  return guarded(SHERD_UNCERTAIN, [&] {
    if (reply != nullptr) *reply = nullptr;
    Reply answer = run(client, command_call(count, arguments, sizes), timeout_ms);
    if (reply != nullptr) *reply = new Reply(std::move(answer));
    return SHERD_OK;
  });
}

sherd_status sherd_command_async(sherd_client* client, size_t count, const char* const* arguments, const size_t* sizes,
                                 uint32_t timeout_ms, sherd_call** call) {
  return start(client, timeout_ms, call, [&] { return command_call(count, arguments, sizes); });
}

sherd_status sherd_get(sherd_client* client, const void* key, size_t key_size, uint32_t timeout_ms,
                       sherd_reply** value) {
  return guarded(SHERD_FAILED, [&] {
    given(value, "value") = nullptr;
    Reply answer = run(client, new_call(Kind::read, {"GET", given_bytes(key, key_size, "key")}), timeout_ms);
    if (answer.type == SHERD_TYPE_NULL) return report(SHERD_NOT_FOUND, "there is no such key");
    *value = new Reply(std::move(answer));
    return SHERD_OK;
  });
}

sherd_status sherd_set(sherd_client* client, const void* key, size_t key_size, const void* value, size_t value_size,
                       uint32_t timeout_ms) {
  return guarded(SHERD_UNCERTAIN, [&] {
    run(client,
        new_call(Kind::write, {"SET", given_bytes(key, key_size, "key"), given_bytes(value, value_size, "value")}),
        timeout_ms);
    return SHERD_OK;
  });
}

sherd_status sherd_delete(sherd_client* client, const void* key, size_t key_size, uint32_t timeout_ms) {
  return guarded(SHERD_UNCERTAIN, [&] {
    const Reply removed = run(client, new_call(Kind::write, {"DEL", given_bytes(key, key_size, "key")}), timeout_ms);
    return removed.integer != 0 ? SHERD_OK : report(SHERD_NOT_FOUND, "there is no such key");
  });
}
