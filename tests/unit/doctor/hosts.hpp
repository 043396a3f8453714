// The captures in tests/fixtures/hosts, with whatever fault a test puts in.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/assert.hpp"
#include "cli/doctor/facts.hpp"
#include "node/config/text_file.hpp"

namespace sherd::cli::doctor {

using Edits = std::vector<std::string>;

/// "NAME VALUE" replaces or adds a fact, and "-PREFIX" removes those that start so.
inline Facts load_host(const std::string& name, const Edits& edits = {}) {
  std::vector<std::string> lines = split(read_text_file(SHERD_HOSTS "/" + name + ".txt"), "\n");
  for (const std::string& edit : edits) {
    const bool removes = edit.starts_with('-');
    const size_t removed = std::erase_if(lines, [&](const std::string& line) {
      return removes ? line.starts_with(edit.substr(1)) : split(line).front() == split(edit).front();
    });
    SHERD_ASSERT(!removes || removed != 0);
    if (!removes) lines.insert(lines.end() - 1, edit);
  }
  return Facts::parse(join(lines, "\n"), name);
}

}  // namespace sherd::cli::doctor
