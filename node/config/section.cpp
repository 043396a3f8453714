#include "node/config/section.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sstream>

#include "base/error.hpp"
#include "node/config/quantities.hpp"

namespace sherd::config {
namespace {

using Type = Value::Type;

bool is(const Value& value, Type type) { return value.type == type || value.type == Type::untyped; }

}  // namespace

std::string Section::text(std::string_view key) const { return to_text(key, require(key)); }

bool Section::flag(std::string_view key, bool fallback) const {
  if (!has(key)) return fallback;
  const Value& value = require(key);
  if (!is(value, Type::boolean) || (value.text != "true" && value.text != "false")) {
    expected(key, "true or false, without quotes", value);
  }
  return value.text == "true";
}

Duration Section::duration(std::string_view key, Duration least, Duration most, Duration fallback) const {
  if (!has(key)) return fallback;
  const std::optional<Duration> parsed = parse_duration(require(key).text);
  if (!parsed) expected(key, R"(a time with its unit, such as "250ms" or "10s")", require(key));
  if (*parsed < least || *parsed > most) {
    expected(key, fmt::format("a time from {} to {}", format_duration(least), format_duration(most)), require(key));
  }
  return *parsed;
}

size_t Section::size(std::string_view key, size_t fallback) const {
  if (!has(key)) return fallback;
  const std::optional<size_t> parsed = parse_size(require(key).text);
  if (!parsed) expected(key, R"(a size in B, KiB, MiB, GiB or TiB, such as "512MiB")", require(key));
  return *parsed;
}

std::filesystem::path Section::path(std::string_view key) const {
  const std::string written = text(key);
  // As a stray backslash makes, in "data\new".
  if (std::ranges::any_of(written, [](unsigned char letter) { return letter < ' '; })) {
    expected(key, "a path without control characters", require(key));
  }
  if (written.starts_with("~/")) refuse(key, "~ is not expanded here. Write the whole path");
  return std::filesystem::absolute(*file_).parent_path() / written;
}

Address Section::address(std::string_view key) const {
  const std::optional<Address> parsed = Address::parse(require(key).text);
  if (!parsed || parsed->port == 0) {
    expected(key, R"(a numeric IP address and a port from 1 to 65535, such as "127.0.0.1:7379" or "[::1]:7379")",
             require(key));
  }
  return *parsed;
}

Address Section::reachable_address(std::string_view key) const {
  const Address parsed = address(key);
  if (parsed.host == Address{}.host) {
    refuse(key, fmt::format("other nodes cannot send to {}. Give the address that they reach", parsed.host_text()));
  }
  return parsed;
}

Endpoint Section::endpoint(std::string_view key) const {
  const std::optional<Endpoint> parsed = Endpoint::parse(require(key).text);
  if (!parsed || parsed->port == 0) {
    expected(key, R"(a host name or an IP address, and a port from 1 to 65535, such as "db1:7411" or "[::1]:7411")",
             require(key));
  }
  return parsed->numeric() ? reachable_address(key) : *parsed;
}

Address Section::host(std::string_view key) const {
  const std::string& written = require(key).text;
  std::optional<Address> parsed = Address::parse(written + ":0");
  if (!parsed) parsed = Address::parse("[" + written + "]:0");
  if (!parsed) expected(key, R"(an IP address without a port, such as "10.0.0.1")", require(key));
  return *parsed;
}

std::array<uint8_t, 16> Section::identifier(std::string_view key) const {
  std::array<uint8_t, 16> id{};
  if (!from_hex(text(key), id)) expected(key, "the 32 hex digits that `sherd init` wrote", require(key));
  return id;
}

std::vector<std::string> Section::texts(std::string_view key) const {
  std::vector<std::string> found;
  for (const Value& item : items(key, ' ')) found.push_back(to_text(key, item));
  return found;
}

std::vector<unsigned> Section::numbers(std::string_view key, unsigned most) const {
  std::vector<unsigned> found;
  for (const Value& item : items(key, ',')) found.push_back(static_cast<unsigned>(to_number(key, item, 0, most)));
  return found;
}

void Section::refuse(std::string_view key, std::string_view problem) const {
  std::string origin = exists() ? table_->origin : file_->string();
  if (const Setting* setting = find(key)) origin = setting->origin;
  if (key.empty()) throw Error("{}: [{}]: {}", origin, name_, problem);
  throw Error("{}: {}.{}: {}", origin, name_, key, problem);
}

const Setting* Section::find(std::string_view key) const {
  if (!exists()) return nullptr;
  const auto found = std::ranges::find(table_->settings, key, &Setting::key);
  return found == table_->settings.end() ? nullptr : &*found;
}

const Value& Section::require(std::string_view key) const {
  const Setting* setting = find(key);
  if (setting == nullptr) {
    refuse(key, exists() ? "this key is required" : fmt::format("this key is required, and there is no [{}]", name_));
  }
  return setting->value;
}

void Section::expected(std::string_view key, std::string_view what, const Value& found) const {
  std::string shown = found.text;
  if (found.type == Type::text) shown = quote(found.text);
  if (found.type == Type::list) shown = "a list";
  refuse(key, fmt::format("expected {}, found {}", what, shown));
}

std::string Section::to_text(std::string_view key, const Value& value) const {
  if (!is(value, Type::text) || value.text.empty()) expected(key, "some text in quotes", value);
  return value.text;
}

uint64_t Section::to_number(std::string_view key, const Value& value, uint64_t least, uint64_t most) const {
  uint64_t parsed = 0;
  const std::string_view digits = value.text;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), parsed);
  if (!is(value, Type::integer) || error != std::errc{} || end != digits.end() || parsed < least || parsed > most) {
    const std::string_view hint = value.type == Type::text ? ", without quotes" : "";
    expected(key, fmt::format("a whole number from {} to {}{}", least, most, hint), value);
  }
  return parsed;
}

size_t Section::index_among(std::string_view key, std::span<const std::string_view> names) const {
  const auto found = std::ranges::find(names, require(key).text);
  if (found == names.end()) expected(key, fmt::format("one of \"{}\"", fmt::join(names, "\", \"")), require(key));
  return static_cast<size_t>(found - names.begin());
}

std::vector<Value> Section::items(std::string_view key, char separator) const {
  if (!has(key)) return {};
  const Value& value = require(key);
  if (!is(value, Type::list)) expected(key, "a list in square brackets", value);
  std::vector<Value> found = value.items;
  std::istringstream words(value.text);
  for (std::string word; std::getline(words >> std::ws, word, separator);) found.push_back({Type::untyped, word});
  return found;
}

}  // namespace sherd::config
