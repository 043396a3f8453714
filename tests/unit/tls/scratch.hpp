// A folder and loopback ports that a test has to itself.
#pragma once

#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "base/address.hpp"
#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace sherd::testing {

inline std::string read_file(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file, std::ios::binary).rdbuf();
  return text.str();
}

class ScratchFolder {
 public:
  ScratchFolder() {
    // With a space, as users' paths have.
    std::string name = std::filesystem::temp_directory_path() / "sherd test-XXXXXX";
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, std::string_view text) const {
    std::ofstream(path_ / name, std::ios::binary) << text;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

/// Bound but not listening: no other program is lent the port, a connection to it is refused, and we may listen on it.
class ReservedPort {
 public:
  ReservedPort() : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    sockaddr_storage local{};
    socklen_t length = Address::parse("127.0.0.1:0")->to_socket(local);
    REQUIRE(bind(socket_.get(), reinterpret_cast<sockaddr*>(&local), length) == 0);
    const int on = 1;
    REQUIRE(setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
    REQUIRE(getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&local), &length) == 0);
    address_ = Address::from_socket(local);
  }

  const Address& address() const { return address_; }

 private:
  Descriptor socket_;
  Address address_;
};

template <typename Action>
std::string error_from(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(no error)";
}

}  // namespace sherd::testing
