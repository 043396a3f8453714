#include "sidecar/messages.hpp"

#include "base/codec.hpp"
#include "sidecar/command_list.hpp"

namespace sherd::sidecar {
namespace {

constexpr uint8_t format_version = 1;

bool well_formed(const Message& message) {
  if (const auto* request = std::get_if<Request>(&message)) {
    return (request->version == resp::Version::resp2 || request->version == resp::Version::resp3) &&
           request->floor <= request->sequence && is_command_list(request->commands.view());
  }
  if (const auto* answer = std::get_if<Answer>(&message)) return answer->wanted_room <= limits::reply_bytes;
  const auto* no_answer = std::get_if<NoAnswer>(&message);
  return no_answer == nullptr || no_answer->reason <= NoAnswer::Reason::disks_full;
}

}  // namespace

Plaintext encode_message(const Message& message) {
  Buffer out;
  out.reserve(size_of(message));
  Writer{out}(format_version, message);
  return {Bytes(std::move(out))};
}

std::optional<Message> decode_message(const Plaintext& relayed) {
  Reader reader(relayed.bytes);
  if (reader.read<uint8_t>() != format_version) return std::nullopt;
  auto message = reader.read<Message>();
  if (!reader.finished() || !well_formed(message)) return std::nullopt;
  return message;
}

size_t size_of(const Message& message) {
  if (const auto* request = std::get_if<Request>(&message)) return sizeof message + request->commands.size();
  if (const auto* answer = std::get_if<Answer>(&message)) return sizeof message + answer->outcome.replies.size();
  return sizeof message;
}

}  // namespace sherd::sidecar
