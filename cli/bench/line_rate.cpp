#include "cli/bench/line_rate.hpp"

#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <vector>

#include "base/error.hpp"

namespace sherd::cli::bench {

void become_line_rate(size_t count) {
  // "sherd", "bench" and "line-rate".
  constexpr size_t name_words = 3;
  // From the kernel, since CLI11 would act on --help and drop a "--".
  std::ifstream given("/proc/self/cmdline");
  std::vector<std::string> words;
  for (std::string word; std::getline(given, word, '\0');) words.push_back(word);
  std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("sherd-line-rate");
  if (words.size() != name_words + count) return;

  std::vector<char*> arguments{program.data()};
  for (size_t index = name_words; index < words.size(); ++index) arguments.push_back(words[index].data());
  arguments.push_back(nullptr);
  execv(program.c_str(), arguments.data());
  const int code = errno;
  if (code == ENOENT) {
    throw Error("this build has no DPDK, which line-rate needs: there is no {}. Build with -Ddpdk=enabled", program);
  }
  throw Error("cannot run {}: {}", program, describe_errno(code));
}

}  // namespace sherd::cli::bench
