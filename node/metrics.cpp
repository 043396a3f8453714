#include "node/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "protocol/layout/safety.hpp"
#include "protocol/sidecar_gauges.hpp"

namespace sherd {
namespace {

/// What one of a status's counters, or all that share a prefix, are called here.
struct Series {
  std::string_view counter;
  std::string_view name;
  std::string_view help;
  /// Takes the rest of the counter's name.
  std::string_view label;
};

constexpr auto from_counters = std::to_array<Series>({
    {"datagrams_sent", "datagrams_sent_total", "Datagrams sent to peers."},
    {"datagrams_received", "datagrams_received_total", "Genuine datagrams from peers."},
    {"datagrams_retransmitted", "datagrams_retransmitted_total", "Datagrams sent again."},
    {"dropped_", "datagrams_dropped_total", "Datagrams that the node has dropped.", "reason"},
    {"xdp_", "filter_verdicts_total", "Frames that the XDP filter has judged.", "verdict"},
    {"control_refused", "control_refusals_total", "Control connections refused."},
    {"slots_damaged", "damaged_slots", "Committed slots whose share awaits repair."},
    {"short_of_space", "disk_full", "Whether the log is down to its reserve."},
    {"links_keyed", "link_keyings_total", "Times that a link has been given new keys."},
    {"campaigns", "campaigns_total", "Elections that this node has stood in."},
    {"entries_regenerated", "regenerated_entries_total", "Shares rebuilt for other voters."},
    {"keys", "keys", "Keys in this node's keyspace."},
    {"keyspace_bytes", "keyspace_bytes", "The keyspace's size, as the memory cap counts it."},
    {"client_connections", "client_connections", "Redis clients connected."},
    {"commands", "commands_total", "Keyspace commands answered to this node's clients."},
    {"requests_failed", "failed_requests_total", "Requests that got NOQUORUM or UNCERTAIN."},
    {"partitioned_epoch", "partitioned_epoch", "The epoch that the partitioned log is in, as far as this node knows."},
    {"partitioned_dealers", "partitioned_dealers", "Dealers connected."},
    {"partitioned_leading", "partitioned_leader", "Whether it leads the partitioned log."},
    {"partitioned_fast_round", "partitioned_fast_round", "Whether it leads a fast round."},
    {"partitioned_applied", "partitioned_applied_slot", "The slot up to which its partitioned records are current."},
    {"partitioned_records", "partitioned_records", "Records of all tenants, their keys included."},
    {"partitioned_bytes", "partitioned_bytes", "The records' size, as the memory cap counts it."},
    {"partitioned_lacking", "partitioned_lacking_records", "Records of which its share awaits repair."},
    {"partitioned_deposits", "partitioned_deposits", "Dealings that it holds, and that have yet to take effect."},
    {"partitioned_sessions", "partitioned_sessions", "Dealers' sessions that have not expired."},
    {"partitioned_repaired", "partitioned_repairs_total", "Shares that it has got by repair."},
    {"partitioned_fast_commits", "partitioned_fast_commits_total", "Slots that it has committed in fast rounds."},
    {"partitioned_classic_commits", "partitioned_classic_commits_total",
     "Slots that it has committed in classic ones."},
    {"partitioned_fallbacks", "partitioned_fallbacks_total", "Fast rounds that it has ended."},
    {"crdt_cells", "crdt_cells", "Registers, counters and parts of sets, of all tenants."},
    {"crdt_bytes", "crdt_bytes", "The CRDTs' size, as the memory cap counts it."},
    {"crdt_updates", "crdt_updates", "Updates of all replicas that it is known to reflect."},
    {"crdt_dealers", "crdt_dealers", "Dealers that have it as their replica."},
    {"crdt_peers", "crdt_peers", "Replicas that it exchanges updates with."},
    {"crdt_cells_sent", "crdt_cells_sent_total", "Changed cells that it has sent to other replicas."},
    {"crdt_unsure", "crdt_unsure", "Whether damage to its journal keeps it from spending rights."},
    {"crdt_compactions", "crdt_compactions_total", "Times that it has rewritten the journal of its CRDTs."},
    {"datagram_peers", "datagram_peers", "Peers to which a Byzantine node's messages go by datagrams."},
    {"stream_fallbacks", "stream_fallbacks_total", "Times that it has given a peer's datagram path up for the stream."},
    {"byzantine_view", "byzantine_view", "The view that it is in. Each has one primary."},
    {"byzantine_executed", "byzantine_executed_slot", "The slot up to which it has executed."},
    {"byzantine_stable", "byzantine_stable_slot", "Its latest checkpoint that 2f + 1 nodes have signed."},
    {"byzantine_records", "byzantine_records", "Records of all keyspaces, their keys included."},
    {"byzantine_bytes", "byzantine_bytes", "The records' size, as the memory limit counts it."},
    {"byzantine_sessions", "byzantine_sessions", "Dealers' sessions that have not expired."},
    {"byzantine_deposits", "byzantine_deposits", "Requests that it holds, and that have yet to take effect."},
    {"byzantine_dealers", "byzantine_dealers", "Dealers connected."},
    {"byzantine_lacking", "byzantine_lacking_shares", "Verifiable shares that it has yet to recover."},
    {"byzantine_lost", "byzantine_lost_records", "Records whose bare shares it has lost for good."},
    {"byzantine_recovered", "byzantine_recoveries_total", "Shares that it has recovered."},
    {"byzantine_blinded", "byzantine_blinded_recoveries_total", "Shares that it has recovered by blinding."},
    {"byzantine_transfers", "byzantine_transfers_total", "Times that it has fetched the state from its peers."},
    {"byzantine_compactions", "byzantine_compactions_total", "Times that it has rewritten its journal."},
    {"byzantine_accused", "byzantine_accused_nodes", "Nodes that it holds something against."},
});

class Exposition {
 public:
  void begin(std::string_view name, std::string_view help, std::string_view type = "gauge") {
    text += fmt::format("# HELP sherd_{0} {1}\n# TYPE sherd_{0} {2}\n", name, help,
                        name.ends_with("_total") ? "counter" : type);
  }
  void sample(std::string_view name, const auto& value, std::string_view labels = {}) {
    text += labels.empty() ? fmt::format("sherd_{} {}\n", name, value)
                           : fmt::format("sherd_{}{{{}}} {}\n", name, labels, value);
  }
  void gauge(std::string_view name, std::string_view help, const auto& value) {
    begin(name, help);
    sample(name, +value);
  }

  std::string text;
};

void add_counters(Exposition& out, const std::vector<Counter>& counters) {
  for (const Series& series : from_counters) {
    bool begun = false;
    for (const Counter& counter : counters) {
      if (series.label.empty() ? counter.name != series.counter : !counter.name.starts_with(series.counter)) continue;
      if (!std::exchange(begun, true)) out.begin(series.name, series.help);
      out.sample(series.name, counter.value,
                 series.label.empty()
                     ? ""
                     : fmt::format("{}=\"{}\"", series.label, counter.name.substr(series.counter.size())));
    }
  }
}

void add_latencies(Exposition& out, const Vitals& vitals) {
  const std::vector<uint64_t>& buckets = vitals.details.latencies;
  if (buckets.empty()) return;
  const auto seconds = [](Duration duration) { return std::chrono::duration<double>(duration).count(); };
  out.begin("request_duration_seconds", "From taking a client's commands until their answer.", "histogram");
  uint64_t total = 0;
  for (size_t bucket = 0; bucket < buckets.size(); ++bucket) {
    total += buckets[bucket];
    const std::string bound = bucket + 1 < buckets.size() ? fmt::format("{}", seconds(latency_bound(bucket))) : "+Inf";
    out.sample("request_duration_seconds_bucket", total, fmt::format("le=\"{}\"", bound));
  }
  out.sample("request_duration_seconds_sum", seconds(Duration(vitals.latency_nanoseconds)));
  out.sample("request_duration_seconds_count", total);
}

void add_epoch(Exposition& out, const Vitals& vitals, const Charter& charter) {
  using Step = ChangeProgress::Step;
  const Details& details = vitals.details;
  out.gauge("epoch", "The latest configuration that this node knows of.", charter.epoch().value);
  out.gauge("threshold", "Shares that it takes to read the data.", charter.cluster.threshold);
  out.gauge("voters", "Members that vote.", charter.cluster.voters().size());
  out.gauge("holds_earlier_shares", "Whether shares of an earlier epoch are still on this disk.",
            !details.tidings.erased);
  out.gauge("change_failed", "Whether the last change that this node has led was given up.",
            details.change.step == Step::failed && details.change.epoch > charter.epoch());
  if (vitals.status.role != Role::leader) return;
  NodeSet answering;
  for (const NodeId voter : details.answering) answering.add(voter);
  out.gauge("failures_tolerated", "On the leader: how many more voters may fail.",
            failures_left(charter.cluster, answering).value_or(0));
}

}  // namespace

std::string format_metrics(const Vitals& vitals) {
  const NodeStatus& status = vitals.status;
  const Details& details = vitals.details;
  Exposition out;
  out.begin("build_info", "The version of Sherd, and the kind of data port.");
  out.sample("build_info", 1, fmt::format(R"(version="{}",port="{}")", status.version, status.port));
  out.gauge("member", "Whether this node is a member of its epoch.", details.membership == Membership::member);
  out.gauge("ready", "Whether it leads, or follows a leader that serves.", details.ready);
  out.gauge("leader", "Whether it leads.", status.role == Role::leader);
  out.gauge("round", "The highest election round that it has promised in this epoch.", status.promised.round);
  out.gauge("committed_slot", "The slot up to which it holds its own shares.", status.committed.value);
  out.gauge("applied_slot", "The slot up to which its keyspace is current.", status.applied.value);
  out.gauge("floor_slot", "The slot up to which a snapshot has replaced its log.", status.floor.value);
  out.gauge("links", "Peers with which it has a data link.", status.links.size());
  out.gauge("certificate_expiry_timestamp_seconds", "When its certificate, or an authority that it trusts, expires.",
            details.credentials.expires_unix_seconds);
  if (details.tidings.charter) add_epoch(out, vitals, *details.tidings.charter);
  add_counters(out, status.counters);
  add_latencies(out, vitals);
  return out.text;
}

std::string reason_not_ready(const Vitals& vitals) {
  if (vitals.details.membership == Membership::removed) return "it has been removed from the cluster";
  if (vitals.details.membership == Membership::awaited) return "it has not yet been taken into the cluster";
  return vitals.details.ready ? "" : "it knows of no leader with a quorum";
}

}  // namespace sherd
