#include "client/dealer/expression.hpp"

#include <algorithm>
#include <charconv>
#include <map>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace sherd::dealer {
namespace {

using Kind = Gate::Kind;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_of_word(char letter) {
  return is_digit(letter) || letter == '_' || (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z');
}

/// A token is a view into the text, so it knows its place. It is a word, a symbol, a line end, or empty at the end.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text), next_(text.substr(0, 0)) { take(); }

  std::string_view next() const { return next_; }

  std::string_view take() {
    if (next_ == "(") ++parentheses_;
    if (next_ == ")" && parentheses_ != 0) --parentheses_;
    std::string_view rest = text_.substr(offset_of(next_) + next_.size());
    rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(parentheses_ == 0 ? " \t\r" : " \t\r\n")));
    auto size = static_cast<size_t>(std::ranges::find_if_not(rest, is_of_word) - rest.begin());
    for (const std::string_view pair : {"<=", ">=", "==", "!=", "&&", "||"}) {
      if (rest.starts_with(pair)) size = pair.size();
    }
    return std::exchange(next_, rest.substr(0, std::max<size_t>(size, 1)));
  }

  bool accept(std::string_view token) {
    if (next_ != token) return false;
    take();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) fail_for_want_of(fmt::format("'{}'", token));
  }

  [[noreturn]] void fail_for_want_of(std::string_view wanted) const {
    fail(next_, fmt::format("expected {} but found {}", wanted, described(next_)));
  }

  [[noreturn]] void fail(std::string_view token, std::string_view cause) const {
    const std::string_view before = text_.substr(0, offset_of(token));
    const size_t column = before.size() - (before.rfind('\n') + 1) + 1;
    if (text_.find('\n') == std::string_view::npos) throw Error("{}, at column {} of the expression", cause, column);
    throw Error("{}, at line {}, column {} of the expression", cause, std::ranges::count(before, '\n') + 1, column);
  }

  static std::string described(std::string_view token) {
    constexpr size_t most_quoted = 40;
    if (token.empty()) return "the end";
    if (token == "\n") return "the end of the line";
    const auto first = static_cast<uint8_t>(token[0]);
    if (first < ' ' || first > '~') return fmt::format("the byte {:#04x}", first);
    return fmt::format("'{}{}'", token.substr(0, most_quoted), token.size() > most_quoted ? "..." : "");
  }

 private:
  size_t offset_of(std::string_view token) const { return static_cast<size_t>(token.data() - text_.data()); }

  std::string_view text_;
  std::string_view next_;
  size_t parentheses_ = 0;
};

struct Value {
  uint32_t wire = 0;
  /// It is 0 or 1 whatever the inputs, so it is its own truth and needs no comparison with zero.
  bool is_bit = false;
};

/// Turns operations into gates, and makes each distinct gate once.
class Builder {
 public:
  /// The Error's text is the limit that was passed.
  struct PastLimit : Error {
    using Error::Error;
  };

  // Until the outputs are known, any wire serves to keep the circuit well formed.
  explicit Builder(uint32_t inputs) : circuit_{.inputs = inputs, .outputs = {0}} {}

  Circuit finish(std::vector<uint32_t> outputs) {
    circuit_.outputs = std::move(outputs);
    return std::move(circuit_);
  }

  Value constant(int64_t integer) {
    return {wire_of({.kind = Kind::constant, .constant = integer}), integer == 0 || integer == 1};
  }
  Value add(Value left, Value right) { return {wire_of({Kind::add, left.wire, right.wire})}; }
  Value subtract(Value left, Value right) {
    return is_literal_zero(right) ? left : Value{wire_of({Kind::subtract, left.wire, right.wire})};
  }
  Value multiply(Value left, Value right) {
    return {wire_of({Kind::multiply, left.wire, right.wire}), left.is_bit && right.is_bit};
  }

  Value negation(Value value) {
    return {value.is_bit ? subtract(constant(1), value).wire : wire_of({Kind::is_zero, value.wire}), true};
  }
  Value truth(Value value) { return value.is_bit ? value : negation(negation(value)); }
  Value both(Value left, Value right) {
    const Value first = truth(left);
    return multiply(first, truth(right));
  }
  Value either(Value left, Value right) {
    const Value first = negation(left);
    return negation(multiply(first, negation(right)));
  }

  Value less(Value left, Value right) { return {wire_of({Kind::is_negative, subtract(left, right).wire}), true}; }
  Value greater(Value left, Value right) { return less(right, left); }
  Value at_most(Value left, Value right) { return negation(greater(left, right)); }
  Value at_least(Value left, Value right) { return negation(less(left, right)); }
  Value equal(Value left, Value right) { return negation(subtract(left, right)); }
  Value unequal(Value left, Value right) { return truth(subtract(left, right)); }

  Value choose(Value condition, Value chosen, Value otherwise) {
    const Value bit = truth(condition);
    return {add(otherwise, multiply(bit, subtract(chosen, otherwise))).wire, chosen.is_bit && otherwise.is_bit};
  }

 private:
  bool is_literal_zero(Value value) const {
    if (value.wire < circuit_.inputs) return false;
    const Gate& gate = circuit_.gates[value.wire - circuit_.inputs];
    return gate.kind == Kind::constant && gate.constant == 0;
  }

  uint32_t wire_of(const Gate& gate) {
    const auto [known, is_new] =
        wires_.emplace(Gate::fields(gate), static_cast<uint32_t>(circuit_.inputs + circuit_.gates.size()));
    if (!is_new) return known->second;
    circuit_.gates.push_back(gate);
    const bool compares = gate.kind == Kind::is_negative || gate.kind == Kind::is_zero;
    if (circuit_.gates.size() > limits::circuit_gates)
      throw PastLimit("more than the limit of {} gates", limits::circuit_gates);
    if (compares && ++comparisons_ > limits::circuit_comparisons)
      throw PastLimit("more than the limit of {} comparisons", limits::circuit_comparisons);
    // Nothing else can be wrong with it by now.
    if ((compares || gate.kind == Kind::multiply) && !well_formed(circuit_))
      throw PastLimit("products and comparisons in a chain of more than the limit of {} rounds", Circuit::most_rounds);
    return known->second;
  }

  Circuit circuit_;
  std::map<std::tuple<Kind, uint32_t, uint32_t, int64_t>, uint32_t> wires_;
  size_t comparisons_ = 0;
};

struct Operator {
  std::string_view symbol;
  unsigned tightness;
  Value (Builder::*build)(Value, Value);
};

constexpr Operator operators[] = {
    {"||", 1, &Builder::either},  {"&&", 2, &Builder::both},     {"==", 3, &Builder::equal},
    {"!=", 3, &Builder::unequal}, {"<", 4, &Builder::less},      {"<=", 4, &Builder::at_most},
    {">", 4, &Builder::greater},  {">=", 4, &Builder::at_least}, {"+", 5, &Builder::add},
    {"-", 5, &Builder::subtract}, {"*", 6, &Builder::multiply},
};

/// Recursive descent, which builds as it goes.
class Parser {
 public:
  Parser(std::string_view text, std::span<const size_t> key_inputs, size_t keys, size_t arguments)
      : tokens_(text),
        builder_(static_cast<uint32_t>(keys + arguments)),
        key_inputs_(key_inputs),
        arguments_(arguments),
        assigned_(keys) {
    for (uint32_t wire = 0; wire < keys; ++wire) keys_.push_back({wire});
  }

  Compiled program() {
    while (!tokens_.next().empty()) {
      if (!accept_separator()) statement();
    }
    std::vector<uint32_t> outputs;
    for (size_t key = 0; key < keys_.size(); ++key) {
      if (assigned_[key]) outputs.push_back(keys_[key].wire);
    }
    if (outputs.empty()) tokens_.fail(tokens_.next(), "no key is assigned, as by KEYS[1] = ...");
    return {builder_.finish(std::move(outputs)), std::move(assigned_)};
  }

 private:
  static bool is_local_name(std::string_view token) {
    return !token.empty() && is_of_word(token[0]) && !is_digit(token[0]) && token != "KEYS" && token != "ARGV" &&
           token != "min" && token != "max";
  }

  bool accept_separator() { return tokens_.accept(";") || tokens_.accept("\n"); }

  void statement() {
    const std::string_view target = tokens_.next();
    if (target != "KEYS" && !is_local_name(target)) tokens_.fail_for_want_of("KEYS[n] or a local name to assign to");
    tokens_.take();
    const size_t key = target == "KEYS" ? key_inputs_[subscript(target, key_inputs_.size())] : 0;
    tokens_.expect("=");
    Value value;
    try {
      value = expression(0);
    } catch (const Builder::PastLimit& limit) {
      tokens_.fail(target, fmt::format("the statement brings it to {}", limit.what()));
    }
    if (!tokens_.next().empty() && !accept_separator()) tokens_.fail_for_want_of("an operator or ';'");
    if (target == "KEYS") {
      keys_[key] = value;
      assigned_[key] = true;
    } else {
      locals_[target] = value;
    }
  }

  Value expression(size_t depth) {
    const Value condition = operations(depth, 0);
    if (!tokens_.accept("?")) return condition;
    const Value chosen = expression(depth + 1);
    tokens_.expect(":");
    return builder_.choose(condition, chosen, expression(depth + 1));
  }

  /// Takes only operators that bind more tightly than `looser`, so equal ones group from the left.
  Value operations(size_t depth, unsigned looser) {
    Value left = operand(depth);
    for (;;) {
      const Operator* found = std::ranges::find(operators, tokens_.next(), &Operator::symbol);
      if (found == std::end(operators) || found->tightness <= looser) return left;
      tokens_.take();
      left = (builder_.*found->build)(left, operations(depth, found->tightness));
    }
  }

  Value operand(size_t depth) {
    while (tokens_.next() == "\n") tokens_.take();
    const std::string_view token = tokens_.next();
    if (depth > expression_depth) tokens_.fail(token, fmt::format("nested past the limit of {}", expression_depth));
    if (at_number()) return literal(false);
    if (tokens_.accept("!")) return builder_.negation(operand(depth + 1));
    if (tokens_.accept("-")) {
      // The least int64 is not the negation of another.
      if (at_number()) return literal(true);
      const Value value = operand(depth + 1);
      return builder_.subtract(builder_.constant(0), value);
    }
    if (tokens_.accept("(")) {
      const Value value = expression(depth + 1);
      tokens_.expect(")");
      return value;
    }
    if (tokens_.accept("KEYS")) return keys_[key_inputs_[subscript(token, key_inputs_.size())]];
    if (tokens_.accept("ARGV")) return {static_cast<uint32_t>(keys_.size() + subscript(token, arguments_))};
    if (tokens_.accept("min") || tokens_.accept("max")) return extreme(depth, token == "min");
    if (!is_local_name(token)) tokens_.fail_for_want_of("an operand");
    const auto local = locals_.find(tokens_.take());
    if (local == locals_.end()) tokens_.fail(token, fmt::format("{} has not been assigned", Tokens::described(token)));
    return local->second;
  }

  Value extreme(size_t depth, bool least) {
    tokens_.expect("(");
    const Value left = expression(depth + 1);
    tokens_.expect(",");
    const Value right = expression(depth + 1);
    tokens_.expect(")");
    const Value is_less = builder_.less(left, right);
    return least ? builder_.choose(is_less, left, right) : builder_.choose(is_less, right, left);
  }

  bool at_number() const { return !tokens_.next().empty() && is_digit(tokens_.next()[0]); }

  int64_t integer(bool negative) {
    const std::string_view token = tokens_.next();
    if (!at_number() || !std::ranges::all_of(token, is_digit)) tokens_.fail_for_want_of("a decimal integer");
    const std::string digits = fmt::format("{}{}", negative ? "-" : "", tokens_.take());
    int64_t value = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), value).ec != std::errc{})
      tokens_.fail(token, fmt::format("{} does not fit a signed 64-bit integer", Tokens::described(digits)));
    return value;
  }

  Value literal(bool negative) { return builder_.constant(integer(negative)); }

  /// Gives it counted from zero.
  size_t subscript(std::string_view list, size_t size) {
    tokens_.expect("[");
    const auto index = static_cast<size_t>(integer(false));
    if (index == 0 || index > size)
      tokens_.fail(list,
                   fmt::format("there is no {}[{}]: they count from 1, and the command gives {}", list, index, size));
    tokens_.expect("]");
    return index - 1;
  }

  Tokens tokens_;
  Builder builder_;
  std::span<const size_t> key_inputs_;
  size_t arguments_;
  /// What each distinct key holds after the statements so far.
  std::vector<Value> keys_;
  std::vector<bool> assigned_;
  std::map<std::string_view, Value> locals_;
};

}  // namespace

Compiled compile(std::string_view text, std::span<const size_t> key_inputs, size_t arguments) {
  if (text.size() > expression_bytes)
    throw Error("the expression has {} bytes, and the limit is {}", text.size(), expression_bytes);
  const size_t keys = key_inputs.empty() ? 0 : std::ranges::max(key_inputs) + 1;
  if (keys + arguments > limits::dealing_keys)
    throw Error("the expression has {} keys and arguments, and the limit is {}", keys + arguments,
                limits::dealing_keys);
  return Parser(text, key_inputs, keys, arguments).program();
}

}  // namespace sherd::dealer
