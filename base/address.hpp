// An IPv4 or IPv6 address with a port. Addresses are configuration, never identity.
#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>

namespace sherd {

struct Address {
  bool ipv6 = false;
  /// In network order. IPv4 uses the first four bytes.
  std::array<uint8_t, 16> host{};
  uint16_t port = 0;

  /// "127.0.0.1:7379" or "[::1]:7379".
  static std::optional<Address> parse(std::string_view text);
  static Address from_socket(const sockaddr_storage& storage);

  std::string host_text() const;
  std::string text() const;
  bool is_loopback() const;
  int family() const { return ipv6 ? AF_INET6 : AF_INET; }
  /// Returns the length used.
  socklen_t to_socket(sockaddr_storage& storage) const;

  auto operator<=>(const Address&) const = default;
  static auto fields(auto& self) { return std::tie(self.ipv6, self.host, self.port); }
};

}  // namespace sherd
