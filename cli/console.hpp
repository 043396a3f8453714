// What the CLI prints. Each line goes out at once, and a reader that has gone away is no error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sherd::cli {

/// A line on stdout.
void say(std::string_view line);
/// A line on stderr, under the program's name.
void complain(std::string_view line);

/// A line on stderr about work that is under way.
void show_progress(std::string_view line);

/// The last cell of a row runs on freely.
using Row = std::vector<std::string>;
/// In columns. The first row is the longest.
std::string align(const std::vector<Row>& rows);

/// Quoted if need be, so that a suggested command can be pasted.
std::string shell_word(std::string_view word);
/// Cut to `most` letters, none of which can steer a terminal.
std::string printable(std::string_view text, size_t most);
/// Such as "1 node" or "2 nodes".
std::string count_of(size_t count, std::string_view noun);

}  // namespace sherd::cli
