#include "client/dealer/bundle.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <sstream>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "link/tls/certificates.hpp"

namespace sherd::dealer {
namespace {

namespace fs = std::filesystem;

/// Also true of one that we may not look at, so that reading it gives the real error.
bool may_exist(const fs::path& file) {
  std::error_code error;
  return fs::symlink_status(file, error).type() != fs::file_type::not_found;
}

/// However an editor saved it.
std::vector<std::string> read_lines(const fs::path& file) {
  constexpr size_t most_bytes = 64 * KiB;
  // Without O_NONBLOCK, a named pipe that nobody writes to would hang the caller.
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::string text(most_bytes + 1, '\0');
  const ssize_t count = input ? read(input.get(), text.data(), text.size()) : -1;
  if (count < 0) throw Error("cannot read {}: {}", file.string(), describe_errno(errno));
  text.resize(static_cast<size_t>(count));
  if (text.size() > most_bytes) throw Error("{} is over the limit of {} bytes", file.string(), most_bytes);
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) {
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line);
  }
  while (!lines.empty() && lines.back().find_first_not_of(" \t") == std::string::npos) lines.pop_back();
  return lines;
}

std::vector<Seed> read_seeds(const fs::path& file) {
  std::vector<Seed> seeds;
  size_t number = 0;
  for (const std::string& line : read_lines(file)) {
    ++number;
    std::string name;
    std::string address;
    std::string more;
    std::istringstream(line) >> name >> address >> more;
    if (name.empty() || name.starts_with('#')) continue;
    const std::optional<Endpoint> endpoint = Endpoint::parse(address);
    if (!endpoint || endpoint->port == 0 || !more.empty()) {
      throw Error("{}, line {}: expected NAME HOST:PORT, such as u1 10.0.0.9:7413", file.string(), number);
    }
    seeds.push_back({name, *endpoint});
  }
  if (seeds.empty() || seeds.size() > limits::members) {
    throw Error("{} must list from 1 to {} nodes, each as NAME HOST:PORT", file.string(), limits::members);
  }
  return seeds;
}

std::string read_password(const fs::path& file) {
  const std::vector<std::string> lines = read_lines(file);
  if (lines.size() != 1 || lines[0].size() > limits::password_bytes) {
    throw Error("{} must hold a password of at most {} bytes on one line, and nothing else", file.string(),
                limits::password_bytes);
  }
  return lines[0];
}

}  // namespace

bool is_bundle(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / bundle_files::certificate, ignored);
}

Bundle read_bundle(const fs::path& folder) {
  Bundle bundle{{folder / bundle_files::authority, folder / bundle_files::certificate, folder / bundle_files::key}};
  const Identity holder = read_holder(bundle.tls.certificate);
  if (holder.authority != Authority::tenant) {
    throw Error("{} is not a tenant's certificate: its role is {}", bundle.tls.certificate.string(),
                name_of(holder.authority));
  }
  bundle.settings.tenant = holder.name;
  bundle.settings.seeds = read_seeds(folder / bundle_files::nodes);
  if (const fs::path file = folder / bundle_files::password; may_exist(file))
    bundle.settings.password = read_password(file);
  return bundle;
}

}  // namespace sherd::dealer
