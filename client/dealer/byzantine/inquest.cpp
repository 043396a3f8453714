#include "client/dealer/byzantine/inquest.hpp"

#include <algorithm>

#include "client/dealer/exact_sum.hpp"

namespace sherd::dealer {
namespace {

using namespace byzantine;
using verifiable::From;

bool all_in(const std::vector<bool>& flags, size_t first, size_t count) {
  const auto start = flags.begin() + static_cast<ptrdiff_t>(first);
  return std::all_of(start, start + static_cast<ptrdiff_t>(count), std::identity());
}

}  // namespace

void Inquest::hear(NodeId from, std::optional<Reading> reading, size_t bytes) {
  if (heard_.contains(from)) return;
  heard_.add(from);
  if (!reading) return;
  const Digest said = digest_of("findings", reading->findings.view());
  testimonies_.insert(std::ranges::upper_bound(testimonies_, from, {}, &Testimony::node),
                      {from, said, std::move(reading->portion), bytes});
  news_ = true;
  if (!findings_) {
    const auto alike = std::ranges::count(testimonies_, said, &Testimony::findings);
    if (std::cmp_less(alike, tools_.council.witnesses()) || !adopt(reading->findings)) return;
    agreed_ = said;
  }
  weed();
}

/// A correct node is among those that sent them. They are checked even so, lest too many liars crash the caller.
bool Inquest::adopt(const Bytes& encoded) {
  std::optional<Findings> findings = decode<Findings>(encoded);
  if (!findings) return false;
  if (!findings->too_large && (findings->sightings.size() != lookups_ || findings->totals.size() != sums_))
    return false;
  std::vector<uint32_t> sizes;
  Place elements = 0;
  const auto fits = [&](const Amount& amount) {
    elements = std::max(elements, amount.bare);
    return amount.bare <= limits::dealing_keys && amount.committed <= findings->integers.size();
  };
  for (const Sighting& sighting : findings->sightings) {
    if (!fits(sighting.amount) || sighting.bare > lookups_ || sighting.key > findings->keys.size()) return false;
    if (sighting.bare == 0) continue;
    sizes.resize(std::max<size_t>(sizes.size(), sighting.bare));
    sizes[sighting.bare - 1] = sighting.body_bytes;
  }
  if (!std::ranges::all_of(findings->totals, [&](const auto& total) { return !total || fits(*total); })) return false;

  body_sizes_ = std::move(sizes);
  bodies_.resize(body_sizes_.size());
  elements_.resize(elements);
  for (const Commitment& commitment : findings->keys) keys_.push_back(tools_.opener.recall_key(commitment));
  integers_.resize(findings->integers.size());
  figures_.findings.resize(findings->sightings.size());
  figures_.totals.resize(findings->totals.size());
  known_findings_.resize(lookups_);
  known_totals_.resize(sums_);
  findings_ = std::move(findings);
  return true;
}

/// Then it takes no more memory than a true one.
bool Inquest::is_plausible(const Portion& portion) const {
  if (portion.bodies.size() > bodies_.size() || portion.elements.size() > elements_.size() ||
      portion.keys.size() > keys_.size() || portion.integers.size() > integers_.size())
    return false;
  const auto fits = [](const Share& share, uint32_t size) { return share.bytes.empty() || share.bytes.size() == size; };
  return std::equal(portion.bodies.begin(), portion.bodies.end(), body_sizes_.begin(), fits);
}

void Inquest::weed() {
  std::erase_if(testimonies_, [&](const Testimony& testimony) {
    if (testimony.findings == agreed_ && is_plausible(testimony.portion)) return false;
    tools_.lines.complain(testimony.node, testimony.findings == agreed_ ? Offence::wrong_share : Offence::wrong_answer);
    return true;
  });
}

size_t Inquest::held_bytes() const {
  size_t bytes = (keys_.size() + integers_.size()) * (tools_.council.size() + 1) * sizeof(verifiable::Exponent);
  for (const Testimony& testimony : testimonies_) bytes += testimony.bytes;
  return bytes + answer_bytes();
}

size_t Inquest::answer_bytes() const {
  return testimonies_.empty() ? 0 : std::ranges::min_element(testimonies_, {}, &Testimony::bytes)->bytes;
}

size_t Inquest::verifications() const {
  if (testimonies_.size() >= tools_.council.quorum()) return 0;
  return static_cast<size_t>(std::ranges::count(keys_, nullptr) + std::ranges::count(integers_, nullptr));
}

void Inquest::open() {
  news_ = false;
  open_bodies();
  open_elements();
  open_committed(true);
  open_committed(false);
  for (size_t index = 0; index < lookups_; ++index) {
    if (!known_findings_[index]) known_findings_[index] = find(findings_->sightings[index], figures_.findings[index]);
  }
  for (size_t index = 0; index < sums_; ++index) {
    const std::optional<Amount>& total = findings_->totals[index];
    if (!known_totals_[index]) known_totals_[index] = !total || find(*total, figures_.totals[index]);
  }
}

template <typename Secret, typename Piece>
void Inquest::note(Bare<Secret>& bare, std::optional<verifiable::Decoded<Secret>> decoded,
                   const std::vector<From<Piece>>& shares) {
  // With all the shares there, 2f + 1 are as they were dealt.
  bare.hopeless = !decoded && shares.size() == tools_.council.size();
  if (!decoded) return;
  for (const uint8_t x : decoded->wrong) tools_.lines.complain(NodeId(x), Offence::wrong_share);
  if (!bare.secret) bare.secret = std::move(decoded->secret);
}

void Inquest::open_bodies() {
  if (testimonies_.size() < tools_.council.quorum()) return;
  std::vector<From<ByteView>> shares;
  for (size_t index = 0; index < bodies_.size(); ++index) {
    shares.clear();
    for (const Testimony& testimony : testimonies_) {
      const std::vector<Share>& own = testimony.portion.bodies;
      if (index < own.size() && !own[index].bytes.empty())
        shares.push_back({x_of(testimony.node), own[index].bytes.view()});
    }
    note(bodies_[index], tools_.decoder.bytes(body_sizes_[index], shares), shares);
  }
}

void Inquest::open_elements() {
  if (testimonies_.size() < tools_.council.quorum()) return;
  std::vector<From<Element>> shares;
  for (size_t index = 0; index < elements_.size(); ++index) {
    shares.clear();
    for (const Testimony& testimony : testimonies_) {
      const auto& own = testimony.portion.elements;
      if (index < own.size() && own[index]) shares.push_back({x_of(testimony.node), *own[index]});
    }
    note(elements_[index], tools_.decoder.element(shares), shares);
  }
}

void Inquest::open_committed(bool keys) {
  const verifiable::Vss& vss = keys ? tools_.council.keys().vss() : tools_.council.pedersen();
  const std::vector<Commitment>& commitments = keys ? findings_->keys : findings_->integers;
  std::vector<From<Opening>> shares;
  for (size_t index = 0; index < commitments.size(); ++index) {
    shares.clear();
    for (const Testimony& testimony : testimonies_) {
      const auto& own = keys ? testimony.portion.keys : testimony.portion.integers;
      if (index >= own.size() || !own[index] || forgers_.contains(testimony.node)) continue;
      shares.push_back({x_of(testimony.node), *own[index]});
    }
    Opener::Values& values = (keys ? keys_ : integers_)[index];
    if (!values) {
      values = tools_.opener.open(vss, commitments[index], shares, forgers_);
      if (!values) continue;
      if (keys) tools_.opener.remember_key(commitments[index], values);
    }
    for (const From<Opening>& share : shares) {
      if (share.what.value != (*values)[share.x]) forgers_.add(NodeId(share.x));
    }
  }
  for (const NodeId forger : forgers_) tools_.lines.complain(forger, Offence::wrong_share);
}

/// A body that is hopeless stays empty, which no record's is.
bool Inquest::find(const Sighting& sighting, Finding& finding) const {
  if ((sighting.bare != 0 && !bodies_[sighting.bare - 1].known()) || (sighting.key != 0 && !keys_[sighting.key - 1])) {
    return false;
  }
  if (!find(sighting.amount, finding.integer)) return false;
  finding.version = sighting.version;
  finding.kind = sighting.kind;
  if (sighting.bare != 0) finding.body = bodies_[sighting.bare - 1].secret.value_or(Plaintext{});
  if (sighting.key == 0) return true;
  Buffer body;
  body.append(sighting.ciphertext.view());
  if (!body.empty()) apply_keystream(keys_[sighting.key - 1]->front(), sighting.offset, body.span());
  finding.body = {Bytes(std::move(body))};
  return true;
}

bool Inquest::find(const Amount& amount, std::optional<Element>& integer) const {
  if ((amount.bare != 0 && !elements_[amount.bare - 1].known()) ||
      (amount.committed != 0 && !integers_[amount.committed - 1]))
    return false;
  const std::optional<Element> bare = amount.bare != 0 ? elements_[amount.bare - 1].secret : Element{};
  const std::optional<Element> committed =
      amount.committed != 0 ? tools_.council.pedersen().field().to_element(integers_[amount.committed - 1]->front())
                            : Element{};
  integer = bare && committed ? ExactSum(*bare).add(*committed).value() : std::nullopt;
  return true;
}

bool Inquest::knows(const Questionnaire::Part& part) const {
  return all_in(known_findings_, part.first_lookup, part.lookups) && all_in(known_totals_, part.first_sum, part.sums);
}

}  // namespace sherd::dealer
