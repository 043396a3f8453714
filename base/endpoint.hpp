// Where something is dialled: a host name or an IP address, with a port.
#pragma once

#include "base/address.hpp"

namespace sherd {

struct Endpoint {
  std::string host;
  uint16_t port = 0;

  Endpoint() = default;
  /// Implicit, since every address is one.
  Endpoint(const Address& address) : host(address.host_text()), port(address.port) {}  // NOLINT(*-explicit-*)

  /// "db.example.org:7411", or anything that Address::parse takes.
  static std::optional<Endpoint> parse(std::string_view text);

  /// Nothing if the host is a name.
  std::optional<Address> numeric() const { return Address::parse(text()); }
  bool is_loopback() const { return host == "localhost" || numeric().value_or(Address{}).is_loopback(); }
  std::string text() const;

  auto operator<=>(const Endpoint&) const = default;
  static auto fields(auto& self) { return std::tie(self.host, self.port); }
};

}  // namespace sherd
