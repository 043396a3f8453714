#include "client/options.hpp"

#include <fcntl.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/descriptor.hpp"
#include "base/limits.hpp"
#include "client/problem.hpp"
#include "protocol/resp/integer.hpp"

namespace sherd::client {
namespace {

constexpr size_t most_addresses = 64;

std::vector<NodeAddress> parse_addresses(std::string_view list) {
  std::vector<NodeAddress> addresses;
  for (size_t start = 0; start <= list.size();) {
    const size_t end = std::min(list.find(',', start), list.size());
    std::string_view word = list.substr(start, end - start);
    while (word.starts_with(' ')) word.remove_prefix(1);
    addresses.push_back(NodeAddress::parse(word));
    if (addresses.size() > most_addresses) throw Problem(SHERD_INVALID, "there are over {} addresses", most_addresses);
    start = end + 1;
  }
  return addresses;
}

uint32_t parse_number(std::string_view name, std::string_view value, int64_t least, int64_t most) {
  const std::optional<int64_t> number = resp::parse_integer(value);
  if (!number || *number < least || *number > most) {
    throw Problem(SHERD_INVALID, "{} must be a whole number from {} to {}, not \"{:.40}\"", name, least, most, value);
  }
  return static_cast<uint32_t>(*number);
}

std::string absolute(std::string_view path) {
  if (path.empty() || path.starts_with('/')) return std::string(path);
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) {
    throw Problem(SHERD_INVALID, "cannot tell where {} is: {}", path, describe_errno(errno));
  }
  return fmt::format("{}/{}", folder.data(), path);
}

std::string_view within_limit(std::string_view name, std::string_view value) {
  if (value.size() > limits::password_bytes) {
    throw Problem(SHERD_INVALID, "the {} is over the limit of {} bytes", name, limits::password_bytes);
  }
  return value;
}

}  // namespace

NodeAddress NodeAddress::parse(std::string_view text) {
  constexpr std::string_view unix_scheme = "unix:";
  constexpr std::string_view tls_scheme = "tls://";
  NodeAddress address{.text = std::string(text), .tls = text.starts_with(tls_scheme)};
  if (text.starts_with(unix_scheme)) {
    address.socket = absolute(text.substr(unix_scheme.size()));
    constexpr size_t longest = sizeof(sockaddr_un::sun_path) - 1;
    if (address.socket.empty() || address.socket.size() > longest) {
      throw Problem(SHERD_INVALID, "\"{:.300}\": a socket's whole path has 1 to {} bytes", text, longest);
    }
    return address;
  }
  const std::optional<Endpoint> endpoint = Endpoint::parse(text.substr(address.tls ? tls_scheme.size() : 0));
  if (!endpoint || endpoint->port == 0) {
    throw Problem(SHERD_INVALID, "\"{:.300}\" is not an address. Write HOST:PORT, tls://HOST:PORT or unix:PATH", text);
  }
  address.endpoint = *endpoint;
  return address;
}

void Options::set(std::string_view name, std::string_view value) {
  if (name == "addresses") {
    addresses = parse_addresses(value);
  } else if (name == "user") {
    user = within_limit(name, value);
  } else if (name == "password") {
    password = within_limit(name, value);
    password_file.clear();
  } else if (name == "password-file") {
    password = read_password(std::string(value));
    password_file = absolute(value);
  } else if (name == "tls-authority") {
    tls_authority = absolute(value);
  } else if (name == "database") {
    database = parse_number(name, value, 0, limits::databases - 1);
  } else if (name == "timeout-ms") {
    timeout = 1ms * parse_number(name, value, 1, UINT32_MAX);
  } else if (name == "patience-ms") {
    patience = 1ms * parse_number(name, value, 10, 1h / 1ms);
  } else {
    throw Problem(SHERD_INVALID,
                  "there is no option \"{:.40}\". There are addresses, user, password, password-file, tls-authority, "
                  "database, timeout-ms and patience-ms",
                  name);
  }
}

std::string read_password(const std::string& file) {
  // Without O_NONBLOCK, a named pipe that nobody writes to would hang the caller.
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(2 * limits::password_bytes, '\0');
  const ssize_t count = input ? read(input.get(), text.data(), text.size()) : -1;
  if (count < 0) throw Problem(SHERD_INVALID, "cannot read {}: {}", file, describe_errno(errno));
  text.resize(static_cast<size_t>(count));
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  // Blank lines may follow it. Spaces on its own line are part of it, as they may be in Redis.
  const size_t last_letter = text.find_last_not_of(" \t\r\n");
  text.resize(last_letter == std::string::npos ? 0 : std::min(text.size(), text.find_first_of("\r\n", last_letter)));
  if (text.empty() || text.find('\n') != std::string::npos) {
    throw Problem(SHERD_INVALID, "{} must hold the password on one line, and nothing else", file);
  }
  return std::string(within_limit("password", text));
}

}  // namespace sherd::client
