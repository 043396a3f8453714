#include "node/config/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/error.hpp"

namespace sherd::config {
namespace {

size_t edit_distance(std::string_view typed, std::string_view known) {
  std::vector<size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
    size_t diagonal = row[0]++;
    for (size_t column = 1; column < row.size(); ++column) {
      const bool same = std::tolower(static_cast<unsigned char>(letter)) == known[column - 1];
      const size_t replaced = diagonal + (same ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

/// A slip of the fingers, or a part of the name, as "password" is of "password_file".
std::string suggest(std::string_view typed, const std::vector<std::string_view>& known) {
  const auto distance = [&](std::string_view name) {
    const bool part = typed.size() >= 3 && name.find(typed) != std::string_view::npos;
    return std::min(edit_distance(typed, name), part ? size_t{2} : SIZE_MAX);
  };
  const std::string_view closest = std::ranges::min(known, {}, distance);
  if (distance(closest) <= std::min<size_t>(2, typed.size() - 1)) return fmt::format("Did you mean {}?", closest);
  return fmt::format("The choices are {}", fmt::join(known, ", "));
}

std::string heading(std::string_view name, bool repeated) {
  return repeated ? fmt::format("[[{}]]", name) : fmt::format("[{}]", name);
}

bool knows(const TableSchema& schema, std::string_view key) { return std::ranges::count(schema.keys, key) != 0; }

}  // namespace

Document::Document(std::filesystem::path file, std::vector<TableSchema> schema,
                   const std::vector<std::string>& overrides)
    : file_(std::move(file)), schema_(std::move(schema)), tables_(read_toml(file_)) {
  for (const std::string& assignment : overrides) apply(assignment);
  for (const Table& table : tables_) check(table);
}

Section Document::section(std::string_view name) const {
  const auto found = std::ranges::find(tables_, name, &Table::name);
  return {file_, name, found == tables_.end() ? nullptr : &*found};
}

std::vector<Section> Document::sections(std::string_view name) const {
  std::vector<Section> found;
  for (const Table& table : tables_) {
    if (table.name == name) found.emplace_back(file_, name, &table);
  }
  return found;
}

const TableSchema* Document::schema_of(std::string_view name) const {
  const auto found = std::ranges::find(schema_, name, &TableSchema::name);
  return found == schema_.end() ? nullptr : &*found;
}

void Document::check(const Table& table) const {
  const TableSchema* schema = schema_of(table.name);
  if (schema == nullptr && !table.name.empty()) {
    std::vector<std::string_view> names(schema_.size());
    std::ranges::transform(schema_, names.begin(), &TableSchema::name);
    throw Error("{}: {}: unknown table. {}", table.origin, heading(table.name, table.repeated),
                suggest(table.name, names));
  }
  if (schema != nullptr && schema->repeated != table.repeated) {
    throw Error("{}: {}: write this as {}", table.origin, heading(table.name, table.repeated),
                heading(table.name, schema->repeated));
  }
  for (const Setting& setting : table.settings) {
    if (schema != nullptr && knows(*schema, setting.key)) continue;
    throw Error("{}: {}{}{}: unknown key. {}", setting.origin, table.name, table.name.empty() ? "" : ".", setting.key,
                advice_on_key(table, setting.key));
  }
}

std::string Document::advice_on_key(const Table& table, std::string_view key) const {
  std::vector<std::string> homes;
  for (const TableSchema& other : schema_) {
    if (knows(other, key)) homes.push_back(heading(other.name, other.repeated));
  }
  const TableSchema* own = schema_of(table.name);
  std::string advice = own != nullptr ? suggest(key, own->keys) : "Every key goes under a [table]";
  if (!homes.empty()) advice += fmt::format(" ({} is a key of {})", key, fmt::join(homes, " and "));
  return advice;
}

void Document::apply(const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const size_t dot = assignment.rfind('.', equals);
  if (equals == std::string::npos || dot == std::string::npos || dot == 0) {
    throw Error("--set {}: write it as table.key=value, as in --set log.level=debug", assignment);
  }
  const std::string origin = fmt::format("{}, --set", file_.string());
  const std::string key = assignment.substr(dot + 1, equals - dot - 1);
  Table& table = table_to_override(std::string_view(assignment).substr(0, dot), origin);
  std::erase_if(table.settings, [&](const Setting& setting) { return setting.key == key; });
  table.settings.push_back({key, parse_override_value(assignment.substr(equals + 1)), origin});
  if (equals + 1 != assignment.size()) return;
  // No value at all takes the key out, but a misspelt key is still an error.
  check(table);
  table.settings.pop_back();
}

Table& Document::table_to_override(std::string_view path, const std::string& origin) {
  const std::string_view name = path.substr(0, path.find('.'));
  const TableSchema* schema = schema_of(name);
  if (schema == nullptr || !schema->repeated) {
    const auto found = std::ranges::find(tables_, path, &Table::name);
    return found != tables_.end() ? *found : tables_.emplace_back(Table{std::string(path), false, origin});
  }
  const std::string_view wanted = path.substr(std::min(path.size(), name.size() + 1));
  for (Table& table : tables_) {
    const auto named = [&](const Setting& setting) { return setting.key == "name" && setting.value.text == wanted; };
    if (table.name == name && std::ranges::any_of(table.settings, named)) return table;
  }
  throw Error("{0}: {1}: no [[{2}]] is named \"{3}\". Write it as {2}.NAME.key=value", origin, path, name, wanted);
}

}  // namespace sherd::config
