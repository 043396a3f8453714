#include "sidecar/command_list.hpp"

#include "base/codec.hpp"
#include "sidecar/commands/table.hpp"
#include "sidecar/state/field_writer.hpp"

namespace sherd::sidecar {

void append_command(Buffer& list, Arguments arguments) {
  size_t bytes = count_bytes;
  for (const std::string_view argument : arguments) bytes += count_bytes + argument.size();
  FieldWriter writer(list.extend(bytes));
  writer.put(static_cast<uint32_t>(arguments.size()));
  for (const std::string_view argument : arguments) writer.put(bytes_of(argument));
}

Bytes list_of(Arguments arguments) {
  Buffer list;
  append_command(list, arguments);
  return Bytes(std::move(list));
}

bool is_command_list(ByteView list) {
  Reader reader(list);
  do {
    const size_t before = reader.remaining();
    auto count = reader.read<uint32_t>();
    if (count == 0 || count > limits::command_arguments) return false;
    for (; count != 0 && reader.ok(); --count) {
      if (reader.read<ByteView>().size() > limits::value_bytes) return false;
    }
    if (!reader.ok() || before - reader.remaining() > limits::command_bytes) return false;
  } while (!reader.finished());
  return true;
}

Arguments CommandCursor::next() {
  arguments_.resize(next_count());
  for (std::string_view& argument : arguments_) argument = next_argument();
  return arguments_;
}

std::string_view CommandCursor::next_key() {
  std::string_view key;
  for (uint32_t index = 0, count = next_count(); index < count; ++index) {
    const std::string_view argument = next_argument();
    if (index == 1) key = argument;
  }
  return key;
}

inline uint32_t CommandCursor::next_count() {
  SHERD_ASSERT(position_ + count_bytes <= list_.size());
  position_ += count_bytes;
  return load<uint32_t>(list_.data() + position_ - count_bytes);
}

inline std::string_view CommandCursor::next_argument() {
  const size_t size = next_count();
  SHERD_ASSERT(position_ + size <= list_.size());
  position_ += size;
  return text_of(list_.subspan(position_ - size, size));
}

bool CommandCursor::next_is_write() {
  const Command* command = find_command(next());
  return command != nullptr && command->logged();
}

}  // namespace sherd::sidecar
