#include "protocol/byzantine/request.hpp"

#include <sodium/crypto_stream_xchacha20.h>

#include <algorithm>

#include "base/overloaded.hpp"
#include "sharing/wipe.hpp"

namespace sherd::byzantine {
namespace {

/// A value, padded by the veil. A leaf of the trie must fit one message.
constexpr size_t longest_body = 2 * limits::partitioned_value_bytes;

bool is_name(const std::string& name) { return !name.empty() && name.size() <= limits::name_bytes; }

struct Extent {
  size_t bytes = 0;
  size_t elements = 0;
};

std::optional<Extent> extent_of(const std::vector<Step>& steps) {
  if (steps.empty() || steps.size() > limits::dealing_keys || !steps.back().ends_transaction) return std::nullopt;
  Extent extent;
  for (const Step& step : steps) {
    if (step.action > Action::erase || keeps_body(step) != (step.body_bytes != 0) || step.body_bytes > longest_body)
      return std::nullopt;
    extent.bytes += step.body_bytes;
    extent.elements += step.has_element() ? 1 : 0;
  }
  return extent.bytes + extent.elements * sizeof(Element) <= limits::dealing_bytes ? std::optional(extent)
                                                                                   : std::nullopt;
}

bool fits(const Write& write, const Shares& shares) {
  const std::optional<Extent> extent = extent_of(write.steps);
  return extent && extent->bytes == write.ciphertext.size() && write.key.has_value() == (extent->bytes != 0) &&
         shares.key.has_value() == write.key.has_value() && extent->elements == write.integers.size() &&
         extent->elements == shares.openings.size() && extent->elements <= limits::committed_integers;
}

bool fits(const BareWrite& write, const partition::Shares& shares) {
  const std::optional<Extent> extent = extent_of(write.steps);
  return extent && extent->bytes == shares.bodies.bytes.size() && extent->elements == shares.elements.size() &&
         std::ranges::all_of(shares.elements, &Element::well_formed);
}

bool fits(const Read& read) {
  size_t tags = read.lookups.size();
  for (const Sum& sum : read.sums) tags += std::max<size_t>(sum.added.size() + sum.subtracted.size(), 1);
  return tags <= limits::dealing_keys;
}

bool fits(const Decree& decree) {
  return !decree.rule ||
         (is_name(decree.rule->tenant) && is_name(decree.rule->keyspace) && decree.rule->rights <= all_rights);
}

}  // namespace

Digest digest_of_body(ByteView encoded) { return digest_of("body", encoded); }

std::optional<Header> admit(const Council& council, const SessionKey& owner, uint64_t sequence, ByteView encoded,
                            const Body& body, const Shares& shares) {
  const Purpose purpose = body.purpose();
  const bool from_node = owner.client.role == Client::Role::node;
  if (encoded.size() > most_body_bytes || !is_name(body.keyspace) || !is_name(owner.client.name)) return std::nullopt;
  if (body.acknowledged >= sequence || sequence - body.acknowledged > limits::open_dealings) return std::nullopt;
  if (from_node != (purpose == Purpose::contribution)) return std::nullopt;
  if (from_node ? owner.session != Session{} : (purpose == Purpose::begin) != (sequence == 1)) return std::nullopt;
  if ((purpose != Purpose::bare_write && shares.bare.bytes() != 0) || (purpose != Purpose::write && shares.key) ||
      (purpose != Purpose::write && shares.openings.size() != (from_node ? 1 : 0)))
    return std::nullopt;
  const bool sound =
      std::visit(Overloaded{
                     [&](const Write& write) { return fits(write, shares); },
                     [&](const BareWrite& write) {
                       return council.constitution().checking == Checking::quorum && fits(write, shares.bare);
                     },
                     [](const Read& read) { return fits(read); },
                     [](const Decree& decree) { return fits(decree); },
                     [](const auto&) { return true; },
                 },
                 body.operation);
  if (!sound) return std::nullopt;
  return Header{owner, sequence, purpose, static_cast<uint32_t>(encoded.size() + shares.bare.bytes()),
                digest_of_body(encoded)};
}

void apply_keystream(const verifiable::Exponent& key, uint32_t offset, MutableBytes body) {
  Wiped<Digest> cipher_key;
  cipher_key.value = digest_of("body key", key);
  std::array<uint8_t, crypto_stream_xchacha20_NONCEBYTES> nonce{};
  store(nonce.data(), offset);
  crypto_stream_xchacha20_xor(body.data(), body.data(), body.size(), nonce.data(), cipher_key.value.data());
}

}  // namespace sherd::byzantine
