#include "tests/simulator/byzantine/leaks.hpp"

#include "base/overloaded.hpp"

namespace sherd::byzantine::simulated {
namespace {

/// Finds at most `most` of the candidates, which may repeat, whose sum with `so_far` is `wanted`.
bool find_terms(const verifiable::Vss& vss, std::span<const Commitment> candidates, const Commitment& so_far,
                const Commitment& wanted, unsigned most, std::vector<Commitment>& terms) {
  if (so_far == wanted) return true;
  for (size_t index = 0; most != 0 && index < candidates.size(); ++index) {
    terms.push_back(candidates[index]);
    if (find_terms(vss, candidates.subspan(index), vss.add(so_far, candidates[index]), wanted, most - 1, terms))
      return true;
    terms.pop_back();
  }
  return false;
}

}  // namespace

const verifiable::Vss& Leaks::vss_of(const Sharing& sharing) const {
  return sharing.use == Use::key ? council_.keys().vss() : council_.pedersen();
}

void Leaks::on_message(NodeId from, NodeId to, const Mending& message) {
  const bool by_liar = fleet_.plan.liars.contains(from);
  const bool helps_liar = !by_liar && fleet_.plan.liars.contains(to);
  std::visit(Overloaded{
                 [&](const WantHelp& want) {
                   if (by_liar) asked_[{from, want.ticket}].insert(want.sharings.begin(), want.sharings.end());
                 },
                 [&](const WantBlinds& want) {
                   for (const Wanted& wanted : want.sharings) {
                     if (by_liar) asked_[{from, want.ticket}].insert(wanted.id);
                   }
                 },
                 [&](const Help& help) {
                   if (helps_liar) on_help(from, to, help);
                 },
                 [&](const Blinds& blinds) { on_blinds(from, to, blinds); },
                 [&](const BlindedHelp& help) {
                   if (helps_liar) unchecked_.push_back({from, to, help});
                 },
             },
             message);
}

/// A part of the PRF at another's x would unmask that one's share.
void Leaks::on_help(NodeId helper, NodeId target, const Help& help) {
  for (const std::optional<verifiable::Contribution>& contribution : help.contributions) {
    if (!contribution) continue;
    bool accounted_for = false;
    for (const SharingId id : asked_[{target, help.ticket}]) {
      const auto known = sharings_.find(id);
      // It may have come and gone within one turn.
      accounted_for =
          accounted_for || known == sharings_.end() ||
          (known->second.use == Use::key &&
           council_.keys().verify_contribution(known->second.transcript, x_of(target), {x_of(helper), *contribution}));
    }
    if (!accounted_for)
      fleet_.record.fail("privacy", "b{} gave b{} help that is not for it", helper.value, target.value);
  }
}

void Leaks::on_blinds(NodeId blinder, NodeId to, const Blinds& blinds) {
  if (!council_.has(blinds.target) || !fleet_.plan.liars.contains(blinds.target)) return;
  const Ticket ticket{blinds.target, blinds.request.ticket};
  for (const Wanted& wanted : blinds.request.sharings) asked_[ticket].insert(wanted.id);
  for (size_t index = 0; index < blinds.blinds.size(); ++index)
    dealings_[ticket].push_back({blinder, to, index, blinds.blinds[index].commitment});
}

const Sharing* Leaks::find_secret(const Sums& sums, size_t index) const {
  const auto asked = asked_.find({sums.target, sums.help.ticket});
  if (asked == asked_.end()) return nullptr;
  for (const SharingId id : asked->second) {
    const auto known = sharings_.find(id);
    if (known == sharings_.end()) continue;
    const Sharing& sharing = known->second;
    if (verify_blinded(vss_of(sharing), sharing.transcript.commitment,
                       {x_of(sums.helper), sums.help.sums[index].value()}))
      return &sharing;
  }
  return nullptr;
}

void Leaks::check_sum(const Sums& sums, size_t index) {
  const Sharing* secret = find_secret(sums, index);
  if (secret == nullptr) return;
  const verifiable::Vss& vss = vss_of(*secret);
  const Commitment& mask = sums.help.sums[index].value().mask;
  const std::vector<Dealing>& dealings = dealings_[{sums.target, sums.help.ticket}];

  // The latest first, since those are nearly always the ones.
  std::vector<Commitment> candidates;
  std::vector<Commitment> terms;
  bool found = false;
  for (auto dealing = dealings.rbegin(); dealing != dealings.rend() && !found; ++dealing) {
    const bool had = dealing->index == index && (dealing->to == sums.helper || dealing->from == sums.helper);
    if (!had || std::ranges::count(candidates, dealing->commitment) != 0 || !vss.well_formed(dealing->commitment))
      continue;
    candidates.push_back(dealing->commitment);
    terms = {dealing->commitment};
    found = find_terms(vss, candidates, dealing->commitment, mask, council_.faults(), terms);
  }
  if (!found) terms.clear();
  // A blind of its own that it could send to nobody is in the mask, and hides the share well enough.
  if (!found && mask != vss.subtract(mask, mask)) return;

  Equation equation{{column_of(secret->transcript.commitment, 1), Element::of(1)}};
  for (const Commitment& term : terms) {
    if (!fleet_.correct.contains(std::ranges::find(dealings, term, &Dealing::commitment)->from)) continue;
    Element& weight = equation[column_of(term, -1)];
    weight = weight + Element::of(1);
  }
  fleet_.record.count(Feat::sum_ranked);
  if (reveals(std::move(equation)))
    fleet_.record.fail("privacy", "with the sum from b{}, b{} can eliminate the blinds", sums.helper.value,
                       sums.target.value);
}

void Leaks::check_sums() {
  for (const Sums& sums : unchecked_) {
    for (size_t index = 0; index < sums.help.sums.size(); ++index) {
      if (sums.help.sums[index]) check_sum(sums, index);
    }
  }
  unchecked_.clear();
}

int Leaks::column_of(const Commitment& commitment, int sign) {
  const int next = sign * static_cast<int>(columns_.size() + 1);
  return columns_.try_emplace(std::string(text_of(commitment.bytes.view())), next).first->second;
}

bool Leaks::reveals(Equation equation) {
  while (!equation.empty()) {
    const auto [column, weight] = *equation.begin();
    if (column > 0) return true;
    const auto pivot = equations_.find(column);
    if (pivot == equations_.end()) {
      const Element inverse = weight.inverse();
      for (auto& [other, value] : equation) value = value * inverse;
      equations_.emplace(column, std::move(equation));
      break;
    }
    for (const auto& [other, value] : pivot->second) equation[other] = equation[other] - weight * value;
    std::erase_if(equation, [](const auto& term) { return term.second == Element{}; });
  }
  return false;
}

}  // namespace sherd::byzantine::simulated
