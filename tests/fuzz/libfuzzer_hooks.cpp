// One libFuzzer program serves every target: `--target=NAME` picks it, and `--seeds=FOLDER` writes its seeds there
// first. libFuzzer leaves flags with two dashes alone.
#include <cstdio>
#include <fstream>

#include "base/log.hpp"
#include "tests/fuzz/targets.hpp"

namespace {

sherd::fuzz::Target chosen{};

std::string flag(std::span<char*> arguments, std::string_view prefix) {
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(prefix)) return std::string(argument.substr(prefix.size()));
  }
  return {};
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming,readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* count, char*** values) {
  const std::span arguments(*values, static_cast<size_t>(*count));
  std::string names;
  for (const sherd::fuzz::Target& target : sherd::fuzz::targets()) {
    if (target.name == flag(arguments, "--target=")) chosen = target;
    names += fmt::format(" {}", target.name);
  }
  if (chosen.run == nullptr) {
    fmt::print(stderr, "Give --target=NAME, with one of:{}\n", names);
    std::_Exit(2);
  }
  sherd::log::configure("fuzz", sherd::log::Level::off);
  if (const std::string folder = flag(arguments, "--seeds="); !folder.empty()) {
    size_t number = 0;
    for (const sherd::Bytes& seed : chosen.seeds()) {
      std::ofstream file(fmt::format("{}/seed-{}", folder, ++number), std::ios::binary);
      file << sherd::text_of(seed.view()) << std::flush;
      if (file) continue;
      fmt::print(stderr, "Cannot write the seeds into {}; give a folder that exists\n", folder);
      std::_Exit(2);
    }
  }
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's signature.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen.run({data, size});
  return 0;
}
