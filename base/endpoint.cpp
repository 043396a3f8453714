#include "base/endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>

namespace sherd {
namespace {

bool is_host_name(std::string_view name) {
  constexpr size_t longest_name = 253;
  const auto allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  };
  // "10.0.0.256" is a mistyped address, which a resolver might read in a way of its own.
  const std::string_view last_label = name.substr(name.rfind('.') + 1);
  const bool numeric = !last_label.empty() && std::isdigit(static_cast<unsigned char>(last_label.front())) != 0;
  return !name.empty() && name.size() <= longest_name && std::ranges::all_of(name, allowed) && !numeric &&
         name.front() != '.' && name.front() != '-' && name.find("..") == std::string_view::npos;
}

}  // namespace

std::optional<Endpoint> Endpoint::parse(std::string_view text) {
  if (const std::optional<Address> address = Address::parse(text)) return *address;
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || !is_host_name(text.substr(0, colon))) return std::nullopt;
  const std::optional<Address> with_port = Address::parse(fmt::format("0.0.0.0{}", text.substr(colon)));
  if (!with_port) return std::nullopt;
  Endpoint named(*with_port);
  named.host = text.substr(0, colon);
  return named;
}

std::string Endpoint::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

}  // namespace sherd
