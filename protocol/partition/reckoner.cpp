#include "protocol/partition/reckoner.hpp"

#include <algorithm>

namespace sherd::partition {

std::optional<std::vector<Element>> Reckoner::evaluate_round(const Evaluation& evaluation) const {
  const Deposit* deposit = holder_.deposit(evaluation.id);
  if (deposit == nullptr) return std::nullopt;
  std::vector<Element> inputs;
  for (const Step& step : evaluation.docket.steps) {
    const Record* record = holder_.state().catalog().find({evaluation.origin.owner.tenant, step.tag});
    const std::optional<Element> share = record != nullptr ? record->sum() : Element{};
    if (!share) return std::nullopt;
    inputs.push_back(*share);
  }
  const Circuit& circuit = *evaluation.docket.circuit;
  const std::span<const Element> dealt = deposit->shares.elements;
  const size_t arguments = circuit.inputs - inputs.size();
  std::ranges::copy(dealt.first(arguments), std::back_inserter(inputs));
  return evaluate(circuit, inputs, dealt.subspan(arguments), evaluation.opened);
}

std::vector<Opening> Reckoner::advance() {
  std::vector<Opening> openings;
  if (holder_.hollow()) return openings;
  if (fold_) fold();
  const std::vector<Evaluation>& evaluations = holder_.state().core().evaluations;
  std::erase_if(contributed_,
                [&](const auto& each) { return std::ranges::count(evaluations, each.first, &Evaluation::id) == 0; });
  for (const Evaluation& evaluation : evaluations) {
    const size_t round = evaluation.opened.size();
    if (const auto done = contributed_.find(evaluation.id); done != contributed_.end() && done->second == round)
      continue;
    std::optional<std::vector<Element>> shares = evaluate_round(evaluation);
    if (!shares) continue;
    contributed_[evaluation.id] = round;
    if (round < opening_sizes(*evaluation.docket.circuit).size()) {
      openings.push_back({evaluation.id, static_cast<uint32_t>(round), std::move(*shares)});
    } else {
      holder_.take({Entry::of(Finish{evaluation.id}), evaluation.origin, {{}, std::move(*shares)}});
    }
  }
  return openings;
}

void Reckoner::fold() {
  const Fold order = std::get<Fold>(fold_->command());
  Deposit deposit{*fold_, Origin::of_fold(order.generation)};
  if (holder_.state().is_spent(deposit.origin)) return fold_.reset();
  for (const Folded& folded : order.integers) {
    const Record* record = holder_.state().catalog().find(folded.key);
    // The leader's order came behind the terms that it names, so these have been overwritten, and will not be folded.
    std::optional<Element> sum = Element{};
    if (folded.fits(record)) sum = Record{.terms = {record->terms.begin(), record->terms.begin() + folded.count}}.sum();
    if (!sum) return;
    deposit.shares.elements.push_back(*sum);
  }
  holder_.take(std::move(deposit));
  fold_.reset();
}

void look_up(const State& state, const Peek& peek, Answer& answer) {
  // A read may name one integer many times.
  std::map<const Record*, std::optional<Element>> sums;
  const auto sum_of = [&](const Record& record) {
    if (record.terms.size() < crowded_terms) return record.sum();
    const auto [known, is_new] = sums.try_emplace(&record);
    return is_new ? known->second = record.sum() : known->second;
  };
  size_t bytes = 0;
  for (const Lookup& lookup : peek.read.lookups) {
    const Record* record = state.catalog().find({peek.tenant, lookup.tag});
    Sighting& sighting = answer.sightings.emplace_back(Sighting{state.core().of_absence, Kind::absent, true});
    if (record == nullptr) continue;
    sighting = {record->version, record->kind, true};
    if (record->kind == Kind::veiled || (record->kind == Kind::string && lookup.wants_value)) {
      sighting.held = record->body.held();
      sighting.body = record->body.share;
      bytes += record->body.bytes;
    } else if (record->kind == Kind::integer && lookup.wants_value) {
      const std::optional<Element> sum = sum_of(*record);
      sighting.held = sum.has_value();
      sighting.integer = sum.value_or(Element{});
    }
  }
  if (bytes > limits::dealing_bytes) {
    answer.too_large = true;
    return answer.sightings.clear();
  }
  for (const Sum& sum : peek.read.sums) {
    Total& total = answer.totals.emplace_back(Total{false, Element{}});
    const auto count = [&](const std::vector<Tag>& tags, Element sign) {
      for (const Tag& tag : tags) {
        const Record* record = state.catalog().find({peek.tenant, tag});
        if (record == nullptr) continue;
        total.wrong_type |= record->kind != Kind::integer && record->kind != Kind::absent;
        const std::optional<Element> share = sum_of(*record);
        total.share = share && total.share ? std::optional(*total.share + sign * *share) : std::nullopt;
      }
    };
    count(sum.added, Element::of(1));
    count(sum.subtracted, Element::of(-1));
  }
}

}  // namespace sherd::partition
