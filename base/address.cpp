#include "base/address.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>

#include <charconv>
#include <cstring>

namespace sherd {

std::optional<Address> Address::parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  Address address;
  const std::string_view digits = text.substr(colon + 1);
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), address.port);
  if (error != std::errc{} || end != digits.end()) return std::nullopt;
  std::string_view name = text.substr(0, colon);
  address.ipv6 = name.starts_with('[') && name.ends_with(']');
  if (address.ipv6) name = name.substr(1, name.size() - 2);
  if (inet_pton(address.family(), std::string(name).c_str(), address.host.data()) != 1) return std::nullopt;
  return address;
}

Address Address::from_socket(const sockaddr_storage& storage) {
  Address address;
  address.ipv6 = storage.ss_family == AF_INET6;
  if (address.ipv6) {
    const auto& socket = reinterpret_cast<const sockaddr_in6&>(storage);
    std::memcpy(address.host.data(), &socket.sin6_addr, 16);
    address.port = ntohs(socket.sin6_port);
  } else {
    const auto& socket = reinterpret_cast<const sockaddr_in&>(storage);
    std::memcpy(address.host.data(), &socket.sin_addr, 4);
    address.port = ntohs(socket.sin_port);
  }
  return address;
}

std::string Address::host_text() const {
  std::array<char, INET6_ADDRSTRLEN> name{};
  return inet_ntop(family(), host.data(), name.data(), name.size());
}

std::string Address::text() const {
  return ipv6 ? fmt::format("[{}]:{}", host_text(), port) : fmt::format("{}:{}", host_text(), port);
}

bool Address::is_loopback() const {
  return ipv6 ? std::memcmp(host.data(), &in6addr_loopback, 16) == 0 : host[0] == IN_LOOPBACKNET;
}

socklen_t Address::to_socket(sockaddr_storage& storage) const {
  storage = {};
  if (ipv6) {
    sockaddr_in6 socket{.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&socket.sin6_addr, host.data(), 16);
    std::memcpy(&storage, &socket, sizeof socket);
    return sizeof socket;
  }
  sockaddr_in socket{.sin_family = AF_INET, .sin_port = htons(port)};
  std::memcpy(&socket.sin_addr, host.data(), 4);
  std::memcpy(&storage, &socket, sizeof socket);
  return sizeof socket;
}

}  // namespace sherd
