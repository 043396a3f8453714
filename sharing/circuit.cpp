// Products use Beaver's triples. A comparison opens its operand plus a mask that is uniform in the whole field, and
// compares what it opened with the mask, digit by digit.
//
// Dealers and holders must agree on the order of the material and of each round's values: it is that of the gates, and
// within a gate, that in which the code below takes them. Deposits hold material, so the order is a stored format.
#include "sharing/circuit.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "sharing/wipe.hpp"

namespace sherd {
namespace {

using Kind = Gate::Kind;

constexpr Element one{1};
constexpr size_t digit_bits = 4;
constexpr size_t radix = size_t{1} << digit_bits;
constexpr size_t digits = 32;
static_assert(digits * digit_bits >= Element::bits);
/// For each digit of a mask, and each value but the greatest: 1 if the digit is above that value, and otherwise 0.
constexpr size_t table_size = radix - 1;
constexpr size_t mask_size = digits * table_size;
constexpr size_t triple_size = 3;

uint64_t digit_of(Element element, size_t place) {
  return static_cast<uint64_t>(element.wide() >> (place * digit_bits)) % radix;
}

/// A gate first opens its masked operand, if it has a mask, and then takes a round for each layer of products.
struct Cost {
  size_t masks = 0;
  std::span<const uint8_t> layers;

  size_t rounds() const { return masks + layers.size(); }
  size_t products() const {
    size_t sum = 0;
    for (const uint8_t layer : layers) sum += layer;
    return sum;
  }
  size_t material() const { return masks * mask_size + products() * triple_size; }
};

constexpr uint8_t product_layers[] = {1};
constexpr uint8_t zero_layers[] = {16, 8, 4, 2, 1};
constexpr uint8_t negative_layers[] = {31, 15, 7, 3, 1, 1};

/// When each gate runs, which follows from the circuit alone.
class Schedule {
 public:
  struct Entry {
    /// The rounds that must be over before its operands are known.
    size_t start = 0;
    Cost cost;
    /// It depends on no input and no material, so every holder's share of it is the value itself.
    bool is_public = false;

    size_t end() const { return start + cost.rounds(); }
  };

  explicit Schedule(const Circuit& circuit) : inputs_(circuit.inputs) {
    entries_.reserve(circuit.gates.size());
    for (const Gate& gate : circuit.gates) {
      const Entry entry = entry_for(gate);
      rounds_ = std::max(rounds_, entry.end());
      material_ += entry.cost.material();
      entries_.push_back(entry);
    }
  }

  const std::vector<Entry>& entries() const { return entries_; }
  size_t rounds() const { return rounds_; }
  size_t material() const { return material_; }

 private:
  Entry of_wire(uint32_t wire) const { return wire < inputs_ ? Entry{} : entries_[wire - inputs_]; }

  Entry entry_for(const Gate& gate) const {
    if (gate.kind == Kind::constant) return {.is_public = true};
    const Entry left = of_wire(gate.left);
    if (gate.kind == Kind::is_zero) return {left.end(), {1, zero_layers}};
    if (gate.kind == Kind::is_negative) return {left.end(), {1, negative_layers}};
    const Entry right = of_wire(gate.right);
    Entry entry{.start = std::max(left.end(), right.end()), .is_public = left.is_public && right.is_public};
    if (gate.kind == Kind::multiply && !left.is_public && !right.is_public) entry.cost.layers = product_layers;
    return entry;
  }

  uint32_t inputs_;
  std::vector<Entry> entries_;
  size_t rounds_ = 0;
  size_t material_ = 0;
};

struct WipedElements {
  explicit WipedElements(std::vector<Element> elements) : values(std::move(elements)) {}
  WipedElements(const WipedElements&) = delete;
  WipedElements& operator=(const WipedElements&) = delete;
  ~WipedElements() {
    if (!values.empty()) explicit_bzero(values.data(), values.size() * sizeof(Element));
  }

  std::vector<Element> values;
};

/// Replays the rounds that are over, and collects this holder's shares for the next.
class Openings {
 public:
  explicit Openings(std::span<const std::vector<Element>> opened) : opened_(opened), taken_(opened.size()) {}

  /// Until its round is over it gives zero. What is computed from that belongs to later rounds, and is dropped.
  Element open(size_t round, Element share) {
    if (round == opened_.size()) next_.push_back(share);
    if (round >= opened_.size()) return {};
    SHERD_ASSERT(taken_[round] < opened_[round].size());
    return opened_[round][taken_[round]++];
  }

  std::vector<Element> finish() {
    for (size_t round = 0; round < opened_.size(); ++round) SHERD_ASSERT(taken_[round] == opened_[round].size());
    return std::move(next_);
  }

 private:
  std::span<const std::vector<Element>> opened_;
  std::vector<size_t> taken_;
  std::vector<Element> next_;
};

/// One holder's work on one gate that needs the others.
class Interaction {
 public:
  Interaction(Openings& openings, size_t round, std::span<const Element> material)
      : openings_(openings), round_(round), material_(material) {}

  Element product(Element left, Element right) {
    const std::span<const Element> triple = take(triple_size);
    const Element masked_left = openings_.open(round_, left - triple[0]);
    const Element masked_right = openings_.open(round_, right - triple[1]);
    return triple[2] + masked_left * (triple[1] + masked_right) + masked_right * triple[0];
  }

  Element is_zero(Element operand) {
    Wiped<Comparison> comparison;
    compare_with_mask(operand, comparison.value);
    std::array<Element, digits>& equal = comparison.value.equal;
    for (size_t groups = digits / 2; groups != 0; groups /= 2, ++round_) {
      for (size_t group = 0; group < groups; ++group) equal[group] = product(equal[2 * group + 1], equal[2 * group]);
    }
    return equal[0];
  }

  /// The prime is odd, so twice an element is odd exactly if the element is negative. As integers, that double is the
  /// opened sum, less the mask, plus the prime if the mask is above the sum.
  Element is_negative(Element operand) {
    Wiped<Comparison> comparison;
    const Element sum = compare_with_mask(operand + operand, comparison.value);
    auto& [above, equal, mask_is_odd] = comparison.value;
    for (size_t groups = digits / 2; groups != 0; groups /= 2, ++round_) {
      for (size_t group = 0; group < groups; ++group) {
        const size_t low = 2 * group;
        const size_t high = low + 1;
        above[group] = above[high] + product(equal[high], above[low]);
        // A tie in the lowest group has no lower one to defer to.
        if (group != 0) equal[group] = product(equal[high], equal[low]);
      }
    }
    const Element both = product(mask_is_odd, above[0]);
    const Element just_one = mask_is_odd + above[0] - both - both;
    return sum.low % 2 == 0 ? just_one : one - just_one;
  }

 private:
  /// Shares of how each digit of the mask stands to that of the opened sum, the lowest first.
  struct Comparison {
    std::array<Element, digits> above;
    std::array<Element, digits> equal;
    Element mask_is_odd;
  };

  std::span<const Element> take(size_t count) {
    SHERD_ASSERT(count <= material_.size());
    return std::exchange(material_, material_.subspan(count)).first(count);
  }

  /// Opens the operand plus the mask, and gives that sum. Only its digits, which are public, choose what is read.
  Element compare_with_mask(Element operand, Comparison& comparison) {
    const std::span<const Element> tables = take(mask_size);
    const auto table_at = [&](size_t place) { return tables.subspan(place * table_size, table_size); };
    // A digit is the number of values that it is above.
    Element mask;
    for (size_t place = digits; place-- != 0;) {
      mask = mask * Element{radix};
      for (const Element entry : table_at(place)) mask = mask + entry;
    }
    Element odd;
    for (size_t value = 0; value < table_size; ++value)
      odd = value % 2 == 0 ? odd + tables[value] : odd - tables[value];
    comparison.mask_is_odd = odd;

    const Element sum = openings_.open(round_++, operand + mask);
    for (size_t place = 0; place < digits; ++place) {
      const uint64_t digit = digit_of(sum, place);
      comparison.above[place] = digit == table_size ? Element{} : table_at(place)[digit];
      comparison.equal[place] = (digit == 0 ? one : table_at(place)[digit - 1]) - comparison.above[place];
    }
    return sum;
  }

  Openings& openings_;
  size_t round_;
  std::span<const Element> material_;
};

void append_tables(Element mask, std::vector<Element>& material) {
  for (size_t place = 0; place < digits; ++place) {
    // The borrow of a subtraction compares without a branch.
    for (uint64_t value = 0; value < table_size; ++value) material.push_back({(value - digit_of(mask, place)) >> 63});
  }
}

bool reads_only_below(const Gate& gate, size_t wire) {
  switch (gate.kind) {
    case Kind::constant:
      return true;
    case Kind::add:
    case Kind::subtract:
    case Kind::multiply:
      return gate.left < wire && gate.right < wire;
    case Kind::is_negative:
    case Kind::is_zero:
      return gate.left < wire;
  }
  return false;
}

}  // namespace

bool well_formed(const Circuit& circuit) {
  if (circuit.inputs > limits::dealing_keys || circuit.gates.size() > limits::circuit_gates) return false;
  if (circuit.outputs.empty() || circuit.outputs.size() > limits::dealing_keys) return false;
  size_t wires = circuit.inputs;
  size_t comparisons = 0;
  for (const Gate& gate : circuit.gates) {
    if (!reads_only_below(gate, wires++)) return false;
    comparisons += gate.kind == Kind::is_negative || gate.kind == Kind::is_zero ? 1 : 0;
  }
  return comparisons <= limits::circuit_comparisons && std::ranges::max(circuit.outputs) < wires &&
         Schedule(circuit).rounds() <= Circuit::most_rounds;
}

size_t material_size(const Circuit& circuit) { return Schedule(circuit).material(); }

std::vector<Element> preprocess(const Circuit& circuit, Randomness& randomness) {
  const Schedule schedule(circuit);
  std::vector<Element> material;
  // Growing would leave copies behind.
  material.reserve(schedule.material());
  for (const Schedule::Entry& entry : schedule.entries()) {
    const WipedElements drawn(draw_elements(entry.cost.masks + 2 * entry.cost.products(), randomness));
    if (entry.cost.masks != 0) append_tables(drawn.values[0], material);
    for (size_t index = entry.cost.masks; index < drawn.values.size(); index += 2) {
      material.push_back(drawn.values[index]);
      material.push_back(drawn.values[index + 1]);
      material.push_back(drawn.values[index] * drawn.values[index + 1]);
    }
  }
  return material;
}

std::vector<size_t> opening_sizes(const Circuit& circuit) {
  const Schedule schedule(circuit);
  std::vector<size_t> sizes(schedule.rounds());
  for (const Schedule::Entry& entry : schedule.entries()) {
    size_t round = entry.start;
    if (entry.cost.masks != 0) ++sizes[round++];
    for (const size_t products : entry.cost.layers) sizes[round++] += 2 * products;
  }
  return sizes;
}

std::vector<Element> evaluate(const Circuit& circuit, std::span<const Element> inputs,
                              std::span<const Element> material, std::span<const std::vector<Element>> opened) {
  const Schedule schedule(circuit);
  SHERD_ASSERT(inputs.size() == circuit.inputs && material.size() == schedule.material());
  SHERD_ASSERT(opened.size() <= schedule.rounds());
  WipedElements shares{std::vector<Element>(inputs.size() + circuit.gates.size())};
  std::vector<Element>& wires = shares.values;
  std::ranges::copy(inputs, wires.begin());

  Openings openings(opened);
  for (size_t index = 0; index < circuit.gates.size(); ++index) {
    const Gate& gate = circuit.gates[index];
    const Schedule::Entry& entry = schedule.entries()[index];
    Interaction interaction(openings, entry.start, material.first(entry.cost.material()));
    material = material.subspan(entry.cost.material());
    if (entry.start > opened.size()) continue;
    Element& wire = wires[inputs.size() + index];
    switch (gate.kind) {
      case Kind::constant:
        wire = Element::of(gate.constant);
        break;
      case Kind::add:
        wire = wires[gate.left] + wires[gate.right];
        break;
      case Kind::subtract:
        wire = wires[gate.left] - wires[gate.right];
        break;
      case Kind::multiply:
        wire = entry.cost.rounds() == 0 ? wires[gate.left] * wires[gate.right]
                                        : interaction.product(wires[gate.left], wires[gate.right]);
        break;
      case Kind::is_negative:
        wire = interaction.is_negative(wires[gate.left]);
        break;
      case Kind::is_zero:
        wire = interaction.is_zero(wires[gate.left]);
        break;
    }
  }

  std::vector<Element> result = openings.finish();
  if (opened.size() == schedule.rounds()) {
    result.reserve(circuit.outputs.size());
    for (const uint32_t output : circuit.outputs) result.push_back(wires[output]);
  }
  return result;
}

}  // namespace sherd
