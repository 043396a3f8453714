// What a mender does as a helper.
#include <sodium/randombytes.h>

#include <algorithm>

#include "controlplane/partition/mender.hpp"
#include "sharing/field.hpp"
#include "sharing/linear.hpp"

namespace sherd::partition {

bool Mender::on_plea(NodeId from, Plea plea) {
  const std::vector<NodeId>& helpers = plea.helpers;
  const auto is_other_voter = [&](NodeId helper) {
    const Member* member = cluster_.find(helper);
    return member != nullptr && member->votes() && helper != from;
  };
  size_t bytes = 0;
  for (const Wanted& wanted : plea.wanted) {
    if (wanted.bytes != 0 && wanted.elements != 0) return false;
    bytes += wanted.bytes + size_t{wanted.elements} * sizeof(Element);
  }
  if (bytes > dealer_frame_bytes || helpers.size() != cluster_.threshold ||
      !std::ranges::all_of(helpers, is_other_voter) ||
      std::ranges::adjacent_find(helpers, std::greater_equal()) != helpers.end() ||
      std::ranges::count(helpers, self_) == 0)
    return false;

  Favour& favour = favours_[from];
  for (const NodeId helper : helpers) {
    if (helper <= self_) continue;
    Pad& pad = favour.pads[helper] = {from, plea.attempt, helpers};
    randomness_.fill(pad.seed);
    post_.send(helper, Repairing{pad});
  }
  favour.plea = std::move(plea);
  help_if_ready(from);
  return true;
}

void Mender::help_if_ready(NodeId pleader) {
  Favour& favour = favours_[pleader];
  if (!favour.plea) return;
  const Plea& plea = *favour.plea;
  const auto is_padded = [&](NodeId helper) {
    const auto pad = favour.pads.find(helper);
    return helper == self_ ||
           (pad != favour.pads.end() && pad->second.attempt == plea.attempt && pad->second.helpers == plea.helpers);
  };
  if (!std::ranges::all_of(plea.helpers, is_padded)) return;

  Help help = weigh(plea, pleader);
  const size_t body_bytes = help.masked.bodies.bytes.size();
  std::vector<Element>& elements = help.masked.elements;
  Buffer bodies;
  bodies.append(help.masked.bodies.bytes.view());
  Buffer stream(body_bytes + elements.size() * sizeof(Element));
  for (const NodeId helper : plea.helpers) {
    if (helper == self_ || stream.empty()) continue;
    randombytes_buf_deterministic(stream.data(), stream.size(), favour.pads.at(helper).seed.data());
    // In GF(2^8), adding and subtracting are the same.
    sharing::add_scaled(bodies.span(), stream.view().first(body_bytes));
    for (size_t index = 0; index < elements.size(); ++index) {
      const Element pad = Element::from_random(stream.data() + body_bytes + index * sizeof(Element));
      elements[index] = self_ < helper ? elements[index] + pad : elements[index] - pad;
    }
  }
  help.masked.bodies.bytes = Bytes(std::move(bodies));
  post_.send(pleader, Repairing{std::move(help)});
  favours_.erase(pleader);
}

/// The pads cancel whatever is under them. So noise stands in for a share that it lacks, or the sum would give away the
/// other helpers' shares.
Help Mender::weigh(const Plea& plea, NodeId pleader) const {
  std::vector<uint8_t> points;
  points.reserve(plea.helpers.size());
  for (const NodeId helper : plea.helpers) points.push_back(cluster_.member(helper).x);
  const auto place = static_cast<size_t>(std::ranges::find(plea.helpers, self_) - plea.helpers.begin());
  const uint8_t x = cluster_.member(pleader).x;
  const uint8_t byte_weight = sharing::Interpolation(points).weights_at(x)[place];
  const Element element_weight = element_weights(points, x)[place];

  Help help{plea.attempt};
  Buffer bodies;
  for (const Wanted& wanted : plea.wanted) {
    const std::optional<Shares> own = own_shares(wanted);
    help.held.push_back(own ? 1 : 0);
    if (wanted.bytes != 0) {
      const MutableBytes body{bodies.extend(wanted.bytes), wanted.bytes};
      std::ranges::fill(body, 0);
      own ? sharing::add_scaled(body, own->bodies.bytes.view(), byte_weight) : randomness_.fill(body);
    }
    for (const Element& element : own ? own->elements : draw_elements(wanted.elements, randomness_))
      help.masked.elements.push_back(element * element_weight);
  }
  help.masked.bodies.bytes = Bytes(std::move(bodies));
  return help;
}

/// The dealing may be applied here already, or not yet.
std::optional<Shares> Mender::own_shares(const Wanted& wanted) const {
  if (const Record* record = holder_.state().catalog().find(wanted.key)) {
    const Body& body = record->body;
    if (wanted.bytes != 0 && body.source == wanted.source && body.bytes == wanted.bytes && body.held())
      return Shares{body.share};
    const auto term = std::ranges::find(record->terms, wanted.source, &Term::source);
    if (wanted.elements == 1 && term != record->terms.end() && term->share) return Shares{{}, {*term->share}};
  }
  const Deposit* deposit = holder_.deposit(wanted.source.id);
  if (deposit == nullptr) return std::nullopt;
  const size_t offset = wanted.source.offset;
  const Shares& all = deposit->shares;
  if (wanted.elements == 0) {
    if (offset + wanted.bytes > all.bodies.bytes.size()) return std::nullopt;
    return Shares{{all.bodies.bytes.slice(offset, wanted.bytes)}};
  }
  if (offset + wanted.elements > all.elements.size()) return std::nullopt;
  const auto part = std::span(all.elements).subspan(offset, wanted.elements);
  return Shares{{}, {part.begin(), part.end()}};
}

}  // namespace sherd::partition
