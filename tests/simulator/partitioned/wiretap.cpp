#include "tests/simulator/partitioned/wiretap.hpp"

#include <sodium/randombytes.h>
#include <xxhash.h>

#include "base/overloaded.hpp"
#include "tests/simulator/dealt/unframer.hpp"

namespace sherd::partition::simulated {
namespace {

bool is_dealer(HostId host) { return host >= Fleet::first_dealer; }

ByteView view_of(std::span<const Element> elements) {
  return {reinterpret_cast<const uint8_t*>(elements.data()), elements.size_bytes()};
}

Point pad_from(const std::array<uint8_t, 32>& seed, Point shape) {
  std::vector<uint8_t> stream(shape.bytes.size() + shape.elements.size() * sizeof(Element));
  if (!stream.empty()) randombytes_buf_deterministic(stream.data(), stream.size(), seed.data());
  std::copy_n(stream.begin(), shape.bytes.size(), shape.bytes.begin());
  for (size_t index = 0; index < shape.elements.size(); ++index)
    shape.elements[index] = Element::from_random(&stream[shape.bytes.size() + index * sizeof(Element)]);
  return shape;
}

}  // namespace

std::function<void(ByteView)> Wiretap::make_tap(HostId from, HostId to) {
  // A dealer is not greeted back.
  return [this, from, to, greeted = is_dealer(to), era = std::make_shared<Era>(),
          stream = std::make_shared<sim::dealt::Unframer>()](ByteView bytes) mutable {
    fleet_.trace(bytes);
    stream->feed(bytes, [&](ByteView frame) {
      if (!is_dealer(to) && !fleet_.machine(to).member.trusted &&
          text_of(frame).find(plaintext_mark) != std::string_view::npos)
        record_.fail("privacy", "{} was sent plaintext", fleet_.machine(to).member.name);
      const std::optional<ByteView> message = sim::dealt::partitioned_in(frame);
      if (!message) return record_.fail("wire", "host {} refuses host {}, or is malformed", from, to);
      if (std::exchange(greeted, true)) frames_.push_back({from, to, Bytes::copy_of(*message), era});
    });
  };
}

void Wiretap::read_frames() {
  std::vector<std::pair<NodeId, Id>> helped;
  for (const auto& [from, to, bytes, era] : frames_) {
    if (is_dealer(from)) {
      const FromDealer message = decode<FromDealer>(bytes).value();
      if (const auto* deal = std::get_if<Deal>(&message)) on_deal(from, fleet_.machine(to), *deal);
      continue;
    }
    const Machine& sender = fleet_.machine(from);
    if (is_dealer(to)) {
      const ToDealer message = decode<ToDealer>(bytes).value();
      if (const auto* outcome = std::get_if<Outcome>(&message)) on_outcome(sender, to, *outcome);
      continue;
    }
    const Machine& receiver = fleet_.machine(to);
    Era& senders = *era;
    std::visit(Overloaded{
                   [&](const Consensus& step) { on_consensus(sender, senders, step); },
                   [&](const Whereabouts& whereabouts) { senders = whereabouts.era.value_or(Era{}); },
                   [&](const Repairing& step) {
                     on_repairing(sender, senders, receiver, step);
                     if (const auto* help = std::get_if<Help>(&step))
                       helped.emplace_back(sender.member.id, help->attempt);
                   },
                   [&](const Subshares& subshares) {
                     on_subshares(receiver, subshares);
                     on_cue(Cue::subshares, sender.id);
                   },
                   [&](const Landed&) { on_cue(Cue::landed, sender.id); },
                   [](const auto&) {},
               },
               decode<PeerMessage>(bytes).value());
  }
  frames_.clear();
  // Its pads may have left after it.
  for (const auto& [helper, attempt] : helped) check_masks(helper, repairs_.at(attempt));
}

bool Wiretap::is_live(const SessionKey& session) const {
  return std::ranges::any_of(
      sessions_, [&](const auto& each) { return each.second == session && fleet_.live_dealers.contains(each.first); });
}

bool Wiretap::is_new(ByteView bytes) { return used_.insert(XXH3_64bits(bytes.data(), bytes.size())).second; }

/// Any body is long enough that chance will not make it seem otherwise.
void Wiretap::check_fresh(Curve& curve, std::string_view what) {
  const Point miss = curve.miss();
  const bool short_of_degree =
      (!miss.bytes.empty() && miss.bytes == miss.zeroed().bytes) || std::ranges::count(miss.elements, Element{}) != 0;
  if (short_of_degree) return record_.fail("privacy", "fewer than t of {} give the secret", what);
  const bool fresh =
      (miss.bytes.empty() || is_new(ByteView(miss.bytes).first(std::min<size_t>(miss.bytes.size(), 16)))) &&
      (miss.elements.empty() || is_new(view_of(std::span(miss.elements).first(1))));
  if (!fresh) record_.fail("privacy", "the coefficients of {} have served before", what);
}

void Wiretap::on_deal(HostId from, const Machine& receiver, const Deal& deal) {
  const TenantId tenant = tenant_named(fleet_.live_dealers.at(from));
  const Docket docket = decode<Docket>(deal.docket).value();
  sessions_[from] = {tenant, docket.session};
  Curve& curve =
      ledger_.on_deal(tenant, docket, Entry::of(Dealt{tenant, deal.docket}).id, receiver.member, deal.shares);
  if (!curve.determined() || !found_fresh_.insert(&curve).second) return;
  fleet_.narrate("dealer {} deals {} as its number {}, with {} steps", from,
                 to_hex(std::span<const uint8_t>(Entry::of(Dealt{tenant, deal.docket}).id).first(3)), docket.sequence,
                 docket.steps.size());
  on_cue(Cue::deal, from);
  if (fleet_.charters.at(docket.epoch.value - 1).cluster.threshold > 1) check_fresh(curve, "a dealing's shares");
  if (docket.circuit && !is_new(view_of(std::span(curve.at(0)->elements).last(material_size(*docket.circuit)))))
    record_.fail("material", "dealer {} has dealt the same for two evaluations", from);
}

void Wiretap::on_outcome(const Machine& sender, HostId to, const Outcome& outcome) {
  const TenantId tenant = sessions_.at(to).tenant;
  if (!outcome.expired && !ledger_.has_applied({{tenant, outcome.session}, outcome.sequence}))
    record_.fail("outcomes", "{} told a dealer of a dealing that no node has applied for that tenant",
                 sender.member.name);
}

void Wiretap::on_consensus(const Machine& sender, const Era& era, const Consensus& message) {
  const auto count = [&](const std::vector<Vote>& votes) {
    for (const Vote& vote : votes)
      ledger_.on_vote(era, sender.member, vote.slot, vote.ballot, vote.fast, vote.entry.id);
  };
  std::visit(Overloaded{
                 [&](const Prepare& prepare) {
                   if (std::exchange(last_campaign_, prepare.ballot) == prepare.ballot) return;
                   fleet_.narrate("{} campaigns in round {}", sender.member.name, prepare.ballot.round);
                   record_.count(Tally::campaigns);
                   // A leader's own votes are not sent, but they are durable before its next promise is.
                   if (sender.replica() != nullptr && sender.replica()->followed() == prepare.ballot)
                     count(sender.holder()->votes());
                   on_cue(Cue::campaign, sender.id);
                 },
                 [&](const Promise& promise) { count(promise.votes); },
                 [&](const Progress& progress) {
                   const auto round = fast_from_.find(progress.ballot);
                   for (const Voted& vote : progress.voted) {
                     const bool fast = round != fast_from_.end() && vote.slot >= round->second;
                     ledger_.on_vote(era, sender.member, vote.slot, progress.ballot, fast, vote.id);
                   }
                 },
                 [&](const Lead& lead) { on_lead(sender, lead); },
                 [&](const Contribution& contribution) {
                   const Opening& opening = contribution.opening;
                   const Cluster& cluster = era.charter.cluster;
                   Curve& curve =
                       openings_.try_emplace({opening.evaluation, opening.round}, cluster.threshold).first->second;
                   if (!ledger_.has_begun(opening.evaluation))
                     record_.fail("material", "{} opens an evaluation that has not begun", sender.member.name);
                   if (!curve.add(cluster.member(sender.member.id).x, {{}, opening.values}))
                     record_.fail("material", "{} opens other values under the same material", sender.member.name);
                   on_cue(Cue::opening, sender.id);
                 },
                 [](const auto&) {},
             },
             message);
}

void Wiretap::on_lead(const Machine& sender, const Lead& lead) {
  const auto is_news = [&](std::pair<Ballot, Slot>& last, Slot slot) {
    if (last.first == lead.ballot && slot <= last.second) return false;
    last = {lead.ballot, slot};
    return true;
  };
  std::visit(
      Overloaded{
          [&](const Open& open) {
            if (!fast_from_.emplace(lead.ballot, open.first).second) return;
            fleet_.narrate("{} opens a fast round from slot {}", sender.member.name, open.first.value);
            on_cue(Cue::fast_round, sender.id);
          },
          [&](const Accept& accept) {
            if (!is_news(last_proposed_, accept.slot)) return;
            const Command command = accept.entry.command();
            const bool stops = std::holds_alternative<Stop>(command);
            on_cue(stops                                       ? Cue::stop
                   : std::holds_alternative<Activate>(command) ? Cue::activate
                                                               : Cue::proposal,
                   sender.id);
          },
          [&](const Chosen& chosen) {
            if (sender.replica() != nullptr && sender.replica()->in_fast_round() && is_news(last_chosen_, chosen.slot))
              on_cue(Cue::fast_choice, sender.id);
          },
          [&](const Transfer& piece) {
            for (const Listed& listed : piece.records) {
              if (encode(listed.record) != encode(listed.record.without_shares()))
                record_.fail("privacy", "{} sends its own shares with its state", sender.member.name);
            }
            if (piece.core) record_.count(Tally::state_transfers);
            on_cue(Cue::transfer, sender.id);
          },
          [&](const Acquire&) { on_cue(Cue::acquire, sender.id); },
          [](const auto&) {},
      },
      lead.instruction);
}

void Wiretap::on_repairing(const Machine& sender, const Era& era, const Machine& receiver, const Repairing& message) {
  std::visit(Overloaded{
                 [&](const Plea& plea) {
                   if (!repairs_.try_emplace(plea.attempt, Repair{era.charter.cluster, plea, sender.member.id}).second)
                     return;
                   fleet_.narrate("{} pleads for {} parts", sender.member.name, plea.wanted.size());
                   on_cue(Cue::plea, sender.id);
                 },
                 [&](const Pad& pad) {
                   Repair& repair = repairs_.at(pad.attempt);
                   if (std::ranges::count(repair.plea.helpers, receiver.member.id) == 0 || !is_new(pad.seed))
                     record_.fail("privacy", "a pad of {} is not new, or not for a helper", sender.member.name);
                   repair.seeds[{sender.member.id, receiver.member.id}] = pad.seed;
                 },
                 [&](const Help& help) {
                   Repair& repair = repairs_.at(help.attempt);
                   if (receiver.member.id != repair.pleader || !repair.helps.emplace(sender.member.id, help).second)
                     record_.fail("privacy", "{} helps twice, or helps one that did not ask", sender.member.name);
                   const bool whole_dealing = repair.plea.wanted.front().key == Key{};
                   if (whole_dealing && repair.helps.size() == repair.plea.helpers.size())
                     record_.count(Tally::repaired_dealings);
                 },
             },
             message);
}

/// The pleader may have up to t - 2 of the other helpers on its side, and so know their pads with this one. And it can
/// add up what it is sent, which cancels every pad.
void Wiretap::check_masks(NodeId self, Repair& repair) {
  const std::vector<NodeId>& helpers = repair.plea.helpers;
  if (helpers.size() == 1) return;
  const Point sent = Point::of(repair.helps.at(self).masked);
  std::vector<NodeId> others = helpers;
  std::erase(others, self);
  for (unsigned allies = 0; allies + 1 < 1U << others.size(); ++allies) {
    Point bared = sent;
    for (size_t index = 0; index < others.size(); ++index) {
      const auto seed = repair.seeds.find(std::minmax(self, others[index]));
      if ((allies >> index & 1) != 0 && seed != repair.seeds.end())
        bared.add(pad_from(seed->second, sent), 1, Element::of(self < others[index] ? -1 : 1));
    }
    check_unmasked(repair, {self}, bared);
  }
  if (repair.helps.size() != helpers.size()) return;
  Point sum = sent.zeroed();
  NodeSet all;
  for (const auto& [each, help] : repair.helps) {
    sum.add(Point::of(help.masked), 1, Element::of(1));
    all.add(each);
  }
  check_unmasked(repair, all, sum);
  for (auto& [each, help] : repair.helps) help.masked = {};
}

/// Fails if any part of `sum` is just the weighted shares of fewer than t of those helpers.
void Wiretap::check_unmasked(const Repair& repair, NodeSet helpers, const Point& sum) {
  const Cluster& cluster = repair.cluster;
  std::vector<uint8_t> xs;
  xs.reserve(repair.plea.helpers.size());
  for (const NodeId helper : repair.plea.helpers) xs.push_back(cluster.member(helper).x);
  const uint8_t x = cluster.member(repair.pleader).x;
  const sharing::Weights for_bytes = sharing::Interpolation(xs).weights_at(x);
  const std::vector<Element> for_elements =
      sum.elements.empty() ? std::vector<Element>(xs.size()) : element_weights(xs, x);
  size_t byte = 0;
  size_t element = 0;
  for (size_t index = 0; index < repair.plea.wanted.size(); ++index) {
    const Wanted& wanted = repair.plea.wanted[index];
    const Point part = sum.slice(byte, wanted.bytes, element, wanted.elements);
    byte += wanted.bytes;
    element += wanted.elements;
    Point bare = part.zeroed();
    size_t holders = 0;
    for (size_t place = 0; place < xs.size() && !part.empty(); ++place) {
      const NodeId helper = repair.plea.helpers[place];
      if (!helpers.contains(helper) || repair.helps.at(helper).held.at(index) == 0) continue;
      const std::optional<Point> share = ledger_.share_at(cluster.epoch, wanted, xs[place]);
      if (share) bare.add(*share, for_bytes.at(place), for_elements[place]);
      ++holders;
    }
    if (holders == 0 || holders == xs.size()) continue;
    record_.count(Tally::masks_checked);
    if (bare == part) {
      record_.fail("privacy", "{} can work out the share of another from what {} helpers sent it",
                   cluster.member(repair.pleader).name, helpers.size());
    }
  }
}

void Wiretap::on_subshares(const Machine& receiver, const Subshares& subshares) {
  const Charter& next = subshares.era.charter;
  const Member* member = next.holder_of(receiver.member.folder);
  Point point;
  for (const auto& [key, record] : subshares.records) {
    std::ranges::copy(record.body.share.bytes.view(), std::back_inserter(point.bytes));
    for (const Term& term : record.terms) point.elements.push_back(term.share.value());
  }
  const std::tuple name{Shelf::of(subshares.era), subshares.helper, subshares.part};
  Curve& curve = subshares_.try_emplace(name, next.cluster.threshold).first->second;
  if (member == nullptr || !member->votes() || !curve.add(member->x, std::move(point)))
    return record_.fail("privacy", "{} was sent a sub-share that is not its own", receiver.member.name);
  if (next.cluster.threshold > 1 && curve.determined() && found_fresh_.insert(&curve).second)
    check_fresh(curve, "a helper's sub-shares");
}

}  // namespace sherd::partition::simulated
