#include "cli/line_rate/bare_node.hpp"

namespace sherd::line_rate {
namespace {

/// There is nobody to elect instead, and no TLS to draw new keys from. The ends watch for silence themselves.
constexpr Tuning steady_tuning{.election_timeout = 24h, .rekey_bytes = SIZE_MAX};

template <typename Interface>
Interface& timed_if(bool wanted, Interface& timed, Interface& real) {
  return wanted ? timed : real;
}

}  // namespace

BareNode::BareNode(const Hello& hello, NodeId self, Wiring wiring)
    : cluster_(hello.shape.cluster()),
      self_(self),
      tuning_(steady_tuning),
      switch_(wiring.port),
      watch_(wiring.watch),
      port_(switch_.plug_in(self)),
      timed_port_(port_, watch_),
      timed_ciphers_(wiring.ciphers, watch_),
      timed_randomness_(randomness_, watch_),
      dataplane_(
          cluster_, self, "", tuning_, {},
          {planes_, log_rings_, sidecar_, wiring.workers, timed_if<DatagramPort>(hello.stages, timed_port_, port_),
           timed_if<AeadSource>(hello.stages, timed_ciphers_, wiring.ciphers),
           timed_if<Randomness>(hello.stages, timed_randomness_, randomness_)}) {
  for (const NodeId peer : self == leader_id ? cluster_.everyone() - NodeSet{self} : NodeSet{leader_id}) {
    planes_.to_dataplane.push(link_between(self, peer, switch_.far_end(), hello));
  }
}

void BareNode::campaign() { planes_.to_dataplane.push(Campaign{{1, self_, randomness_.draw<uint64_t>()}}); }

bool BareNode::poll(Instant now) {
  const uint64_t bursts = switch_.bursts();
  watch_.start();
  bool worked = dataplane_.poll(now);
  // It may have paid for a burst that was all for its neighbours.
  worked |= switch_.bursts() != bursts;
  watch_.finish(Step::protocol, worked);

  watch_.start();
  bool answered = log_.poll();
  answered |= answer_as_control_plane();
  watch_.finish(Step::harness, answered);
  return worked || answered;
}

bool BareNode::answer_as_control_plane() {
  bool worked = false;
  while (const std::optional<ToControlPlane> request = planes_.to_control_plane.pop()) {
    worked = true;
    if (const auto* standing = std::get_if<Standing>(&*request)) {
      counters_ = standing->counters;
    } else if (const auto* inquiry = std::get_if<Inquiry>(&*request)) {
      planes_.to_dataplane.push(Findings{.inquiry = *inquiry, .slots = {{.verdict = Verdict::end}}});
    }
  }
  return worked;
}

std::optional<LinkCounters> BareNode::final_counters() {
  if (!counters_must_cover_) counters_must_cover_ = switch_.delivered_to(self_);
  const uint64_t judged = counters_.received + counters_.dropped_malformed + counters_.dropped_unknown_link +
                          counters_.dropped_forged + counters_.dropped_replayed;
  return judged >= *counters_must_cover_ ? std::optional(counters_) : std::nullopt;
}

}  // namespace sherd::line_rate
