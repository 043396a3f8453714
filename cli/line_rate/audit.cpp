#include "cli/line_rate/audit.hpp"

#include <fmt/core.h>
#include <sodium/crypto_generichash.h>

#include "sharing/split.hpp"

namespace sherd::line_rate {
namespace {

Digest digest_of(const Bytes& bytes) {
  Digest digest{};
  crypto_generichash(digest.data(), digest.size(), bytes.data(), bytes.size(), nullptr, 0);
  return digest;
}

std::optional<Digest> recombine_slot(const EntryHeader& header, std::span<const Witness> voters, unsigned threshold) {
  std::optional<Plaintext> agreed;
  for (size_t first = 0; first < voters.size(); first += threshold) {
    std::vector<HeldShare> shares;
    for (size_t index = first; index < first + threshold; ++index) {
      const Witness& voter = voters[index % voters.size()];
      const auto held = voter.log->samples().find(header.slot());
      if (held == voter.log->samples().end() || held->second.header != header) return std::nullopt;
      shares.push_back({voter.x, held->second.share});
    }
    Plaintext secret = combine({header.scheme, threshold, header.secret_bytes}, shares);
    if (agreed && agreed->bytes != secret.bytes) return std::nullopt;
    agreed = std::move(secret);
  }
  return digest_of(agreed->bytes);
}

Check check_commits(const BatchSource& source) {
  return {"committed", source.committed() == source.proposed() && source.misplaced() == 0,
          fmt::format("{} of {} batches were committed in order", source.committed() - source.misplaced(),
                      source.proposed())};
}

Check check_holdings(const Workload& workload, const BatchSource& source, const Evidence& evidence) {
  const Holding due{source.last_slot().value, source.proposed() * workload.share_bytes_per_batch()};
  const auto whole = static_cast<size_t>(std::ranges::count(evidence.holdings, due));
  return {"stored", whole == workload.shape.far_voters(),
          fmt::format("{} of {} voters logged exactly {} entries and {} bytes of shares", whole,
                      workload.shape.far_voters(), due.entries, due.share_bytes)};
}

Check check_samples(const Workload& workload, const BatchSource& source, const Evidence& evidence) {
  const auto right = static_cast<size_t>(std::ranges::count_if(evidence.samples, [&](const Recombined& sample) {
    const Bytes sent = source.content_of(sample.slot);
    return !sent.empty() && sample.digest == digest_of(sent);
  }));
  return {"recombined", right != 0 && right == evidence.samples.size(),
          fmt::format("{} of {} sampled entries recombine to what was sent, from {} of the voters at a time", right,
                      evidence.samples.size(), workload.shape.threshold)};
}

Check check_rejects(const Rejects& rejects) {
  return {"authentic", rejects.forged == 0 && rejects.others == 0,
          fmt::format("{} datagrams were dropped as forged, and {} as malformed or misdirected", rejects.forged,
                      rejects.others)};
}

}  // namespace

std::vector<Recombined> recombine(std::span<const Witness> voters, unsigned threshold) {
  SHERD_ASSERT(threshold >= 1 && threshold <= voters.size());
  std::vector<Recombined> samples;
  for (const auto& [slot, entry] : voters.front().log->samples()) {
    samples.push_back({slot, recombine_slot(entry.header, voters, threshold)});
  }
  return samples;
}

std::vector<Check> judge(const Workload& workload, const BatchSource& source, const Evidence& evidence) {
  return {check_commits(source), check_holdings(workload, source, evidence), check_samples(workload, source, evidence),
          check_rejects(evidence.rejects)};
}

std::string failures_among(const std::vector<Check>& checks) {
  std::string text;
  for (const Check& check : checks) {
    if (!check.passed) text += (text.empty() ? "" : "; ") + check.finding;
  }
  return text;
}

}  // namespace sherd::line_rate
