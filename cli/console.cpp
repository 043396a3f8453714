#include "cli/console.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <cstdio>

namespace sherd::cli {
namespace {

void write_line(std::FILE* stream, const std::string& line) {
  std::fputs(line.c_str(), stream);
  std::fflush(stream);
}

}  // namespace

void say(std::string_view line) { write_line(stdout, fmt::format("{}\n", line)); }

void complain(std::string_view line) { write_line(stderr, fmt::format("sherd: {}\n", line)); }

void show_progress(std::string_view line) { write_line(stderr, fmt::format("{}\n", line)); }

std::string align(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  std::string text;
  for (const Row& row : rows) {
    for (size_t column = 0; column + 1 < row.size(); ++column)
      text += fmt::format("{:{}}  ", row[column], widths[column]);
    text += row.back() + "\n";
  }
  return text;
}

std::string shell_word(std::string_view word) {
  const auto plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("/._-+:=@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, plain)) return std::string(word);
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string printable(std::string_view text, size_t most) {
  std::string shown(text.substr(0, most));
  std::ranges::replace_if(shown, [](char letter) { return letter < ' ' || letter > '~'; }, '?');
  return shown;
}

std::string count_of(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace sherd::cli
