#include "client/sqlite/generations.hpp"

#include <algorithm>
#include <charconv>

namespace sherd::sqlite {
namespace {

using Reply = std::unique_ptr<sherd_reply, decltype(&sherd_reply_free)>;

/// The client's own.
constexpr uint32_t usual_timeout = 0;

void check(sherd_status status) {
  if (status != SHERD_OK) throw StreamError(status, sherd_last_error());
}

std::string_view element_of(const Reply& reply, size_t index) {
  size_t size = 0;
  const char* text = sherd_reply_string(sherd_reply_element(reply.get(), index), &size);
  return {text, size};
}

}  // namespace

Generations::Generations(const Settings& settings) : name_(settings.name) {
  const std::unique_ptr<sherd_options, decltype(&sherd_options_free)> options(sherd_options_new(), sherd_options_free);
  for (const auto& [option, value] : settings.access)
    check(sherd_options_set(options.get(), option.c_str(), value.c_str()));
  check(sherd_options_set(options.get(), "timeout-ms", std::to_string(settings.timeout / 1ms).c_str()));
  sherd_client* client = nullptr;
  check(sherd_open(options.get(), &client));
  client_.reset(client);
}

std::string Generations::stream_name(uint64_t number) const { return fmt::format("{}.sqlite.{}", name_, number); }

std::vector<uint64_t> Generations::numbers() {
  const std::string prefix = name_ + ".sqlite.";
  sherd_reply* listed = nullptr;
  check(sherd_stream_list(client_.get(), prefix.c_str(), usual_timeout, &listed));
  const Reply names(listed, sherd_reply_free);
  std::vector<uint64_t> found;
  for (size_t index = 0; index < sherd_reply_count(listed); ++index) {
    const std::string_view name = element_of(names, index);
    uint64_t number = 0;
    std::from_chars(name.data() + std::min(prefix.size(), name.size()), name.data() + name.size(), number);
    if (number != 0 && name == stream_name(number)) found.push_back(number);
  }
  std::ranges::sort(found);
  return found;
}

std::optional<Generation> Generations::inspect(uint64_t number) {
  for (;;) {
    try {
      sherd_stream_state stream{};
      check(sherd_stream_info(client_.get(), stream_name(number).c_str(), usual_timeout, &stream, sizeof stream));
      return describe(number, stream);
    } catch (const StreamError& error) {
      if (error.status == SHERD_NOT_FOUND) return std::nullopt;
      if (error.status != SHERD_TRIMMED) throw;
    }
  }
}

std::optional<Generation> Generations::current() {
  for (std::vector<uint64_t> left = numbers(); !left.empty(); left.pop_back()) {
    if (std::optional<Generation> found = inspect(left.back()); found && found->head) return found;
  }
  return std::nullopt;
}

Generation Generations::open(uint64_t number) {
  sherd_stream_state stream{};
  check(sherd_stream_open(client_.get(), stream_name(number).c_str(), usual_timeout, &stream, sizeof stream));
  return describe(number, stream);
}

Generation Generations::describe(uint64_t number, const sherd_stream_state& stream) {
  Generation generation{.number = number, .stream = stream};
  for (uint64_t position = stream.last; position != 0 && position >= stream.first;) {
    const RecordHeader header = header_at(number, position);
    if (!generation.tail) generation.tail = header;
    if (header.ends_commit()) {
      generation.head = header;
      generation.head_position = position;
      break;
    }
    position -= std::min<uint64_t>(position, header.index + 1);
  }
  // Taking it for one that was never finished would let the next writer delete it.
  if (!generation.head && stream.snapshot != 0)
    throw Error("the stream {} has lost the record that its snapshot belongs to", stream_name(number));
  return generation;
}

RecordHeader Generations::header_at(uint64_t number, uint64_t position) {
  const std::string name = stream_name(number);
  const std::string from = std::to_string(position);
  const std::array words{"STREAM.READ", name.c_str(), from.c_str(), "1"};
  sherd_reply* records = nullptr;
  check(sherd_command(client_.get(), words.size(), words.data(), nullptr, usual_timeout, &records));
  return read_header(bytes_of(element_of(Reply(records, sherd_reply_free), 0)));
}

void Generations::append(uint64_t number, uint64_t token, uint64_t position, std::span<const ByteView> records) {
  std::vector<const void*> starts;
  std::vector<size_t> sizes;
  for (const ByteView record : records) {
    starts.push_back(record.data());
    sizes.push_back(record.size());
  }
  check(sherd_stream_append(client_.get(), stream_name(number).c_str(), token, position, records.size(), starts.data(),
                            sizes.data(), usual_timeout));
}

void Generations::stage(uint64_t number, uint64_t token, uint64_t index, ByteView part) {
  check(sherd_stream_stage(client_.get(), stream_name(number).c_str(), token, index, part.data(), part.size(),
                           usual_timeout));
}

void Generations::seal_snapshot(uint64_t number, uint64_t token, uint64_t position, uint64_t parts) {
  const std::string name = stream_name(number);
  check(sherd_stream_snapshot(client_.get(), name.c_str(), token, position, parts, usual_timeout, nullptr));
  if (position > 1) check(sherd_stream_trim(client_.get(), name.c_str(), token, position - 1, usual_timeout));
}

void Generations::remove(uint64_t number, uint64_t token) {
  check(sherd_stream_delete(client_.get(), stream_name(number).c_str(), token, usual_timeout));
}

void Generations::replay(uint64_t number, uint64_t from, sherd_stream_state& stream, const Visitor& visit) {
  sherd_replay* opened = nullptr;
  check(sherd_replay_open(client_.get(), stream_name(number).c_str(), from, usual_timeout, &stream, sizeof stream,
                          &opened));
  const std::unique_ptr<sherd_replay, decltype(&sherd_replay_free)> replay(opened, sherd_replay_free);
  for (;;) {
    sherd_piece piece{};
    uint64_t position = 0;
    const void* data = nullptr;
    size_t size = 0;
    const sherd_status status = sherd_replay_next(opened, usual_timeout, &piece, &position, &data, &size);
    if (status == SHERD_END) return;
    check(status);
    if (!visit(piece == SHERD_PIECE_RECORD ? position : 0, {static_cast<const uint8_t*>(data), size})) return;
  }
}

}  // namespace sherd::sqlite
