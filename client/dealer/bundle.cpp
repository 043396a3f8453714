#include "client/dealer/bundle.hpp"

#include <sstream>

#include "base/error.hpp"
#include "client/dealer/council_file.hpp"
#include "client/dealer/small_file.hpp"
#include "link/tls/certificates.hpp"
#include "sharing/paillier_key.hpp"

namespace sherd::dealer {
namespace {

namespace fs = std::filesystem;

/// Also true of one that we may not look at, so that reading it gives the real error.
bool may_exist(const fs::path& file) {
  std::error_code error;
  return fs::symlink_status(file, error).type() != fs::file_type::not_found;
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
  // ACCESS is for administrators, so in a Byzantine cluster their certificates will do too.
  const bool administers =
      holder.authority == Authority::administrator && may_exist(folder / council_files::constitution);
  if (holder.authority != Authority::tenant && !administers) {
    throw Error("{} is not a tenant's certificate: its role is {}", bundle.tls.certificate.string(),
                name_of(holder.authority));
  }
  if (!administers) bundle.settings.tenant = holder.name;
  bundle.settings.seeds = read_seeds(folder / bundle_files::nodes);
  bundle.settings.council = read_council(folder, bundle.settings.seeds);
  if (const fs::path file = folder / bundle_files::password; may_exist(file))
    bundle.settings.password = read_password(file);
  return bundle;
}

std::shared_ptr<const byzantine::Council> read_council(const fs::path& folder, const std::vector<Seed>& seeds) {
  const fs::path file = folder / council_files::constitution;
  if (!may_exist(file)) return nullptr;
  byzantine::Constitution constitution = read_constitution(file);
  for (const byzantine::Seat& seat : constitution.seats) {
    if (std::ranges::count(seeds, seat.name, &Seed::name) != 1) {
      throw Error("{} has a node {}, so the list of nodes beside it must give that one address", file.string(),
                  seat.name);
    }
  }
  try {
    return std::make_shared<const byzantine::Council>(std::move(constitution));
  } catch (const Error& error) {
    throw Error("{} cannot be used: {}", file.string(), error.what());
  }
}

void check_keyspace_name(std::string_view name) {
  if (!is_plain_name(name))
    throw Error("a tenant's name has 1 to {} printable letters, and no space", limits::name_bytes);
}

void choose_replica(Settings& settings, std::string_view name, std::optional<unsigned> paillier_bits) {
  if (settings.council) throw Error("a Byzantine cluster has no CRDTs, so a dealer of one takes no replica");
  if (!is_plain_name(name))
    throw Error("a replica is a member, whose name has 1 to {} printable letters, and no space", limits::name_bytes);
  if (paillier_bits && !PaillierKey::is_size(*paillier_bits))
    throw Error("a Paillier key has 2048 to 8192 bits, in steps of 128, and not {}", *paillier_bits);
  settings.replica = name;
  settings.paillier_bits = paillier_bits.value_or(settings.paillier_bits);
}

}  // namespace sherd::dealer
