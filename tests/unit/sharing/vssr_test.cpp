// Sharing, recovery and the fallback, under Pedersen and, in a build that has it, under KZG.
#include "sharing/verifiable/vssr.hpp"

#include <atomic>
#include <catch2/catch.hpp>
#include <thread>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "sharing/verifiable/blinding.hpp"
#include "tests/unit/sharing/hex.hpp"
#include "tests/unit/sharing/samples.hpp"

namespace sherd::verifiable {
namespace {

using Catch::Contains;
using Xs = std::vector<uint8_t>;
using Compressed = std::array<uint8_t, 48>;

enum class Kind { pedersen, kzg };

Kind each_kind() {
  return GENERATE(from_range(has_kzg() ? std::vector{Kind::pedersen, Kind::kzg} : std::vector{Kind::pedersen}));
}

/// One secret, shared among 3f + 1.
struct Sharing {
  Sharing(Kind kind, unsigned f, std::optional<int64_t> chosen = std::nullopt)
      : faults(f),
        holders(3 * f + 1),
        randomness(f),
        vss(kind == Kind::kzg ? make_kzg(make_kzg_setup(f, randomness).view(), f) : make_pedersen(ristretto255(), f)),
        vssr(*vss, ristretto255()),
        key(vssr.make_key(randomness)),
        secret(chosen ? vss->field().of(*chosen) : vss->field().draw(randomness)),
        shared(vssr.share(secret, key, randomness)) {}

  Transcript& transcript() { return shared.transcript; }
  const Commitment& commitment() const { return shared.transcript.commitment; }
  Holding& holding(unsigned x) { return shared.holdings[x - 1]; }

  /// In random order.
  Xs others(unsigned target, size_t count) {
    Xs xs = random_holders(randomness, holders, holders);
    std::erase(xs, target);
    xs.resize(count);
    return xs;
  }

  std::vector<From<Contribution>> help(uint8_t target, const Xs& helpers) {
    std::vector<From<Contribution>> all;
    for (const uint8_t x : helpers) {
      all.push_back({x, vssr.contribute(transcript(), holding(x), target)});
      REQUIRE(vssr.verify_contribution(transcript(), target, all.back()));
    }
    return all;
  }

  /// All under one set of f + 1 fresh blinds.
  std::vector<From<Blinded>> blinded_help(uint8_t target, const Xs& helpers) {
    std::vector<std::vector<Blind>> dealt(faults + 1);
    for (std::vector<Blind>& blinds : dealt) blinds = deal_blind(*vss, target, holders, randomness);
    std::vector<From<Blinded>> all;
    for (const uint8_t x : helpers) {
      std::vector<Blind> own;
      for (const std::vector<Blind>& blinds : dealt) {
        own.push_back(blinds[x - 1]);
        REQUIRE(verify_blind(*vss, target, x, own.back()));
      }
      all.push_back({x, apply_blinds(*vss, holding(x).opening, own)});
      REQUIRE(verify_blinded(*vss, commitment(), all.back()));
    }
    return all;
  }

  /// Well formed, and of an unrelated polynomial.
  Dealt unrelated() { return vss->deal(vss->field().draw(randomness), holders, randomness); }

  unsigned faults;
  unsigned holders;
  sim::SeededRandomness randomness;
  std::unique_ptr<Vss> vss;
  Vssr vssr;
  PrfKey key;
  Exponent secret;
  Shared shared;
};

/// The offsets at which a changed byte of the encoding still decodes and is accepted. The stride is shorter than any
/// field, and the last byte is always tried.
template <typename T>
std::vector<size_t> changes_accepted(const T& value, auto accept) {
  REQUIRE(accept(value));
  const Bytes encoded = encode(value);
  std::vector<size_t> accepted;
  for (size_t offset = (encoded.size() - 1) % 5; offset < encoded.size(); offset += 5) {
    Xs bytes(encoded.data(), encoded.data() + encoded.size());
    bytes[offset] ^= 1 << offset % 8;
    const std::optional<T> changed = decode<T>(ByteView(bytes));
    if (changed && accept(*changed)) accepted.push_back(offset);
  }
  return accepted;
}

TEST_CASE("every share verifies, and is recovered by either way from f + 1 others") {
  const Kind kind = each_kind();
  const unsigned faults = GENERATE(1, 2, 3, 4, 5);
  CAPTURE(kind, faults);
  Sharing s(kind, faults);
  for (unsigned holder = 1; holder <= s.holders; ++holder) {
    const auto x = static_cast<uint8_t>(holder);
    CAPTURE(holder);
    CHECK(s.vssr.verify(s.transcript(), x, s.holding(x)));
    CHECK(s.vssr.recover(s.transcript(), x, s.help(x, s.others(x, faults + 1))) == s.holding(x).opening);
    if (faults <= 2 || x == s.holders)
      CHECK(unblind(*s.vss, s.commitment(), x, s.blinded_help(x, s.others(x, faults + 1))) == s.holding(x).opening);
  }
  CHECK_FALSE(s.vssr.recover(s.transcript(), 1, s.help(1, s.others(1, faults))));
  CHECK_FALSE(unblind(*s.vss, s.commitment(), 1, s.blinded_help(1, s.others(1, faults))));

  std::vector<From<Opening>> openings;
  for (const uint8_t x : s.others(0, faults + 1)) openings.push_back({x, s.holding(x).opening});
  CHECK(s.vssr.reconstruct(openings) == s.secret);
}

TEST_CASE("what a target is sent does not open the secret, and sharings have nothing in common") {
  Sharing s(each_kind(), 2);
  std::vector<From<Opening>> masked;
  for (const auto& [x, what] : s.help(1, {2, 3, 4})) masked.push_back({x, what.masked.sum});
  CHECK(s.vssr.reconstruct(masked) != s.secret);
  std::vector<From<Opening>> blinded;
  for (const auto& [x, what] : s.blinded_help(1, {2, 3, 4})) blinded.push_back({x, what.masked.sum});
  CHECK(s.vssr.reconstruct(blinded) != s.secret);

  // 2 is in the group of 1, and so under the same mask. The parts that 1 was sent must not lift it there.
  CHECK_FALSE(s.vssr.recover(s.transcript(), 2, s.help(1, {3, 4, 5})));

  const Shared again = s.vssr.share(s.secret, s.key, s.randomness);
  CHECK(again.transcript.commitment != s.commitment());
  CHECK(again.holdings[0].opening.value != s.holding(1).opening.value);
  CHECK(again.holdings[0].means->masks[0].value != s.holding(1).means->masks[0].value);
}

TEST_CASE("the degree is exactly f, so f shares do not give the secret") {
  Sharing s(each_kind(), 3);
  const Field& field = s.vss->field();
  // The third difference of a polynomial of lower degree is zero.
  const auto at = [&](unsigned x) { return s.holding(x).opening.value; };
  CHECK(field.subtract(at(4), at(1)) != field.multiply(field.of(3), field.subtract(at(3), at(2))));
}

TEST_CASE("zero secrets and identity points are like any others") {
  Sharing s(each_kind(), 2, 0);
  const Vss& vss = *s.vss;
  CHECK(s.vssr.verify(s.transcript(), 3, s.holding(3)));
  CHECK(s.vssr.recover(s.transcript(), 3, s.help(3, {1, 2, 7})) == s.holding(3).opening);

  s.transcript().commitment = vss.subtract(s.commitment(), s.commitment());
  std::vector<From<Opening>> openings;
  CHECK(vss.well_formed(s.commitment()));
  for (uint8_t x = 1; x <= 7; ++x) {
    s.holding(x).opening = vss.subtract(s.holding(x).opening, s.holding(x).opening);
    CHECK(vss.verify(s.commitment(), x, s.holding(x).opening));
    CHECK(s.vssr.verify(s.transcript(), x, s.holding(x)));
    openings.push_back({x, s.holding(x).opening});
  }
  CHECK(vss.reconstruct(openings) == Exponent{});
  CHECK(s.vssr.recover(s.transcript(), 3, s.help(3, {1, 2, 7})) == s.holding(3).opening);
  CHECK(unblind(vss, s.commitment(), 3, s.blinded_help(3, {1, 2, 7})) == s.holding(3).opening);
  CHECK_FALSE(vss.verify(s.commitment(), 1, {vss.field().of(1), s.holding(1).opening.proof}));
  CHECK_FALSE(vss.verify(s.commitment(), 1, {{}, s.unrelated().openings[0].proof}));
}

TEST_CASE("sharings add and subtract") {
  Sharing s(each_kind(), 2, 40);
  const Vss& vss = *s.vss;
  const Dealt other = vss.deal(vss.field().of(42), s.holders, s.randomness);
  std::vector<From<Opening>> sums;
  std::vector<From<Opening>> differences;
  for (const uint8_t x : Xs{7, 2, 4}) {
    sums.push_back({x, vss.add(s.holding(x).opening, other.openings[x - 1])});
    differences.push_back({x, vss.subtract(s.holding(x).opening, other.openings[x - 1])});
    CHECK(vss.verify(vss.add(s.commitment(), other.commitment), x, sums.back().what));
    CHECK(vss.verify(vss.subtract(s.commitment(), other.commitment), x, differences.back().what));
  }
  CHECK(vss.field().to_element(vss.reconstruct(sums)) == Element::of(82));
  CHECK(vss.field().to_element(vss.reconstruct(differences)) == Element::of(-2));
}

TEST_CASE("a change to any field of any message is refused") {
  const Kind kind = each_kind();
  CAPTURE(kind);
  Sharing s(kind, 1);
  const std::vector<size_t> none;
  CHECK(changes_accepted(s.holding(2), [&](const Holding& one) { return s.vssr.verify(s.transcript(), 2, one); }) ==
        none);
  // Verify cannot judge the nonce. A change to it is a sabotage, which the fallback mends.
  CHECK(changes_accepted(s.transcript(), [&](const Transcript& one) {
          return one.nonce == s.transcript().nonce && s.vssr.verify(one, 2, s.holding(2));
        }) == none);
  for (const uint8_t x : Xs{0, 1, 3, 5, 255}) CHECK_FALSE(s.vssr.verify(s.transcript(), x, s.holding(2)));

  // Under KZG a witness with its sign changed is still plausible, and only recovery finds it out.
  const Contribution help = s.help(4, {2})[0].what;
  const auto same_but_for_sign = [&](const Masked& one) {
    return kind == Kind::kzg && (one.witness[0] ^ help.masked.witness[0]) == 0x20;
  };
  CHECK(changes_accepted(help, [&](const Contribution& one) {
          return !same_but_for_sign(one.masked) && s.vssr.verify_contribution(s.transcript(), 4, {2, one});
        }) == none);
  for (const uint8_t x : Xs{0, 1, 5}) CHECK_FALSE(s.vssr.verify_contribution(s.transcript(), 4, {x, help}));
  CHECK_FALSE(s.vssr.verify_contribution(s.transcript(), 3, {2, help}));

  const Blind blind = deal_blind(*s.vss, 4, s.holders, s.randomness)[1];
  CHECK(changes_accepted(blind, [&](const Blind& one) { return verify_blind(*s.vss, 4, 2, one); }) == none);
  CHECK_FALSE(verify_blind(*s.vss, 3, 2, blind));
  CHECK_FALSE(verify_blind(*s.vss, 4, 1, blind));
  CHECK(changes_accepted(s.blinded_help(4, {2})[0].what, [&](const Blinded& one) {
          return !same_but_for_sign(one.masked) && verify_blinded(*s.vss, s.commitment(), {2, one});
        }) == none);
}

TEST_CASE("well-formed lies are refused") {
  Sharing s(each_kind(), 2);
  const Field& field = s.vss->field();
  const Dealt other = s.unrelated();
  const auto refuses = [&](auto change) {
    Transcript transcript = s.transcript();
    Holding holding = s.holding(2);
    REQUIRE(s.vssr.verify(transcript, 2, holding));
    change(transcript, holding);
    return !s.vssr.verify(transcript, 2, holding);
  };
  for (size_t group = 0; group < 4; ++group) {
    CHECK(refuses([&](Transcript& transcript, Holding&) { transcript.masks[group] = other.commitment; }));
    CHECK(refuses([&](Transcript&, Holding& holding) { holding.means->masks[group] = other.openings[1]; }));
    // These errors would cancel in a sum without weights.
    CHECK(refuses([&](Transcript&, Holding& holding) {
      holding.opening.value = field.add(holding.opening.value, field.of(1));
      holding.means->masks[group].value = field.subtract(holding.means->masks[group].value, field.of(1));
    }));
  }
  CHECK(refuses([&](Transcript& transcript, Holding&) { transcript.commitment = other.commitment; }));
  CHECK(refuses([&](Transcript& transcript, Holding&) { transcript.prf = s.vssr.make_key(s.randomness).published; }));
  CHECK(refuses([&](Transcript& transcript, Holding&) { transcript.prf.coefficients.emplace_back(); }));
  CHECK(refuses([&](Transcript& transcript, Holding&) { transcript.prf.coefficients.clear(); }));
  CHECK(refuses([&](Transcript&, Holding& holding) { holding.means->prf_share = s.key.shares[0]; }));
  CHECK(refuses([&](Transcript&, Holding& holding) { holding.means.reset(); }));
  CHECK(refuses([&](Transcript&, Holding& holding) { holding.means->masks.pop_back(); }));
  CHECK(refuses([&](Transcript& transcript, Holding& holding) {
    transcript.masks.push_back(other.commitment);
    holding.means->masks.push_back(other.openings[1]);
  }));
  // The key that has just verified for 2 is no good for 1.
  s.holding(1).means->prf_share = s.key.shares[1];
  CHECK_FALSE(s.vssr.verify(s.transcript(), 1, s.holding(1)));

  CHECK_FALSE(verify_blind(*s.vss, 1, 2, {other.commitment, other.openings[0], other.openings[1]}));
}

TEST_CASE("a Pedersen blind must be zero in its blinding too") {
  Sharing s(Kind::pedersen, 1);
  const Pin pin{4, {}, {1}};
  const Dealt dealt = s.vss->deal_through({&pin, 1}, 4, s.randomness);
  CHECK(s.vss->verify(dealt.commitment, 4, dealt.openings[3]));
  CHECK_FALSE(verify_blind(*s.vss, 4, 1, {dealt.commitment, dealt.openings[3], dealt.openings[0]}));
}

TEST_CASE("malformed bytes are refused") {
  const Kind kind = each_kind();
  Sharing s(kind, 1);
  const Opening opening = s.holding(1).opening;
  const Masked masked = s.blinded_help(2, {1})[0].what.masked;
  for (size_t size = 0; size <= 100; ++size) {
    const Commitment noise{random_secret(s.randomness, size).bytes};
    const Commitment ones{Bytes::copy_of(Xs(size, 0xff))};
    CHECK_FALSE(s.vss->well_formed(ones));
    for (const Commitment& commitment : {noise, ones}) {
      CHECK_FALSE(s.vss->verify(commitment, 1, opening));
      CHECK_FALSE(verify_blinded(*s.vss, s.commitment(), {1, {commitment, masked}}));
    }
    CHECK_FALSE(s.vss->verify(s.commitment(), 1, s.randomness.draw<Opening>()));
    CHECK_FALSE(s.vssr.verify_contribution(s.transcript(), 2, {1, s.randomness.draw<Contribution>()}));
  }
  CHECK_FALSE(s.vssr.verify({}, 1, {}));
  CHECK_FALSE(verify_blind(*s.vss, 2, 1, {}));

  // The same value, plus the group's order.
  const Exponent largest = s.vss->field().of(-1);
  Opening unreduced = opening;
  for (unsigned byte = 0, carry = 1; byte < largest.size(); ++byte, carry >>= 8)
    unreduced.value[byte] = static_cast<uint8_t>(carry += opening.value[byte] + largest[byte]);
  CHECK_FALSE(s.vss->verify(s.commitment(), 1, unreduced));
}

TEST_CASE("a dealer can pass Verify and sabotage recovery, and then the fallback works") {
  const Kind kind = each_kind();
  const unsigned faults = GENERATE(1, 2);
  Sharing s(kind, faults);
  for (size_t group = 0; group < 4; ++group) {
    const Dealt mask = s.unrelated();
    s.transcript().masks[group] = mask.commitment;
    for (unsigned x = 1; x <= s.holders; ++x) s.holding(x).means->masks[group] = mask.openings[x - 1];
  }
  for (const uint8_t x : s.others(0, s.holders)) {
    CHECK(s.vssr.verify(s.transcript(), x, s.holding(x)));
    CHECK_FALSE(s.vssr.recover(s.transcript(), x, s.help(x, s.others(x, 3 * faults))));
    CHECK(unblind(*s.vss, s.commitment(), x, s.blinded_help(x, s.others(x, faults + 1))) == s.holding(x).opening);
  }
}

TEST_CASE("a holder that recovered its share serves in the fallback") {
  Sharing s(each_kind(), 1);
  s.holding(4) = {s.vssr.recover(s.transcript(), 4, s.help(4, {1, 2})).value()};
  CHECK_FALSE(s.holding(4).means);
  s.holding(3) = {unblind(*s.vss, s.commitment(), 3, s.blinded_help(3, {4, 1})).value()};
  CHECK(unblind(*s.vss, s.commitment(), 2, s.blinded_help(2, {3, 4})) == s.holding(2).opening);
}

TEST_CASE("sums under different masks do not mix") {
  Sharing s(each_kind(), 2);
  std::vector<From<Blinded>> sums = s.blinded_help(7, {1, 2});
  const std::vector<From<Blinded>> others = s.blinded_help(7, {3, 4, 5});
  sums.insert(sums.begin() + 1, others.begin(), others.end() - 1);
  CHECK_FALSE(unblind(*s.vss, s.commitment(), 7, sums));
  sums.push_back(others.back());
  CHECK(unblind(*s.vss, s.commitment(), 7, sums) == s.holding(7).opening);

  // They agree, and each verifies, but their mask is zero somewhere else.
  CHECK_FALSE(unblind(*s.vss, s.commitment(), 7, s.blinded_help(6, {1, 2, 3})));
}

TEST_CASE("threads share a Vssr, among more dealers than it remembers") {
  Sharing s(Kind::pedersen, 1);
  std::atomic<int> right = 0;
  const auto work = [&](uint64_t seed) {
    sim::SeededRandomness randomness(seed);
    for (int dealer = 0; dealer < 20; ++dealer) {
      Shared shared = s.vssr.share(s.secret, s.vssr.make_key(randomness), randomness);
      right += s.vssr.verify(shared.transcript, 1, shared.holdings[0]);
      right += s.vssr.verify(s.transcript(), 1, s.holding(1));
      shared.holdings[0].means->prf_share = s.key.shares[0];
      right += !s.vssr.verify(shared.transcript, 1, shared.holdings[0]);
    }
  };
  std::thread other(work, 100);
  work(101);
  other.join();
  CHECK(right == 120);
}

TEST_CASE("a build without KZG says so") {
  sim::SeededRandomness randomness(1);
  if (has_kzg()) {
    CHECK(make_kzg(make_kzg_setup(1, randomness).view(), 1)->degree() == 1);
  } else {
    CHECK_THROWS_WITH(make_kzg_setup(1, randomness), Contains("-Dkzg=enabled"));
    CHECK_THROWS_AS(make_kzg({}, 1), Error);
  }
}

#ifdef SHERD_HAS_KZG

TEST_CASE("KZG commits to a constant as that multiple of the published base") {
  Sharing s(Kind::kzg, 1);
  const Pin two[] = {{1, {2}}, {2, {2}}};
  const Dealt dealt = s.vss->deal_through(two, 4, s.randomness);
  // EIP-4844's vectors have this commitment, with the identity as its proof.
  CHECK(to_hex(dealt.commitment.bytes.view()) ==
        "a572cbea904d67468808c8eb50a9450c9721db309128012543902d0ac358a62ae28f75bb8f1c7c42c39a8c5529bf0f4e");
  CHECK(dealt.openings[3] == Opening{{2}, {0xc0}});
  CHECK(s.vss->verify(dealt.commitment, 0, dealt.openings[3]));
  CHECK(s.vss->field().of(-1) == hex("00000000fffffffffe5bfeff02a4bd5305d8a10908d83933487d9d2953a7ed73"));
}

TEST_CASE("KZG refuses points of the curve that are outside the group") {
  Sharing s(Kind::kzg, 1);
  // 4^3 + 4 is a square, so this is on the curve.
  Compressed outside{0x80};
  outside.back() = 4;
  for (const Compressed& bad : {outside, Compressed{}, Compressed{0x80}, Compressed{0xe0}}) {
    CHECK_FALSE(s.vss->well_formed({Bytes::copy_of(bad)}));
    CHECK_FALSE(s.vss->verify(s.commitment(), 1, {s.holding(1).opening.value, bad}));
    From<Contribution> help = s.help(2, {1})[0];
    help.what.masked.witness = bad;
    CHECK_FALSE(s.vssr.verify_contribution(s.transcript(), 2, help));
  }
}

TEST_CASE("under KZG, f false witnesses only delay recovery") {
  const unsigned faults = GENERATE(1, 2, 3, 5);
  Sharing s(Kind::kzg, faults);
  const Xs helpers = s.others(1, 2 * faults);
  std::vector<From<Contribution>> help = s.help(1, helpers);
  std::vector<From<Blinded>> sums = s.blinded_help(1, helpers);
  // They answer first, and their witnesses even agree with each other.
  const Dealt other = s.unrelated();
  for (size_t liar = 0; liar < faults; ++liar) {
    help[liar].what.masked.witness = sums[liar].what.masked.witness = other.openings[helpers[liar] - 1].proof;
    CHECK(s.vssr.verify_contribution(s.transcript(), 1, help[liar]));
    CHECK(verify_blinded(*s.vss, s.commitment(), sums[liar]));
  }
  CHECK(s.vssr.recover(s.transcript(), 1, help) == s.holding(1).opening);
  CHECK(unblind(*s.vss, s.commitment(), 1, sums) == s.holding(1).opening);
  help.pop_back();
  sums.pop_back();
  CHECK_FALSE(s.vssr.recover(s.transcript(), 1, help));
  CHECK_FALSE(unblind(*s.vss, s.commitment(), 1, sums));
}

TEST_CASE("an unsound KZG set-up is refused, with the reason") {
  sim::SeededRandomness randomness(1);
  const Bytes setup = make_kzg_setup(2, randomness);
  const Bytes other = make_kzg_setup(2, randomness);
  const auto with = [&](size_t offset, ByteView piece) {
    Xs bytes(setup.data(), setup.data() + setup.size());
    std::ranges::copy(piece, bytes.data() + offset);
    return bytes;
  };
  CHECK_THROWS_WITH(make_kzg(setup.view(), 1), Contains("has 240 bytes, but one for 1 faults has 192"));
  CHECK_THROWS_WITH(make_kzg({}, 2), Contains("has 0 bytes"));
  CHECK_THROWS_WITH(make_kzg(setup.view(), 0), Contains("1 to 5 faults"));
  CHECK_THROWS_WITH(make_kzg_setup(6, randomness), Contains("1 to 5 faults"));
  CHECK_THROWS_WITH(make_kzg(with(0, setup.view().subspan(48, 48)), 2), Contains("power 0"));
  CHECK_THROWS_WITH(make_kzg(with(48, other.view().subspan(48, 48)), 2), Contains("power 1"));
  CHECK_THROWS_WITH(make_kzg(with(96, other.view().subspan(96, 48)), 2), Contains("power 2"));
  CHECK_THROWS_WITH(make_kzg(with(96, Compressed{}), 2), Contains("not a point of G1"));
  CHECK_THROWS_WITH(make_kzg(with(144, other.view().last(96)), 2), Contains("power 1"));
  CHECK_THROWS_WITH(make_kzg(with(144, std::array<uint8_t, 96>{0xc0}), 2), Contains("G2"));
  // On the twisted curve, and outside the group.
  std::array<uint8_t, 96> outside{0x80};
  outside.back() = 2;
  CHECK_THROWS_WITH(make_kzg(with(144, outside), 2), Contains("G2"));

  struct Three final : Randomness {
    void fill(MutableBytes out) override {
      std::ranges::fill(out, 0);
      out[0] = 3;
    }
  } three;
  CHECK_THROWS_WITH(make_kzg(make_kzg_setup(2, three).view(), 2), Contains("the secret of the KZG set-up is 3"));
}

TEST_CASE("KZG's shares and commitments are of one size at any n, and Pedersen's commitments grow") {
  for (unsigned faults = 1; faults <= 5; ++faults) {
    Sharing kzg(Kind::kzg, faults);
    CHECK(encode(kzg.holding(1)).size() == 437);
    CHECK(kzg.commitment().bytes.size() == 48);
    // The dealer's PRF key is the only part that grows.
    CHECK(encode(kzg.transcript()).size() - encode(kzg.transcript().prf).size() == 296);
    CHECK(Sharing(Kind::pedersen, faults).commitment().bytes.size() == 32 * (faults + 1));
  }
}

#endif

}  // namespace
}  // namespace sherd::verifiable
