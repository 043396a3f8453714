#include "client/dealer/council_file.hpp"

#include <xxhash.h>

#include <sstream>

#include "base/error.hpp"
#include "client/dealer/small_file.hpp"

namespace sherd::dealer {
namespace {

namespace fs = std::filesystem;

constexpr size_t digits_per_line = 64;
constexpr size_t checksum_bytes = sizeof(uint64_t);

struct Armour {
  std::string_view kind;
  std::string_view described;
  std::string_view comment;
  uint8_t newest_version;
};

constexpr Armour of_constitution{"sherd-constitution", "the constitution of a Byzantine cluster",
                                 "The nodes and public keys of a Byzantine Sherd cluster. All copies must be alike.",
                                 byzantine::newest_edition};
constexpr Armour of_secrets{"sherd-byzantine-key", "the key of a Byzantine cluster's node",
                            "The secret keys of one node of a Byzantine Sherd cluster. Show them to nobody.", 1};

/// It covers the version, which decides how a cluster reads its journals.
uint64_t checksum_of(ByteView bytes, unsigned version) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), version - 1);
}

template <typename Contents>
std::string format_file(const Armour& armour, const Contents& contents, unsigned version) {
  Buffer bytes;
  Writer{bytes}(contents);
  Writer{bytes}(checksum_of(bytes.view(), version));
  const std::string digits = to_hex(bytes.view());
  std::string text = fmt::format("# {}\n{} {}\n", armour.comment, armour.kind, version);
  for (size_t start = 0; start < digits.size(); start += digits_per_line) {
    text += digits.substr(start, digits_per_line) + '\n';
  }
  return text;
}

std::vector<std::string> words_outside_comments(const fs::path& file) {
  std::vector<std::string> words;
  for (const std::string& line : read_lines(file)) {
    std::istringstream stream(line);
    for (std::string word; stream >> word && !word.starts_with('#');) words.push_back(word);
  }
  return words;
}

/// With its version.
template <typename Contents>
std::pair<Contents, uint8_t> read_file(const Armour& armour, const fs::path& file) {
  const std::vector<std::string> words = words_outside_comments(file);
  if (words.size() < 2 || words[0] != armour.kind) throw Error("{} is not {}", file.string(), armour.described);
  uint8_t version = armour.newest_version;
  while (version != 0 && words[1] != std::to_string(version)) --version;
  if (version == 0) {
    throw Error("{} is in a format that this Sherd does not know; run a newer one", file.string());
  }
  std::string digits;
  for (const std::string& word : std::span(words).subspan(2)) digits += word;
  Buffer bytes(digits.size() / 2);
  std::optional<Contents> contents;
  if (bytes.size() >= checksum_bytes && from_hex(digits, bytes.span())) {
    const ByteView checked = bytes.view().first(bytes.size() - checksum_bytes);
    if (load<uint64_t>(checked.data() + checked.size()) == checksum_of(checked, version)) {
      contents = decode<Contents>(checked);
    }
  }
  if (!contents)
    throw Error("{} is damaged or cut short; copy it again from where the cluster was made", file.string());
  return {std::move(*contents), version};
}

}  // namespace

std::string format_constitution(const byzantine::Constitution& constitution) {
  return format_file(of_constitution, constitution, constitution.edition);
}

std::string format_secrets(const byzantine::Secrets& secrets) {
  return format_file(of_secrets, secrets, of_secrets.newest_version);
}

byzantine::Constitution read_constitution(const fs::path& file) {
  auto [constitution, version] = read_file<byzantine::Constitution>(of_constitution, file);
  constitution.edition = version;
  return std::move(constitution);
}

byzantine::Secrets read_secrets(const fs::path& file) { return read_file<byzantine::Secrets>(of_secrets, file).first; }

}  // namespace sherd::dealer
