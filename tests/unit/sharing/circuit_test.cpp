#include "sharing/circuit.hpp"

#include <openssl/bn.h>

#include <catch2/catch.hpp>
#include <set>

#include "base/limits.hpp"
#include "client/dealer/expression.hpp"
#include "sharing/linear.hpp"
#include "tests/unit/sharing/samples.hpp"

namespace sherd {
namespace {

using Kind = Gate::Kind;
using Elements = std::vector<Element>;
using Number = std::unique_ptr<BIGNUM, decltype(&BN_free)>;

/// The field by OpenSSL's arithmetic.
class Reference {
 public:
  Reference() {
    BN_set_bit(prime_.get(), 127);
    BN_sub_word(prime_.get(), 1);
  }

  static Number number(Wide value) {
    return {BN_lebin2bn(reinterpret_cast<const uint8_t*>(&value), sizeof value, nullptr), BN_free};
  }
  Element reduced(const Number& value) const {
    const Number rest = number(0);
    BN_nnmod(rest.get(), value.get(), prime_.get(), context_.get());
    Element element;
    BN_bn2lebinpad(rest.get(), reinterpret_cast<uint8_t*>(&element), sizeof element);
    return element;
  }
  Element of(int64_t integer) const {
    BIGNUM* value = nullptr;
    BN_dec2bn(&value, std::to_string(integer).c_str());
    return reduced({value, BN_free});
  }
  Element apply(decltype(&BN_mod_add) operation, Element left, Element right) const {
    const Number result = number(0);
    operation(result.get(), number(left.wide()).get(), number(right.wide()).get(), prime_.get(), context_.get());
    return reduced(result);
  }

 private:
  Number prime_ = number(0);
  std::unique_ptr<BN_CTX, decltype(&BN_CTX_free)> context_{BN_CTX_new(), BN_CTX_free};
};

constexpr int64_t edge_integers[] = {0, 1, -1, 2, 15, 16, -16, INT64_MAX, INT64_MIN, INT64_MIN + 1};

Elements edge_elements() {
  Elements edges;
  for (const int64_t integer : edge_integers) edges.push_back(Element::of(integer));
  for (const int64_t left : {INT64_MIN, INT64_MAX}) {
    for (const int64_t right : {INT64_MIN, INT64_MAX}) edges.push_back(Element::of(left) * Element::of(right));
  }
  for (const Wide value : {Wide{UINT64_MAX}, Wide{1} << 64, Element::prime / 2, Element::prime / 2 + 1})
    edges.push_back(Element::reduced(value));
  return edges;
}

Elements evaluate_plainly(const Circuit& circuit, Elements wires) {
  for (const Gate& gate : circuit.gates) {
    switch (gate.kind) {
      case Kind::constant:
        wires.push_back(Element::of(gate.constant));
        break;
      case Kind::add:
        wires.push_back(wires[gate.left] + wires[gate.right]);
        break;
      case Kind::subtract:
        wires.push_back(wires[gate.left] - wires[gate.right]);
        break;
      case Kind::multiply:
        wires.push_back(wires[gate.left] * wires[gate.right]);
        break;
      case Kind::is_negative:
        wires.push_back(Element::of(wires[gate.left].wide() > Element::prime / 2));
        break;
      case Kind::is_zero:
        wires.push_back(Element::of(wires[gate.left].wide() == 0));
        break;
    }
  }
  Elements outputs;
  for (const uint32_t output : circuit.outputs) outputs.push_back(wires[output]);
  return outputs;
}

Elements interpolate(const std::vector<Elements>& shares, std::span<const uint8_t> points, uint8_t x) {
  const Elements weights = element_weights(points, x);
  Elements values(shares[0].size());
  for (size_t holder = 0; holder < points.size(); ++holder) {
    for (size_t index = 0; index < values.size(); ++index)
      values[index] = values[index] + weights[holder] * shares[holder].at(index);
  }
  return values;
}

struct Transcript {
  std::vector<Elements> opened;
  Elements outputs;
};

/// There is one holder more than is needed, whose shares must lie on the others' polynomials.
Transcript evaluate_on_shares(const Circuit& circuit, const Elements& inputs, const Elements& material,
                              unsigned threshold, sim::SeededRandomness& randomness) {
  REQUIRE(well_formed(circuit));
  REQUIRE(material.size() == material_size(circuit));
  const std::vector<uint8_t> xs = random_holders(randomness, threshold + 1);
  const auto input_shares = deal_elements(inputs, threshold, xs, randomness);
  const auto material_shares = deal_elements(material, threshold, xs, randomness);
  Transcript transcript;
  const auto next = [&] {
    std::vector<Elements> shares(xs.size());
    for (size_t holder = 0; holder < xs.size(); ++holder)
      shares[holder] = evaluate(circuit, input_shares[holder], material_shares[holder], transcript.opened);
    REQUIRE(interpolate(shares, std::span(xs).first(threshold), xs.back()) == shares.back());
    return interpolate(shares, std::span(xs).first(threshold), 0);
  };
  for (const size_t size : opening_sizes(circuit)) {
    transcript.opened.push_back(next());
    REQUIRE(size != 0);
    REQUIRE(transcript.opened.back().size() == size);
  }
  transcript.outputs = next();
  return transcript;
}

/// Makes a chosen element of every one that is drawn.
class FixedRandomness final : public Randomness {
 public:
  explicit FixedRandomness(Element element) : element_(element) {}
  void fill(MutableBytes out) override {
    for (size_t offset = 0; offset < out.size(); offset += sizeof element_)
      std::memcpy(out.data() + offset, &element_, sizeof element_);
  }

 private:
  Element element_;
};

TEST_CASE("the prime field agrees with OpenSSL's integers") {
  sim::SeededRandomness randomness(1);
  const Reference reference;
  Elements samples = edge_elements();
  for (const Element element : draw_elements(40, randomness)) samples.push_back(element);
  for (const Element left : samples) {
    CAPTURE(left.high, left.low);
    REQUIRE(left.well_formed());
    REQUIRE(left.sign() == (left.wide() > Element::prime / 2 ? -1 : int{left.wide() != 0}));
    if (left != Element{}) REQUIRE(reference.apply(BN_mod_mul, left, left.inverse()) == Element{1});
    for (const Element right : samples) {
      REQUIRE(left + right == reference.apply(BN_mod_add, left, right));
      REQUIRE(left - right == reference.apply(BN_mod_sub, left, right));
      REQUIRE(left * right == reference.apply(BN_mod_mul, left, right));
    }
  }
  for (const Wide value : {Element::prime - 1, Element::prime, Element::prime + 1, ~Wide{1}, ~Wide{0}}) {
    REQUIRE(Element::reduced(value) == reference.reduced(Reference::number(value)));
    REQUIRE(Element::from_random(reinterpret_cast<const uint8_t*>(&value)).well_formed());
  }
  for (const int64_t integer : edge_integers) {
    REQUIRE(Element::of(integer) == reference.of(integer));
    REQUIRE(Element::of(integer).integer() == integer);
  }
  REQUIRE_FALSE((Element::of(INT64_MAX) + Element{1}).integer());
  REQUIRE_FALSE((Element::of(INT64_MIN) - Element{1}).integer());
  REQUIRE_FALSE(Element{UINT64_MAX, INT64_MAX}.well_formed());
}

TEST_CASE("a threshold of shares gives an element, and one fewer does not") {
  sim::SeededRandomness randomness(2);
  const Elements secrets = edge_elements();
  for (unsigned threshold = 1; threshold <= limits::voters; ++threshold) {
    const std::vector<uint8_t> xs = random_holders(randomness, threshold);
    const auto shares = deal_elements(secrets, threshold, xs, randomness);
    REQUIRE(interpolate(shares, xs, 0) == secrets);
    const Elements guesses = interpolate(shares, std::span(xs).first(threshold - 1), 0);
    for (size_t index = 1; index < secrets.size(); ++index) REQUIRE(guesses[index] != secrets[index]);
  }
}

TEST_CASE("add_scaled agrees with long multiplication in GF(2^8)") {
  sim::SeededRandomness randomness(3);
  const auto times = [](unsigned byte, unsigned weight) {
    unsigned product = 0;
    for (; weight != 0; weight >>= 1, byte = byte << 1 ^ (byte >> 7) * 0x11d) product ^= (weight & 1) * byte;
    return static_cast<uint8_t>(product);
  };
  for (const size_t size : {0, 1, 63, 4095, 4096, 4097, 9000}) {
    for (const uint8_t weight : {0, 1, 2, 0x8e, 255}) {
      std::vector<uint8_t> sum(size);
      std::vector<uint8_t> bytes(size);
      randomness.fill(sum);
      randomness.fill(bytes);
      std::vector<uint8_t> expected = sum;
      for (size_t index = 0; index < size; ++index) expected[index] ^= times(bytes[index], weight);
      sharing::add_scaled(sum, bytes, weight);
      REQUIRE(sum == expected);
    }
  }
}

TEST_CASE("random circuits give on shares what they give in the clear") {
  const Elements edges = edge_elements();
  for (unsigned seed = 0; seed < 90; ++seed) {
    CAPTURE(seed);
    sim::SeededRandomness randomness(seed);
    Elements inputs = draw_elements(1, randomness);
    while (inputs.size() < 4) inputs.push_back(edges[randomness.below(edges.size())]);
    Circuit circuit{.inputs = 4, .outputs = {0}};
    for (uint32_t wire = circuit.inputs; wire < 20; ++wire) {
      circuit.gates.push_back(
          {static_cast<Kind>(1 + randomness.below(6)), static_cast<uint32_t>(randomness.below(wire)),
           static_cast<uint32_t>(randomness.below(wire)), edge_integers[randomness.below(std::size(edge_integers))]});
      circuit.outputs.push_back(wire);
    }
    REQUIRE(evaluate_on_shares(circuit, inputs, preprocess(circuit, randomness), 1 + seed % 3, randomness).outputs ==
            evaluate_plainly(circuit, inputs));
  }
}

TEST_CASE("comparisons are right at the edges of the operand and of the mask, and whichever digit decides") {
  sim::SeededRandomness randomness(4);
  const Circuit circuit{1, {{Kind::is_negative}, {Kind::is_zero}}, {1, 2}};
  const auto check = [&](Element operand, Element mask) {
    CAPTURE(operand.high, operand.low, mask.high, mask.low);
    FixedRandomness fixed(mask);
    REQUIRE(evaluate_on_shares(circuit, {operand}, preprocess(circuit, fixed), 1, randomness).outputs ==
            evaluate_plainly(circuit, {operand}));
  };
  for (const Element operand : edge_elements()) {
    for (const Element mask : edge_elements()) check(operand, mask);
  }
  for (unsigned bit = 0; bit < Element::bits; ++bit) {
    const Element power = Element::reduced(Wide{1} << bit);
    check(power, draw_elements(1, randomness)[0]);
    check(Element{} - power, draw_elements(1, randomness)[0]);
  }
}

TEST_CASE("each opened value has a mask of its own") {
  sim::SeededRandomness randomness(5);
  const Circuit circuit{2, {{Kind::multiply, 0, 1}, {Kind::is_negative, 0}, {Kind::is_zero, 1}}, {2, 3, 4}};
  const Element left = Element::of(-7);
  const Element right = Element::of(9);

  const Element mask = draw_elements(1, randomness)[0];
  FixedRandomness fixed(mask);
  REQUIRE(evaluate_on_shares(circuit, {left, right}, preprocess(circuit, fixed), 2, randomness).opened[0] ==
          Elements{left - mask, right - mask, left + left + mask, right + mask});

  // Most operands are bits. So one that went bare, or under a mask that had served before, would be near another.
  std::set<uint64_t> seen{0, INT64_MAX};
  for (int run = 0; run < 3; ++run) {
    const Elements material = preprocess(circuit, randomness);
    for (const Elements& round : evaluate_on_shares(circuit, {left, right}, material, 2, randomness).opened) {
      for (const Element value : round) REQUIRE(seen.insert(value.high).second);
    }
  }
}

TEST_CASE("gates at one depth share a round, and a public factor needs none") {
  using Sizes = std::vector<size_t>;
  const Circuit scaling{1, {{Kind::constant, 0, 0, 3}, {Kind::add, 1, 1}, {Kind::multiply, 0, 2}}, {3}};
  REQUIRE(material_size(scaling) == 0);
  REQUIRE(opening_sizes(scaling).empty());
  const Circuit products{2, {{Kind::multiply, 0, 1}, {Kind::multiply, 2, 2}, {Kind::multiply, 1, 1}}, {3, 4}};
  REQUIRE(material_size(products) == 9);
  REQUIRE(opening_sizes(products) == Sizes{4, 2});
  const Circuit comparisons{1, {{Kind::is_negative}, {Kind::is_zero}}, {1, 2}};
  REQUIRE(opening_sizes(comparisons) == Sizes{2, 94, 46, 22, 10, 4, 2});
}

TEST_CASE("a malformed circuit is refused") {
  REQUIRE(well_formed({1, {{Kind::add, 0, 0}}, {1}}));
  for (const Gate& gate : {Gate{Kind::add, 1, 0}, Gate{Kind::subtract, 0, 1}, Gate{Kind::multiply, 0, UINT32_MAX},
                           Gate{Kind::is_negative, 1}, Gate{Kind::is_zero, 2}, Gate{Kind{0}}, Gate{Kind{7}}})
    REQUIRE_FALSE(well_formed({1, {gate}, {1}}));
  REQUIRE_FALSE(well_formed({1, {}, {}}));
  REQUIRE_FALSE(well_formed({1, {}, {0, 1}}));
  REQUIRE_FALSE(well_formed({UINT32_MAX, {{Kind::constant}}, {0}}));

  for (const uint32_t excess : {0, 1}) {
    const bool fits = excess == 0;
    REQUIRE(well_formed({static_cast<uint32_t>(limits::dealing_keys + excess), {}, {0}}) == fits);
    REQUIRE(well_formed({1, {}, std::vector<uint32_t>(limits::dealing_keys + excess)}) == fits);
    REQUIRE(well_formed({1, std::vector(limits::circuit_gates + excess, Gate{Kind::multiply}), {0}}) == fits);
    Circuit wide{1, std::vector(limits::circuit_comparisons + excess, Gate{Kind::is_zero}), {0}};
    wide.gates[0].kind = Kind::is_negative;
    REQUIRE(well_formed(wide) == fits);
    Circuit deep{1, {}, {0}};
    for (uint32_t wire = 0; wire < Circuit::most_rounds + excess; ++wire)
      deep.gates.push_back({Kind::multiply, wire, 0});
    REQUIRE(well_formed(deep) == fits);
  }
}

using Integers = std::vector<int64_t>;

constexpr size_t three_keys[] = {0, 1, 2};

dealer::Compiled compiled(std::string_view text) { return dealer::compile(text, three_keys, 1); }

Integers outputs_of(const Circuit& circuit, const Integers& inputs) {
  sim::SeededRandomness randomness(6);
  Elements elements;
  for (const int64_t input : inputs) elements.push_back(Element::of(input));
  Integers outputs;
  for (const Element output :
       evaluate_on_shares(circuit, elements, preprocess(circuit, randomness), 2, randomness).outputs)
    outputs.push_back(output.integer().value());
  return outputs;
}

std::string repeated(std::string_view text, size_t count) {
  std::string result;
  for (size_t index = 0; index < count; ++index) result += text;
  return result;
}

TEST_CASE("an expression moves money only if there is enough") {
  const auto [circuit, assigned] = compiled(
      "ok = KEYS[1] >= ARGV[1]; moved = ok ? ARGV[1] : 0; KEYS[1] = KEYS[1] - moved; KEYS[2] = KEYS[2] + moved; "
      "KEYS[3] = ok");
  REQUIRE(assigned == std::vector{true, true, true});
  REQUIRE(outputs_of(circuit, {100, 5, 9, 30}) == Integers{70, 35, 1});
  REQUIRE(outputs_of(circuit, {100, 5, 9, 100}) == Integers{0, 105, 1});
  REQUIRE(outputs_of(circuit, {100, 5, 9, 101}) == Integers{100, 5, 0});
  REQUIRE(outputs_of(circuit, {INT64_MIN, 5, 9, INT64_MAX}) == Integers{INT64_MIN, 5, 0});
  // One comparison and one product: `ok` is not tested again.
  REQUIRE(opening_sizes(circuit).size() == 8);
}

TEST_CASE("an expression's operators are C's") {
  const std::pair<std::string, int64_t> cases[] = {
      {"a + b * c", -11},
      {"(a + b) * c", 24},
      {"a - b - c", 4},
      {"-a * -b", -21},
      {"a - -b", 4},
      {"- -a", 7},
      {"!a", 0},
      {"!!b", 1},
      {"!z + 1", 2},
      {"!(a - 7)", 1},
      {"a < 7", 0},
      {"a <= 7", 1},
      {"a > 7", 0},
      {"a >= 7", 1},
      {"b < a", 1},
      {"b <= a", 1},
      {"b > a", 0},
      {"b >= a", 0},
      {"a == 7", 1},
      {"a == b", 0},
      {"a != 7", 0},
      {"a != b", 1},
      {"a != 0", 1},
      {"z != 0", 0},
      {"a > c > 1", 0},
      {"z == a < b", 1},
      {"a < c + 2", 1},
      {"z && z == z", 0},
      {"a && b", 1},
      {"a && z", 0},
      {"z || b", 1},
      {"z || z", 0},
      {"a || b", 1},
      {"a || z && z", 1},
      {"b ? a : c", 7},
      {"z ? a : c", 6},
      {"a ? 2 : z ? 3 : 4", 2},
      {"a ? z ? 2 : 3 : 4", 3},
      {"a || z ? 5 : 6", 5},
      {"(a > 0) + (c > 0) ? 5 : 6", 5},
      {"-(a > 0) ? 5 : 6", 5},
      {"(a > 0) * 2 && 3", 1},
      {"!(a ? 2 : 1)", 0},
      {"min(a, b)", -3},
      {"min(b, a)", -3},
      {"max(a, b)", 7},
      {"max(0, min(a, c))", 6},
      {"-9223372036854775808", INT64_MIN},
      {"9223372036854775807 * a > 9223372036854775807 * c", 1},
      {"a +\r\n b", 4},
      {"(a\n + b\n)\n;;", 4},
  };
  for (const auto& [text, expected] : cases) {
    CAPTURE(text);
    const Circuit circuit = compiled("a = KEYS[1]; b = KEYS[2]\nz = KEYS[3]; c=ARGV[1]; KEYS[2] = " + text).circuit;
    REQUIRE(outputs_of(circuit, {7, -3, 0, 6}) == Integers{expected});
  }
}

TEST_CASE("statements run in order, and a key named twice is one key") {
  const size_t wires[] = {0, 1, 0, 2};
  const auto [circuit, assigned] = dealer::compile(
      "KEYS[4] = KEYS[1]; KEYS[1] = KEYS[1] + ARGV[2]; KEYS[3] = KEYS[3] * KEYS[2] - ARGV[1]", wires, 2);
  REQUIRE(assigned == std::vector{true, false, true});
  REQUIRE(outputs_of(circuit, {2, 10, 0, 1, 5}) == Integers{69, 2});
}

TEST_CASE("a bad expression is refused with its cause and its place") {
  const std::pair<std::string, std::string> cases[] = {
      {"", "no key is assigned"},
      {"a = 1", "no key is assigned"},
      {"ARGV[1] = 1", "to assign to but found 'ARGV', at column 1 "},
      {"min = 1", "to assign to but found 'min'"},
      {"KEYS[1] == 1", "expected '=' but found '==', at column 9 "},
      {"KEYS[0] = 1", "there is no KEYS[0]"},
      {"KEYS[1] = KEYS[4]", "there is no KEYS[4]: they count from 1, and the command gives 3, at column 11 "},
      {"KEYS[1] = ARGV[2]", "there is no ARGV[2]"},
      {"KEYS[a] = 1", "expected a decimal integer but found 'a', at column 6 "},
      {"KEYS[1", "expected ']' but found the end, at column 7 "},
      {"a = a", "'a' has not been assigned, at column 5 "},
      {"a = 1 +", "expected an operand but found the end, at column 8 "},
      {"a = 1 / 2", "expected an operator or ';' but found '/', at column 7 "},
      {"a = 1)", "found ')'"},
      {"a = (1", "expected ')'"},
      {"a = min(1)", "expected ','"},
      {"a = 0x10", "expected a decimal integer but found '0x10'"},
      {"a = 9223372036854775808", "does not fit a signed 64-bit integer, at column 5 "},
      {"a = -9223372036854775809", "does not fit"},
      {"a = \xff", "found the byte 0xff"},
      {std::string("a = 1\0", 6), "found the byte 0x00"},
      {"a = 1\nb = a ? 2\n: 3", "expected ':' but found the end of the line, at line 2, column 10 "},
      {"a = " + repeated("(", 9000), "nested past the limit of 64, at column 70 "},
      {"a = " + repeated("!-", 4000), "nested past the limit of 64"},
      {"a = " + repeated("1?1:", 4000), "nested past the limit of 64"},
      {"a = " + repeated("min(", 4000), "nested past the limit of 64"},
      {repeated(" ", 16385), "16385 bytes, and the limit is 16384"},
      {"a = 2; b = a" + repeated("+a", 1024), "the limit of 1024 gates, at column 8 "},
      {"a = KEYS[1];" + repeated("a = a + 1; b = !a;", 65), "the limit of 64 comparisons"},
      {"a = KEYS[1];" + repeated("a = a * a;", 65), "the limit of 64 rounds, at column 653 "},
  };
  for (const auto& bad : cases) {
    CAPTURE(bad.first.substr(0, 60));
    REQUIRE_THROWS_WITH(compiled(bad.first), Catch::Contains(bad.second));
  }
  REQUIRE_THROWS_WITH(dealer::compile("KEYS[1] = 1", {}, 0), Catch::Contains("there is no KEYS[1]"));
  REQUIRE_THROWS_WITH(dealer::compile("KEYS[1] = 1", three_keys, limits::dealing_keys - 2),
                      Catch::Contains("16385 keys and arguments, and the limit is 16384"));
}

}  // namespace
}  // namespace sherd
