#include "tests/simulator/byzantine/garbage.hpp"

#include "tests/simulator/plan.hpp"

namespace sherd::byzantine::simulated {
namespace {

class Scrambler {
 public:
  explicit Scrambler(sim::SeededRandomness& random) : random_(random) {}

  /// The first walk only counts the fields. Each of the others changes one.
  template <typename T>
  void scramble(T& value) {
    for (int changes = sim::pick(random_, {1, 1, 1, 2, 3, 12}); changes != 0; --changes) {
      countdown_ = 0;
      walk(value);
      countdown_ = 1 + random_.below(-countdown_);
      walk(value);
    }
  }

 private:
  bool chosen() { return --countdown_ == 0; }

  uint64_t other_than(uint64_t number) {
    return sim::pick<uint64_t>(random_, {0, number + 1, number + 1, number - 1, number + random_.below(40),
                                         random_.below(9), 64, UINT64_MAX, UINT64_MAX >> 1, random_.draw<uint64_t>()});
  }
  void change(MutableBytes bytes) {
    if (bytes.empty()) return;
    if (random_.chance(0.4))
      return random_.chance(0.3) ? random_.fill(bytes)
                                 : void(std::ranges::fill(bytes, sim::pick<uint8_t>(random_, {0, 255})));
    bytes[random_.chance(0.5) ? 0 : random_.below(bytes.size())] ^= 1;
  }
  std::string changed(std::string text) {
    if (random_.chance(0.5))
      text.resize(sim::pick<size_t>(random_, {0, text.size() / 2, text.size() + 1, 2 * text.size(), 40}));
    change({reinterpret_cast<uint8_t*>(text.data()), text.size()});
    return text;
  }

  template <Scalar T>
  void walk(T& value) {
    if (chosen()) value = static_cast<T>(other_than(static_cast<uint64_t>(value)));
  }
  template <HasFields T>
  void walk(T& value) {
    std::apply([this](auto&... field) { (this->walk(field), ...); }, T::fields(value));
  }
  void walk(Bytes& bytes) {
    if (chosen()) bytes = Bytes::copy_of(bytes_of(changed(std::string(text_of(bytes.view())))));
  }
  void walk(std::string& text) {
    if (chosen()) text = changed(text);
  }
  template <size_t N>
  void walk(std::array<uint8_t, N>& bytes) {
    if (chosen()) change(bytes);
  }
  template <typename T>
  void walk(std::vector<T>& items) {
    if (!chosen()) {
      for (T& item : items) walk(item);
    } else if (items.empty() || random_.chance(0.4)) {
      items.resize(items.size() + sim::pick<size_t>(random_, {1, 1, 2, 17, 70}),
                   items.empty() ? T{} : T(items.front()));
    } else {
      items.resize(random_.below(items.size()));
    }
  }
  template <typename T>
  void walk(std::optional<T>& value) {
    if (chosen()) return value ? value.reset() : void(value.emplace());
    if (value) walk(*value);
  }
  template <typename... Ts>
  void walk(std::variant<Ts...>& value) {
    if (!chosen()) return std::visit([this](auto& held) { this->walk(held); }, value);
    uint64_t index = random_.below(sizeof...(Ts));
    ((index-- == 0 ? void(value.template emplace<Ts>()) : void()), ...);
  }

  sim::SeededRandomness& random_;
  uint64_t countdown_ = 0;
};

}  // namespace

void scramble(PeerMessage& message, sim::SeededRandomness& random) { Scrambler(random).scramble(message); }
void scramble(ToDealer& message, sim::SeededRandomness& random) { Scrambler(random).scramble(message); }
void scramble(Findings& findings, sim::SeededRandomness& random) { Scrambler(random).scramble(findings); }
void scramble(Core& core, sim::SeededRandomness& random) { Scrambler(random).scramble(core); }
void scramble(Branch& branch, sim::SeededRandomness& random) { Scrambler(random).scramble(branch); }
void scramble(Body& body, sim::SeededRandomness& random) { Scrambler(random).scramble(body); }
void scramble(Deal& deal, sim::SeededRandomness& random) { Scrambler(random).scramble(deal); }

}  // namespace sherd::byzantine::simulated
