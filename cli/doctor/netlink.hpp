// Questions to the kernel over netlink. Unlike sysfs, it answers for the calling thread's network namespace.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/descriptor.hpp"

namespace sherd::cli::doctor {

class Netlink {
 public:
  /// Throws Error.
  explicit Netlink(int protocol);

  /// Calls `take` with the body of each answer, and returns zero or an errno value.
  int ask(uint16_t type, uint16_t flags, const std::string& body, const std::function<void(std::string_view)>& take);

 private:
  Descriptor socket_;
  uint32_t sequence_ = 0;
};

/// Those that follow a header of `header_bytes`, by type.
std::map<uint16_t, std::string_view> attributes_in(std::string_view body, size_t header_bytes = 0);
std::string attribute(uint16_t type, std::string_view value);

template <typename T>
std::string pack(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// What `bytes` is too short for stays zero.
template <typename T>
T unpack(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

}  // namespace sherd::cli::doctor
