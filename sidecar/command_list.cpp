#include "sidecar/command_list.hpp"

#include "base/codec.hpp"
#include "sidecar/commands/table.hpp"

namespace sherd::sidecar {

void append_command(Buffer& list, Arguments arguments) {
  Writer writer(list);
  writer(static_cast<uint32_t>(arguments.size()));
  for (const std::string_view argument : arguments) writer(bytes_of(argument));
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
  Reader reader(list_.subspan(position_));
  arguments_.resize(reader.read<uint32_t>());
  for (std::string_view& argument : arguments_) argument = text_of(reader.read<ByteView>());
  SHERD_ASSERT(reader.ok());
  position_ = list_.size() - reader.remaining();
  return arguments_;
}

bool CommandCursor::next_is_write() {
  const Command* command = find_command(next().front());
  return command != nullptr && command->has(Command::write);
}

}  // namespace sherd::sidecar
