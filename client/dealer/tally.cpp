#include "client/dealer/tally.hpp"

#include <algorithm>

namespace sherd::dealer {

using namespace partition;

namespace {

bool has_shares(const Sighting& sighting, const Lookup& lookup) {
  return sighting.kind == Kind::veiled || (lookup.wants_value && sighting.kind != Kind::absent);
}

}  // namespace

/// Up to t shares of one item.
struct Tally::Picked {
  std::vector<uint8_t> xs;
  std::vector<ByteView> bodies;
  std::vector<Element> elements;
};

void Tally::add(NodeId from, uint8_t x, Answer answer, const Read& read) {
  if (answered_.contains(from)) return;
  answered_.add(from);
  arrivals_.push_back(from);
  if (!answer.current || answer.sightings.size() != read.lookups.size() || answer.totals.size() != read.sums.size()) {
    return;
  }
  bool complete = std::ranges::all_of(answer.totals, [](const Total& each) { return each.wrong_type || each.share; });
  for (size_t index = 0; index < read.lookups.size(); ++index) {
    complete &= answer.sightings[index].held || !has_shares(answer.sightings[index], read.lookups[index]);
  }
  if (complete) complete_.add(from);
  current_.push_back({x, std::move(answer)});
}

void Tally::pick_sightings(size_t index, unsigned threshold, Picked& picked) const {
  picked.xs.clear();
  picked.bodies.clear();
  picked.elements.clear();
  const Sighting& first = current_[0].answer.sightings[index];
  for (const auto& [x, answer] : current_) {
    const Sighting& each = answer.sightings[index];
    if (!each.held || each.version != first.version || each.kind != first.kind || !each.integer.well_formed()) continue;
    if (!picked.xs.empty() && each.body.bytes.size() != picked.bodies[0].size()) continue;
    picked.xs.push_back(x);
    picked.bodies.push_back(each.body.bytes.view());
    picked.elements.push_back(each.integer);
    if (picked.xs.size() == threshold) return;
  }
}

void Tally::pick_totals(size_t index, unsigned threshold, Picked& picked) const {
  picked.xs.clear();
  picked.elements.clear();
  for (const auto& [x, answer] : current_) {
    const std::optional<Element>& share = answer.totals[index].share;
    if (!share || !share->well_formed()) continue;
    picked.xs.push_back(x);
    picked.elements.push_back(*share);
    if (picked.xs.size() == threshold) return;
  }
}

std::optional<Figures> Tally::combine(const Read& read, unsigned threshold, Combiner& combiner) const {
  if (current_.size() < threshold) return std::nullopt;
  const Answer& first = current_[0].answer;
  Figures figures;
  Picked picked;
  figures.findings.reserve(read.lookups.size());
  for (size_t index = 0; index < read.lookups.size(); ++index) {
    const Sighting& sighting = first.sightings[index];
    Finding& finding = figures.findings.emplace_back(Finding{sighting.version, sighting.kind});
    if (!has_shares(sighting, read.lookups[index])) continue;
    pick_sightings(index, threshold, picked);
    if (picked.xs.size() < threshold) return std::nullopt;
    if (sighting.kind == Kind::integer) {
      finding.integer = combiner.element(picked.xs, picked.elements);
    } else {
      finding.body = combiner.bytes(picked.xs, picked.bodies);
    }
  }
  for (size_t index = 0; index < read.sums.size(); ++index) {
    std::optional<Element>& total = figures.totals.emplace_back();
    if (first.totals[index].wrong_type) continue;
    pick_totals(index, threshold, picked);
    if (picked.xs.size() < threshold) return std::nullopt;
    total = combiner.element(picked.xs, picked.elements);
  }
  return figures;
}

}  // namespace sherd::dealer
