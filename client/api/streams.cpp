#include <cstring>

#include "base/limits.hpp"
#include "client/api/handles.hpp"

namespace sherd::client {
namespace {

static_assert(SHERD_RECORD_BYTES == limits::record_bytes);

/// As the first release had it.
constexpr size_t least_state_size = 8 * sizeof(uint64_t);

std::string_view record_of(const void* data, size_t size, const char* name) {
  if (size > limits::record_bytes) {
    throw Problem(SHERD_INVALID, "`{}` has {} bytes, and the limit is {} MiB", name, size, limits::record_bytes / MiB);
  }
  return given_bytes(data, size, name);
}

CallPointer writer_call(std::string_view command, const char* name, uint64_t token, uint64_t number) {
  return new_call(Kind::write, {command, stream_name(name), std::to_string(token), std::to_string(number)});
}

CallPointer append_call(const char* name, uint64_t token, uint64_t position, size_t count, const void* const* records,
                        const size_t* sizes) {
  if (count == 0) throw Problem(SHERD_INVALID, "there is no record to append");
  given(records, "records");
  given(sizes, "sizes");
  CallPointer call = writer_call("STREAM.APPEND", name, token, position);
  for (size_t index = 0; index < count; ++index) call->add(record_of(records[index], sizes[index], "records[i]"));
  return call;
}

CallPointer stage_call(const char* name, uint64_t token, uint64_t index, const void* part, size_t size) {
  CallPointer call = writer_call("STREAM.STAGE", name, token, index);
  call->add(record_of(part, size, "part"));
  return call;
}

sherd_status describe(sherd_client* client, const CallPointer& call, const char* name, uint32_t timeout_ms,
                      sherd_stream_state* state, size_t state_size) {
  given(state, "state");
  require_state_size(state_size);
  copy_state(state_in(run(client, call, timeout_ms), name), state, state_size);
  return SHERD_OK;
}

}  // namespace

std::string_view stream_name(const char* name) {
  const std::string_view text = given_text(name, "name");
  if (text.size() > limits::stream_name_bytes) {
    throw Problem(SHERD_INVALID, "a stream's name holds up to {} bytes", limits::stream_name_bytes);
  }
  return text;
}

sherd_stream_state state_in(const Reply& reply, std::string_view name) {
  if (reply.type == SHERD_TYPE_NULL) throw Problem(SHERD_NOT_FOUND, "there is no stream \"{}\"", name);
  const auto field = [&](std::string_view key) {
    for (size_t index = 0; index + 1 < reply.elements.size(); index += 2) {
      if (reply.elements[index].text == key) return static_cast<uint64_t>(reply.elements[index + 1].integer);
    }
    throw Error("the node describes the stream without `{}`", key);
  };
  return {field("writer"),         field("first"),         field("last"),
          field("record-bytes"),   field("snapshot"),      field("snapshot-position"),
          field("snapshot-parts"), field("snapshot-bytes")};
}

void require_state_size(size_t size) {
  if (size < least_state_size) throw Problem(SHERD_INVALID, "`state_size` must be sizeof(sherd_stream_state)");
}

void copy_state(const sherd_stream_state& state, sherd_stream_state* target, size_t size) {
  std::memset(target, 0, size);
  std::memcpy(target, &state, std::min(size, sizeof state));
}

}  // namespace sherd::client

using namespace sherd::client;

sherd_status sherd_stream_open(sherd_client* client, const char* name, uint32_t timeout_ms, sherd_stream_state* state,
                               size_t state_size) {
  return guarded(SHERD_UNCERTAIN, [&] {
    return describe(client, new_call(Kind::write, {"STREAM.OPEN", stream_name(name)}), name, timeout_ms, state,
                    state_size);
  });
}

sherd_status sherd_stream_info(sherd_client* client, const char* name, uint32_t timeout_ms, sherd_stream_state* state,
                               size_t state_size) {
  return guarded(SHERD_FAILED, [&] {
    return describe(client, new_call(Kind::read, {"STREAM.INFO", stream_name(name)}), name, timeout_ms, state,
                    state_size);
  });
}

sherd_status sherd_stream_append(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                                 size_t count, const void* const* records, const size_t* sizes, uint32_t timeout_ms) {
  return guarded(SHERD_UNCERTAIN, [&] {
    run(client, append_call(name, token, position, count, records, sizes), timeout_ms);
    return SHERD_OK;
  });
}

sherd_status sherd_stream_append_async(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                                       size_t count, const void* const* records, const size_t* sizes,
                                       uint32_t timeout_ms, sherd_call** call) {
  return start(client, timeout_ms, call, [&] { return append_call(name, token, position, count, records, sizes); });
}

sherd_status sherd_stream_stage(sherd_client* client, const char* name, uint64_t token, uint64_t index,
                                const void* part, size_t size, uint32_t timeout_ms) {
  return guarded(SHERD_UNCERTAIN, [&] {
    run(client, stage_call(name, token, index, part, size), timeout_ms);
    return SHERD_OK;
  });
}

sherd_status sherd_stream_stage_async(sherd_client* client, const char* name, uint64_t token, uint64_t index,
                                      const void* part, size_t size, uint32_t timeout_ms, sherd_call** call) {
  return start(client, timeout_ms, call, [&] { return stage_call(name, token, index, part, size); });
}

sherd_status sherd_stream_snapshot(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                                   uint64_t parts, uint32_t timeout_ms, uint64_t* id) {
  return guarded(SHERD_UNCERTAIN, [&] {
    const CallPointer call = writer_call("STREAM.SNAPSHOT", name, token, position);
    call->add(std::to_string(parts));
    const Reply made = run(client, call, timeout_ms);
    if (id != nullptr) *id = static_cast<uint64_t>(made.integer);
    return SHERD_OK;
  });
}

sherd_status sherd_stream_trim(sherd_client* client, const char* name, uint64_t token, uint64_t position,
                               uint32_t timeout_ms) {
  return guarded(SHERD_UNCERTAIN, [&] {
    while (run(client, writer_call("STREAM.TRIM", name, token, position), timeout_ms).integer != 0) continue;
    return SHERD_OK;
  });
}

sherd_status sherd_stream_list(sherd_client* client, const char* prefix, uint32_t timeout_ms, sherd_reply** names) {
  return guarded(SHERD_FAILED, [&] {
    given(names, "names") = nullptr;
    const CallPointer call = new_call(Kind::read, {"STREAM.LIST"});
    if (prefix != nullptr) call->add(stream_name(prefix));
    *names = new Reply(run(client, call, timeout_ms));
    return SHERD_OK;
  });
}

sherd_status sherd_stream_delete(sherd_client* client, const char* name, uint64_t token, uint32_t timeout_ms) {
  return guarded(SHERD_UNCERTAIN, [&] {
    const CallPointer call = new_call(Kind::write, {"STREAM.DELETE", stream_name(name)});
    if (token != 0) call->add(std::to_string(token));
    if (run(client, call, timeout_ms).integer == 0) throw Problem(SHERD_NOT_FOUND, "there is no stream \"{}\"", name);
    return SHERD_OK;
  });
}
