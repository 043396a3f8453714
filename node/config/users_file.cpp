#include "node/config/users_file.hpp"

#include "base/codec.hpp"
#include "base/error.hpp"
#include "base/limits.hpp"
#include "node/config/text_file.hpp"

namespace sherd {
namespace {

constexpr std::string_view heading = "sherd-users-1 ";

}  // namespace

sidecar::Users parse_users(std::string_view text) {
  if (!text.starts_with(heading)) throw Error("it is not a list of users that this version of Sherd can read");
  text = text.substr(heading.size(), text.find_last_not_of(" \n") + 1 - heading.size());
  std::vector<uint8_t> bytes(text.size() / 2);
  const auto users = from_hex(text, bytes) ? decode<sidecar::Users>(ByteView(bytes)) : std::nullopt;
  if (!users || users->all.size() > limits::users) throw Error("the list of users is damaged");
  return *users;
}

sidecar::Users load_users(const std::filesystem::path& file) {
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) return {};
  const std::string text = read_text_file(file);
  try {
    return parse_users(text);
  } catch (const Error& error) {
    throw Error("{}: {}. Copy it from another trusted node", file.string(), error.what());
  }
}

std::string format_users(const sidecar::Users& users) {
  std::string text = fmt::format("{}{}\n", heading, to_hex(encode(users).view()));
  if (users.all.size() > limits::users || text.size() > limits::configuration_bytes) {
    throw Error("the limit is {} users, and {} KiB for all their names and prefixes", limits::users,
                limits::configuration_bytes / 2 / KiB);
  }
  return text;
}

}  // namespace sherd
