#include "cli/doctor/facts.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "cli/console.hpp"

namespace sherd::cli::doctor {
namespace {

constexpr std::string_view heading = "sherd-capture 1";
/// Without it, a capture that was cut short would pass for a host with no default route.
constexpr std::string_view ending = "end";
constexpr size_t longest_line = 4096;
/// The most that Linux can be built for.
constexpr uint64_t most_cores = 8192;

}  // namespace

Facts Facts::parse(std::string_view capture, std::string_view origin) {
  std::vector<std::string> lines = split(capture, "\n");
  // A copy from a terminal may be padded.
  for (std::string& line : lines) line = join(split(line), " ");
  std::erase_if(lines, [](const std::string& line) { return line.empty() || line.starts_with('#'); });
  if (lines.empty() || lines.front() != heading) {
    throw Error("{} does not start with \"{}\". Make a capture with this version's `sherd doctor --capture`", origin,
                heading);
  }
  if (lines.back() != ending) throw Error("{} is cut short. Copy it again, up to the line \"{}\"", origin, ending);
  Facts facts;
  for (size_t index = 1; index + 1 < lines.size(); ++index) {
    const std::string_view line = lines[index];
    const size_t space = line.find(' ');
    facts.add(line.substr(0, space), space == std::string_view::npos ? "" : line.substr(space + 1));
  }
  return facts;
}

std::string Facts::format() const {
  std::string capture = fmt::format("{}\n", heading);
  for (const auto& [name, values] : values_) {
    for (const std::string& value : values) capture += fmt::format("{}{}{}\n", name, value.empty() ? "" : " ", value);
  }
  return capture.append(ending);
}

void Facts::add(std::string_view name, std::string_view value) {
  values_[printable(name, longest_line)].push_back(printable(join(split(value), " "), longest_line));
}

std::vector<std::string> Facts::all(const std::string& name) const {
  return has(name) ? values_.at(name) : std::vector<std::string>{};
}

std::string Facts::text(const std::string& name) const { return has(name) ? values_.at(name).front() : ""; }

std::optional<uint64_t> Facts::number(const std::string& name, int base) const {
  return leading_number(text(name), base);
}

bool Facts::has_word(const std::string& name, std::string_view word) const {
  return std::ranges::count(split(text(name)), word) != 0;
}

Cores Facts::cores(const std::string& name) const {
  Cores cores;
  for (const std::string& range : split(text(name), ",")) {
    const std::optional<uint64_t> first = leading_number(range);
    const std::optional<uint64_t> last = leading_number(range.substr(range.find('-') + 1));
    if (!first || !last) continue;
    for (uint64_t core = *first; core <= *last && core < most_cores; ++core) cores.insert(static_cast<unsigned>(core));
  }
  return cores;
}

std::set<std::string> Facts::children(const std::string& name) const {
  const std::string prefix = name + "/";
  std::set<std::string> children;
  for (auto each = values_.lower_bound(prefix); each != values_.end() && each->first.starts_with(prefix); ++each) {
    const std::string rest = each->first.substr(prefix.size());
    children.insert(rest.substr(0, rest.find('/')));
  }
  return children;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> pieces;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end != start) pieces.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
  std::string text;
  for (const std::string& piece : pieces) text.append(text.empty() ? "" : separator).append(piece);
  return text;
}

std::optional<uint64_t> leading_number(std::string_view text, int base) {
  uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value, base).ec != std::errc{}) return std::nullopt;
  return value;
}

std::string format_cores(const Cores& cores) {
  std::vector<std::string> ranges;
  for (const unsigned first : cores) {
    if (cores.contains(first - 1)) continue;
    unsigned last = first;
    while (cores.contains(last + 1)) ++last;
    ranges.push_back(last == first ? std::to_string(first) : fmt::format("{}-{}", first, last));
  }
  return join(ranges, ",");
}

}  // namespace sherd::cli::doctor
