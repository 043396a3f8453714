#include "sidecar/messages.hpp"

#include "base/codec.hpp"
#include "sidecar/command_list.hpp"

namespace sherd::sidecar {
namespace {

constexpr uint8_t format_version = 1;

bool well_formed(const Message& message) {
  if (const auto* request = std::get_if<Request>(&message)) {
    return (request->version == resp::Version::resp2 || request->version == resp::Version::resp3) &&
           request->floor <= request->sequence && is_command_list(request->commands.view()) &&
           request->origin.database < limits::databases;
  }
  if (const auto* notice = std::get_if<Notice>(&message)) return notice->kind <= Notice::Kind::shard_message;
  if (const auto* answer = std::get_if<Answer>(&message)) return answer->wanted_room <= limits::reply_bytes;
  const auto* no_answer = std::get_if<NoAnswer>(&message);
  return no_answer == nullptr || no_answer->reason <= NoAnswer::Reason::disks_full;
}

}  // namespace

Plaintext encode_message(const Message& message) {
  Buffer out;
  out.reserve(size_of(message));
  Writer{out}(format_version, message);
  const auto* request = std::get_if<Request>(&message);
  if (request != nullptr && request->origin != Origin()) Writer{out}(request->origin);
  return {Bytes(std::move(out))};
}

std::optional<Message> decode_message(const Plaintext& relayed) {
  Reader reader(relayed.bytes);
  if (reader.read<uint8_t>() != format_version) return std::nullopt;
  auto message = reader.read<Message>();
  if (auto* request = std::get_if<Request>(&message); request != nullptr && reader.remaining() != 0) {
    reader(request->origin);
    if (request->origin == Origin()) return std::nullopt;
  }
  if (!reader.finished() || !well_formed(message)) return std::nullopt;
  return message;
}

size_t size_of(const Message& message) {
  if (const auto* request = std::get_if<Request>(&message)) return sizeof message + request->commands.size();
  if (const auto* answer = std::get_if<Answer>(&message)) return sizeof message + answer->outcome.replies.size();
  if (const auto* notice = std::get_if<Notice>(&message)) return sizeof message + notice->message.size();
  return sizeof message;
}

}  // namespace sherd::sidecar
