#include "protocol/byzantine/council.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"

namespace sherd::byzantine {
namespace {

constexpr uint32_t most_checkpoint_slots = 64;

Constitution checked(Constitution constitution, const verifiable::Group& group) {
  const size_t size = constitution.seats.size();
  const size_t faults = size / 3;
  if (size != 3 * faults + 1 || faults == 0 || faults > limits::byzantine_faults)
    throw Error("it has {} nodes, and not 3f + 1 for an f from 1 to {}", size, limits::byzantine_faults);
  std::set<std::string> names;
  std::set<verifiable::PublicKey> keys;
  for (const Seat& seat : constitution.seats) {
    if (!names.insert(seat.name).second || !keys.insert(seat.key).second) throw Error("it lists a node twice");
  }
  const bool known = (constitution.checking == Checking::commitments || constitution.checking == Checking::quorum) &&
                     (constitution.key_scheme == KeyScheme::pedersen || constitution.key_scheme == KeyScheme::kzg);
  if (!known || constitution.checkpoint_slots == 0 || constitution.checkpoint_slots > most_checkpoint_slots)
    throw Error("it has a setting that this Sherd does not know; run a newer one");
  if (!well_formed(group, constitution.coin, static_cast<unsigned>(2 * faults + 1)))
    throw Error("the key of its coin is malformed");
  return constitution;
}

}  // namespace

Council::Council(Constitution constitution, Suite suite)
    : constitution_(checked(std::move(constitution), *suite.group)),
      suite_(suite),
      pedersen_(verifiable::make_pedersen(group(), faults())),
      kzg_(constitution_.key_scheme == KeyScheme::kzg ? verifiable::make_kzg(constitution_.kzg_setup.view(), faults())
                                                      : nullptr),
      keys_(kzg_ ? *kzg_ : *pedersen_, group()) {
  Buffer hashed;
  Writer{hashed}(constitution_);
  if (constitution_.edition != 1) Writer{hashed}(constitution_.edition);
  std::copy_n(digest_of("constitution", hashed.view()).begin(), id_.size(), id_.begin());
  for (NodeId node(1); has(node); ++node) {
    everyone_.add(node);
    coin_keys_.push_back(holder_key(group(), constitution_.coin, x_of(node)));
  }
}

NodeId Council::find(std::string_view name) const {
  for (const NodeId node : everyone_) {
    if (name_of(node) == name) return node;
  }
  return {};
}

bool Council::belong_to(const Secrets& secrets, NodeId node) const {
  const Digest trial = statement("trial");
  return has(node) && verify(trial, {node, sign(secrets, trial)}) && group().field().well_formed(secrets.coin) &&
         group().base_times(secrets.coin) == coin_key(node);
}

Signature Council::sign(const Secrets& secrets, const Digest& statement) const {
  return suite_.signatures->sign(secrets.signing, statement);
}

bool Council::verify(const Digest& statement, const Endorsement& endorsement) const {
  return has(endorsement.node) && suite_.signatures->verify(constitution_.seats[endorsement.node.value - 1U].key,
                                                            statement, endorsement.signature);
}

bool Council::is_quorum(const Digest& statement, std::span<const Endorsement> endorsements) const {
  if (endorsements.size() != quorum()) return false;
  NodeSet signers;
  for (const Endorsement& endorsement : endorsements) {
    if (!verify(statement, endorsement)) return false;
    signers.add(endorsement.node);
  }
  return signers.size() == quorum();
}

}  // namespace sherd::byzantine
