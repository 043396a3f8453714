#include "node/config/credential_files.hpp"

#include <algorithm>
#include <cctype>
#include <sstream>

#include "base/error.hpp"
#include "node/config/text_file.hpp"

namespace sherd {

void install_credential(const std::filesystem::path& certificate, const std::filesystem::path& key,
                        const Credential& fresh) {
  // Whoever loads the pair takes the key that fits the certificate.
  std::error_code ignored;
  if (std::filesystem::exists(key, ignored))
    replace_file(key, read_text_file(key) + "\n" + fresh.key, FileAccess::secret);
  replace_file(certificate, fresh.certificate, FileAccess::ordinary);
  replace_file(key, fresh.key, FileAccess::secret);
}

std::set<std::string> parse_serials(std::string_view text) {
  constexpr size_t most_digits = 40;
  std::set<std::string> serials;
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    const bool hex = std::ranges::all_of(word, [](unsigned char letter) { return std::isxdigit(letter) != 0; });
    if (!hex || word.size() > most_digits) throw Error("\"{:.50}\" is not a certificate's serial number, in hex", word);
    for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    serials.insert(word.size() % 2 == 0 ? word : "0" + word);
  }
  return serials;
}

std::set<std::string> load_serials(const std::filesystem::path& file) {
  if (std::error_code error; !std::filesystem::exists(file, error) && !error) return {};
  const std::string text = read_text_file(file);
  try {
    return parse_serials(text);
  } catch (const Error& error) {
    throw Error("{}: {}", file.string(), error.what());
  }
}

}  // namespace sherd
