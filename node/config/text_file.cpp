#include "node/config/text_file.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd {
namespace {

std::string read_bytes(const std::filesystem::path& file) {
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  std::string bytes;
  std::array<char, 4096> chunk{};
  while (bytes.size() <= limits::configuration_bytes) {
    const ssize_t count = input ? read(input.get(), chunk.data(), chunk.size()) : -1;
    if (count < 0) throw Error("cannot read {}: {}", file.string(), describe_errno(errno));
    if (count == 0) return bytes;
    bytes.append(chunk.data(), static_cast<size_t>(count));
  }
  throw Error("{} is over the limit of {} KiB. Is it the right file?", file.string(),
              limits::configuration_bytes / KiB);
}

}  // namespace

std::string read_text_file(const std::filesystem::path& file) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string bytes = read_bytes(file);
  if (bytes.find('\0') != std::string::npos) {
    throw Error("{} is not UTF-8 text. If it was saved as UTF-16 (\"Unicode\"), save it as UTF-8", file.string());
  }
  std::string text;
  for (size_t index = bytes.starts_with(byte_order_mark) ? byte_order_mark.size() : 0; index < bytes.size(); ++index) {
    const bool after_return = index > 0 && bytes[index - 1] == '\r';
    if (bytes[index] != '\n' || !after_return) text += bytes[index] == '\r' ? '\n' : bytes[index];
  }
  return text;
}

std::string read_password_file(const std::filesystem::path& file) {
  std::string password = read_text_file(file);
  // Blank lines may follow it.
  const size_t last_letter = password.find_last_not_of(" \t\n");
  password.resize(last_letter == std::string::npos ? 0 : std::min(password.size(), password.find('\n', last_letter)));
  const auto blank = [](char letter) { return letter == ' ' || letter == '\t'; };
  if (password.empty()) throw Error("{} is empty. Put the password on its first line", file.string());
  if (password.find('\n') != std::string::npos) {
    throw Error("{} has more than one line. It must hold the password and nothing else", file.string());
  }
  if (blank(password.front()) || blank(password.back())) {
    throw Error("the password in {} starts or ends with a space or a tab. Remove that", file.string());
  }
  if (password.size() > limits::password_bytes) {
    throw Error("the password in {} is over the limit of {} bytes", file.string(), limits::password_bytes);
  }
  return password;
}

void replace_file(const std::filesystem::path& file, std::string_view content, FileAccess access) {
  const std::string unfinished = file.string() + ".unfinished";
  unlink(unfinished.c_str());
  const auto require = [&](bool succeeded) {
    if (succeeded) return;
    const int code = errno;
    unlink(unfinished.c_str());
    throw Error("cannot write {}: {}", file.string(), describe_errno(code));
  };
  const Descriptor output(
      open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, static_cast<mode_t>(access)));
  require(static_cast<bool>(output));
  while (!content.empty()) {
    const ssize_t count = write(output.get(), content.data(), content.size());
    require(count >= 0);
    content.remove_prefix(static_cast<size_t>(count));
  }
  require(output && fsync(output.get()) == 0 && rename(unfinished.c_str(), file.c_str()) == 0);
  const Descriptor folder(
      open(std::filesystem::absolute(file).parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  require(folder && fsync(folder.get()) == 0);
}

}  // namespace sherd
