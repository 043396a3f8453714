#include "node/config/council_files.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "client/dealer/council_file.hpp"
#include "node/config/spellings.hpp"

namespace sherd {

namespace fs = std::filesystem;
using byzantine::Checking;
using byzantine::KeyScheme;

constinit const config::Spellings<Checking, 2> config::checkings{
    {{"commitments", Checking::commitments}, {"quorum", Checking::quorum}}};
constinit const config::Spellings<KeyScheme, 2> config::key_schemes{
    {{"pedersen", KeyScheme::pedersen}, {"kzg", KeyScheme::kzg}}};

fs::path constitution_beside(const TlsFiles& credentials) {
  return credentials.certificate.parent_path() / dealer::council_files::constitution;
}

fs::path secrets_beside(const TlsFiles& credentials) {
  return credentials.certificate.parent_path() / dealer::council_files::secrets;
}

std::unique_ptr<byzantine::Council> load_council(const TlsFiles& credentials, const Cluster& cluster) {
  const fs::path file = constitution_beside(credentials);
  byzantine::Constitution constitution = dealer::read_constitution(file);
  if (constitution.cluster != cluster.id)
    throw Error("{} belongs to another cluster; copy this cluster's from its admin folder", file.string());
  if (!std::ranges::equal(constitution.seats, cluster.members, {}, &byzantine::Seat::name, &Member::name))
    throw Error("{} names other nodes than the [[member]] tables do; members cannot be changed", file.string());
  try {
    return std::make_unique<byzantine::Council>(std::move(constitution));
  } catch (const Error& error) {
    throw Error("{} cannot be used: {}", file.string(), error.what());
  }
}

byzantine::Secrets load_secrets(const NodeConfig& node, const byzantine::Council& council) {
  const fs::path file = secrets_beside(node.credentials);
  const byzantine::Secrets secrets = dealer::read_secrets(file);
  if (council.belong_to(secrets, node.self)) return secrets;
  std::string owner = "a node of another cluster";
  for (const NodeId other : council.everyone()) {
    if (council.belong_to(secrets, other)) owner = council.name_of(other);
  }
  throw Error("{} belongs to {}, and this node is {}; put back the one that `sherd init` wrote for it", file.string(),
              owner, council.name_of(node.self));
}

}  // namespace sherd
