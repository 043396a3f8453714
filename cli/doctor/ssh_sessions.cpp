#include "cli/doctor/ssh_sessions.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "cli/doctor/facts.hpp"
#include "cli/doctor/network.hpp"

namespace sherd::cli::doctor {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 3> servers{"sshd", "sshd-session", "dropbear"};

/// Processes come and go, and a folder that goes while it is listed just ends early.
std::vector<fs::path> entries_of(const fs::path& folder) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator(); each.increment(error)) {
    entries.push_back(each->path());
  }
  return entries;
}

/// Such as "socket:[1234]".
std::set<std::string> files_of_servers() {
  std::set<std::string> files;
  for (const fs::path& process : entries_of("/proc")) {
    std::string name;
    std::ifstream(process / "comm") >> name;
    if (std::ranges::count(servers, name) == 0) continue;
    std::error_code ignored;
    for (const fs::path& descriptor : entries_of(process / "fd")) files.insert(fs::read_symlink(descriptor, ignored));
  }
  return files;
}

/// From "0100007F:0016": words of eight hex digits, each as it lies in memory.
Address host_in(const std::string& field) {
  const size_t words = std::min<size_t>(field.find(':') / 8, 4);
  Address address{.ipv6 = words == 4};
  for (size_t index = 0; index < words; ++index) {
    const auto word = static_cast<uint32_t>(leading_number(field.substr(index * 8, 8), 16).value_or(0));
    std::memcpy(&address.host.at(index * 4), &word, sizeof word);
  }
  constexpr std::array<uint8_t, 12> mapped{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};
  if (!address.ipv6 || !std::equal(mapped.begin(), mapped.end(), address.host.begin())) return address;
  return {.host = {address.host[12], address.host[13], address.host[14], address.host[15]}};
}

}  // namespace

std::set<SshSession> find_ssh_sessions() {
  enum Column { local = 1, remote = 2, state = 3, inode = 9 };
  constexpr std::string_view established = "01";
  const std::set<std::string> served = files_of_servers();
  std::set<SshSession> sessions;
  for (const char* name : {"/proc/thread-self/net/tcp", "/proc/thread-self/net/tcp6"}) {
    std::ifstream table(name);
    for (std::string line; std::getline(table, line);) {
      const std::vector<std::string> row = split(line);
      if (row.size() <= inode || row[state] != established) continue;
      if (row[local].ends_with(":0016") || served.contains(fmt::format("socket:[{}]", row[inode]))) {
        sessions.insert({host_in(row[local]), host_in(row[remote])});
      }
    }
  }
  const char* own = std::getenv("SSH_CONNECTION");
  if (const std::vector<std::string> words = split(own != nullptr ? own : ""); words.size() == 4) {
    const std::optional<Address> client = parse_host(words[0]);
    const std::optional<Address> server = parse_host(words[2]);
    if (client && server) sessions.insert({*server, *client});
  }
  return sessions;
}

}  // namespace sherd::cli::doctor
