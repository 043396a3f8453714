// Lies to dealers, about coins, and in the recovery of shares.
#include "protocol/byzantine/replica.hpp"
#include "sharing/field.hpp"
#include "tests/simulator/byzantine/cabal.hpp"
#include "tests/simulator/byzantine/garbage.hpp"

namespace sherd::byzantine::simulated {

void Cabal::overhear(HostId dealer, const Deal& deal) {
  // They say that it is done before it is even ordered.
  if (!tell(Lie::wrong_answer, 0.1)) return;
  const std::optional<Body> body = decode<Body>(deal.body);
  const Outcome outcome{deal.session, deal.sequence, Verdict{body ? body->purpose() : Purpose::write, {Result::done}}};
  for (Machine& machine : fleet_.machines) {
    if (machine.lies && machine.running()) send(machine, dealer, outcome);
  }
}

void Cabal::twist(Machine&, HostId, Bulletin& bulletin) {
  if (!tell(Lie::false_bulletin)) return;
  // A session that is born too late never begins, nor does one that is born too early.
  bulletin.executed = pick(random_, {Slot{}, bulletin.executed + 1000, Slot(UINT64_MAX)});
  bulletin.view = bulletin.view + random_.below(3);
  bulletin.serving = random_.chance(0.5);
  bulletin.wants_commitments = random_.chance(0.3);
  if (random_.chance(0.5)) bulletin.obstacle = "all is lost";
}

/// Adds to each share the product of x - h, over those h. The liars' shares are then on one polynomial with the true
/// shares of those nodes. False if it has no share.
bool Cabal::shift(Portion& portion, uint8_t x, NodeSet roots) const {
  uint8_t in_bytes = 1;
  int64_t in_integers = 1;
  for (const NodeId root : roots) {
    in_bytes = sharing::multiply(in_bytes, x ^ x_of(root));
    in_integers *= x - x_of(root);
  }
  bool any = false;
  for (Share& body : portion.bodies) {
    Buffer shifted;
    shifted.append(body.bytes.view());
    for (uint8_t& byte : shifted.span()) byte ^= in_bytes;
    any |= !shifted.empty();
    body.bytes = Bytes(std::move(shifted));
  }
  for (std::optional<Element>& element : portion.elements) {
    if (element) element = *element + Element::of(in_integers);
    any |= element.has_value();
  }
  const auto shift_all = [&](std::vector<std::optional<Opening>>& openings, const verifiable::Field& field) {
    for (std::optional<Opening>& opening : openings) {
      if (opening) opening->value = field.add(opening->value, field.of(in_integers));
      any |= opening.has_value();
    }
  };
  shift_all(portion.keys, council_.keys().vss().field());
  shift_all(portion.integers, council_.pedersen().field());
  return any;
}

void Cabal::falsify(Outcome& outcome, SeededRandomness& dice) {
  if (!outcome.reading) {
    for (Result& result : outcome.verdict->results) result = result == Result::done ? Result::conflict : Result::done;
    if (outcome.verdict->value.empty()) return;
    outcome.verdict->results = {Result::done};
    outcome.verdict->value = Bytes::copy_of(Digest{});
  } else if (old_reading_ && dice.chance(0.5)) {
    outcome.reading = old_reading_;
  } else {
    Findings findings = decode<Findings>(outcome.reading->findings).value();
    scramble(findings, dice);
    outcome.reading->findings = encode(findings);
  }
}

void Cabal::twist(Machine& liar, HostId dealer, Outcome& outcome) {
  if (tell(Lie::false_expiry, 0.3)) send(liar, dealer, Outcome{outcome.session});
  if (!outcome.verdict) return;
  // Each liar throws the same, so they all tell one story.
  SeededRandomness dice(outcome.session.random + outcome.sequence);
  const std::optional<Reading> truth = outcome.reading;
  if (tell(Lie::wrong_answer, dice, 0.5)) {
    falsify(outcome, dice);
  } else if (outcome.reading && tell(Lie::forgery, dice)) {
    Portion& portion = outcome.reading->portion;
    shift(portion, x_of(liar.self()), some_of(fleet_.correct, council_.faults(), dice));
    const bool is_bare = !portion.bodies.empty() || !portion.elements.empty();
    if (is_bare && plan_.liars.size() == council_.faults()) fleet_.record.count(Feat::bare_forgery);
  } else if (outcome.reading && tell(Lie::wrong_share, dice)) {
    if (shift(outcome.reading->portion, x_of(liar.self()), {}) && fleet_.live_dealers.contains(dealer))
      spoilers.add(liar.self());
  }
  if (truth && dice.chance(0.2)) old_reading_ = truth;
}

bool Cabal::twist(const Word& word, CoinShares& shares) {
  const bool withheld = word.to != favourite_ && tell(Lie::withheld_coin);
  if (!withheld && !tell(Lie::wrong_coin)) return true;
  hindered_coins.insert(shares.slot);
  if (withheld) return false;
  if (shares.part) shares.part->point = council_.group().add(shares.part->point, council_.coin_key(word.to));
  for (std::optional<Opening>& opening : shares.openings) {
    if (opening) spoil(opening->value);
  }
  return true;
}

bool Cabal::twist(const Word& word, Deal& contribution) {
  if (!shunned_.contains(word.to) || !tell(Lie::bad_contribution)) return true;
  for (Opening& opening : contribution.shares.openings) spoil(opening.value);
  return random_.chance(0.5);
}

bool Cabal::twist(const Word& word, Help& help) {
  for (std::optional<verifiable::Contribution>& contribution : help.contributions) {
    if (!contribution || !tell(Lie::false_help)) continue;
    verifiable::Point& point = contribution->part.point;
    switch (random_.below(3)) {
      case 0:
        spoil(contribution->masked.sum.value);
        break;
      case 1:
        point = council_.group().add(point, council_.coin_key(word.to));
        break;
      default:
        // Under KZG this is well formed, and no helper's witness can be checked alone.
        contribution->masked.witness = contribution->masked.sum.proof;
    }
  }
  return true;
}

const verifiable::Vss& Cabal::vss_of(const Commitment& commitment) const {
  return council_.pedersen().well_formed(commitment) ? council_.pedersen() : council_.keys().vss();
}

bool Cabal::twist(const Word& word, BlindedHelp& help) {
  SeededRandomness dice(help.ticket);
  for (std::optional<verifiable::Blinded>& sum : help.sums) {
    if (!sum || !tell(Lie::false_sum, dice)) continue;
    if (dice.chance(0.5)) {
      spoil(sum->masked.sum.value);
      continue;
    }
    // This holds against its own mask, which is not zero at the target.
    const verifiable::Vss& vss = vss_of(sum->mask);
    const verifiable::Dealt extra = vss.deal(vss.field().of(1), council_.size(), dice);
    sum->mask = vss.add(sum->mask, extra.commitment);
    sum->masked.sum = vss.add(sum->masked.sum, extra.openings.at(word.from.self().value - 1U));
  }
  return true;
}

bool Cabal::twist(const Word& word, Blinds& blinds) {
  SeededRandomness dice(blinds.request.ticket);
  if (!tell(Lie::bad_blind, dice)) return true;
  enum Way : uint8_t { off_its_polynomial, zero_elsewhere, one_each };
  const Way way = pick(dice, {off_its_polynomial, zero_elsewhere, one_each});
  for (verifiable::Blind& blind : blinds.blinds) {
    const uint8_t zero_at = x_of(way == zero_elsewhere ? word.from.self() : blinds.target);
    blind = deal_blind(vss_of(blind.commitment), zero_at, council_.size(), way == one_each ? random_ : dice)
                .at(word.to.value - 1U);
    if (way == off_its_polynomial) spoil(blind.opening.value);
  }
  return true;
}

/// Asks for help that it does not need. Each node gets one of a few requests that have the same ticket, in the hope
/// that a blind will serve two sets of blinders, or two secrets.
void Cabal::pry(Machine& liar) {
  pry_at_ = fleet_.now() + up_to(random_, 150ms);
  std::vector<Wanted> sharings;
  for (Trie::Cursor cursor(liar.replica().state().now().trie); const Entry* entry = cursor.next();) {
    // It passes a contribution off as an integer, to learn the coin early.
    if (const Sharing* sharing = entry->sharing())
      sharings.push_back({sharing_at(entry->path), sharing->use == Use::key ? Use::key : Use::integer});
  }
  if (sharings.empty() || !tell(Lie::curiosity)) return;
  const NodeSet others = council_.everyone() - NodeSet{liar.self()};
  const auto draw_wanted = [&] { return sharings[random_.below(sharings.size())]; };
  const auto draw_blinders = [&] {
    std::vector<NodeId> blinders;
    for (const NodeId node : some_of(others, council_.witnesses(), random_)) blinders.push_back(node);
    if (random_.chance(0.1)) blinders.pop_back();
    if (random_.chance(0.1)) blinders.back() = random_.chance(0.5) ? blinders.front() : liar.self();
    return blinders;
  };
  WantBlinds request{random_.below(3), draw_blinders(), {draw_wanted()}};
  for (const NodeId node : fleet_.correct)
    send({liar, node}, Mending(WantHelp{request.ticket, {request.sharings[0].id}}));
  for (int round = 0; round < 3; ++round) {
    for (const NodeId blinder : std::vector(request.blinders)) {
      send({liar, blinder}, Mending(request));
      if (random_.chance(0.4)) request.sharings = {draw_wanted()};
      if (random_.chance(0.15)) request.blinders = draw_blinders();
    }
    // A helper that took blinds from any but the blinders, or for the target's word, would give its bare share.
    Blinds own{liar.self(), request, {}};
    const verifiable::Vss& vss = request.sharings[0].use == Use::key ? council_.keys().vss() : council_.pedersen();
    const std::vector<verifiable::Blind> dealt = deal_blind(vss, x_of(liar.self()), council_.size(), random_);
    for (const NodeId node : random_.chance(0.3) ? fleet_.correct : NodeSet{}) {
      own.blinds = {dealt.at(node.value - 1U)};
      for (unsigned times = 0; times < council_.witnesses(); ++times) send({liar, node}, Mending(own));
    }
  }
}

}  // namespace sherd::byzantine::simulated
