#include "client/dealer/small_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <sstream>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd::dealer {

std::vector<std::string> read_lines(const std::filesystem::path& file) {
  constexpr size_t most_bytes = 64 * KiB;
  // Without O_NONBLOCK, a named pipe that nobody writes to would hang the caller.
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(most_bytes + 1, '\0');
  const ssize_t count = input ? read(input.get(), text.data(), text.size()) : -1;
  if (count < 0) throw Error("cannot read {}: {}", file.string(), describe_errno(errno));
  text.resize(static_cast<size_t>(count));
  if (text.size() > most_bytes) throw Error("{} is over the limit of {} bytes", file.string(), most_bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line);
  }
  while (!lines.empty() && lines.back().find_first_not_of(" \t") == std::string::npos) lines.pop_back();
  return lines;
}

}  // namespace sherd::dealer
