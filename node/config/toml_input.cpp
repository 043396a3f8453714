#include "node/config/toml_input.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "node/config/text_file.hpp"

namespace sherd::config {
namespace {

using Type = Value::Type;

Value convert(const toml::node& node) {
  if (const auto* text = node.as_string()) return {Type::text, text->get()};
  if (const auto* integer = node.as_integer()) return {Type::integer, std::to_string(integer->get())};
  if (const auto* boolean = node.as_boolean()) return {Type::boolean, boolean->get() ? "true" : "false"};
  if (const auto* array = node.as_array()) {
    Value list{Type::list};
    for (const toml::node& item : *array) list.items.push_back(convert(item));
    return list;
  }
  if (const auto* fraction = node.as_floating_point()) return {Type::other, fmt::format("{}", fraction->get())};
  return {Type::other, node.is_table() ? "a table" : "a date or time"};
}

std::string origin_of(const std::filesystem::path& file, const toml::source_region& region) {
  return fmt::format("{}:{}", file.string(), region.begin.line);
}

Table convert(const std::filesystem::path& file, std::string_view name, bool repeated, const toml::table& source) {
  Table table{std::string(name), repeated, origin_of(file, source.source())};
  for (const auto& [key, node] : source) {
    table.settings.push_back({std::string(key.str()), convert(node), origin_of(file, key.source())});
  }
  return table;
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

[[noreturn]] void explain(const std::filesystem::path& file, const std::string& text, const toml::parse_error& error) {
  std::istringstream lines(text);
  std::string line;
  for (size_t number = 0; number < error.source().begin.line; ++number) std::getline(lines, line);
  std::string key;
  std::string_view hint;
  if (const size_t equals = line.find('='); equals < line.find('#')) {
    key = fmt::format("{}: ", trimmed(std::string_view(line).substr(0, equals)));
    const std::string_view value = trimmed(std::string_view(line).substr(equals + 1));
    const bool repeated = error.description().find("redefine") != std::string_view::npos;
    if (!repeated && value.find_first_of("\"'[") != 0) {
      hint = ". Anything but a number, true or false goes in straight quotes, as in \"10s\"";
    }
  }
  if (line.find("\u00A0") != std::string::npos) hint = ". Replace the no-break space on this line with a plain one";
  if (error.description().find("utf-8") != std::string_view::npos) hint = ". Save the file as UTF-8";
  throw Error("{}: {}{}{}", origin_of(file, error.source()), key, error.description(), hint);
}

}  // namespace

std::vector<Table> read_toml(const std::filesystem::path& file) {
  const std::string text = read_text_file(file);
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    explain(file, text, error);
  }
  std::vector<Table> tables(1);
  for (const auto& [key, node] : root) {
    if (node.is_table()) {
      tables.push_back(convert(file, key.str(), false, *node.as_table()));
    } else if (node.is_array_of_tables()) {
      for (const toml::node& item : *node.as_array())
        tables.push_back(convert(file, key.str(), true, *item.as_table()));
    } else {
      tables.front().settings.push_back({std::string(key.str()), convert(node), origin_of(file, key.source())});
    }
  }
  return tables;
}

Value parse_override_value(const std::string& text) {
  if (text.find_first_of("\"'[") != 0) return {Type::untyped, text};
  try {
    return convert(*toml::parse("value = " + text).get("value"));
  } catch (const toml::parse_error&) {
    // Such as [::1]:7379.
    return {Type::untyped, text};
  }
}

std::string quote(const std::string& text) {
  std::ostringstream out;
  const toml::value<std::string> value(text);
  out << toml::toml_formatter(value, toml::format_flags::allow_unicode_strings);
  return out.str();
}

}  // namespace sherd::config
