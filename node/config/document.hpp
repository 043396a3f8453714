// A TOML file with its overrides applied, in which every table and key is one that its reader knows.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "node/config/section.hpp"
#include "node/config/toml_input.hpp"

namespace sherd::config {

struct TableSchema {
  std::string_view name;
  std::vector<std::string_view> keys;
  /// Written as [[name]]. An override picks one by its `name` key, as in member.u1.control=ADDRESS.
  bool repeated = false;
};

class Document {
 public:
  /// Throws an Error at the first unknown table or key, suggesting what was meant.
  Document(std::filesystem::path file, std::vector<TableSchema> schema, const std::vector<std::string>& overrides = {});

  /// Empty if the file has no such table. Sections must not outlive the document.
  Section section(std::string_view name) const;
  std::vector<Section> sections(std::string_view name) const;

 private:
  const TableSchema* schema_of(std::string_view name) const;
  void check(const Table& table) const;
  std::string advice_on_key(const Table& table, std::string_view key) const;
  void apply(const std::string& assignment);
  Table& table_to_override(std::string_view path, const std::string& origin);

  std::filesystem::path file_;
  std::vector<TableSchema> schema_;
  std::vector<Table> tables_;
};

}  // namespace sherd::config
