// Times verifiable sharing, both coins and the decoder by the number of holders, and prints tables in Markdown.
//
// Each time is a median of thread CPU time, with the operating system's randomness. Calls take the holders in turn,
// since the cost depends on x. A result that is wrong stops the run.
#include <algorithm>
#include <cstdio>
#include <functional>
#include <numeric>

#include "base/codec.hpp"
#include "base/error.hpp"
#include "perf/thread_time.hpp"
#include "sharing/dealing.hpp"
#include "sharing/verifiable/blinding.hpp"
#include "sharing/verifiable/decoding.hpp"

namespace sherd::verifiable {
namespace {

constexpr unsigned most_faults = 5;

class Table {
 public:
  explicit Table(std::string title) : title_(std::move(title)) {}

  void add(const std::string& row, const std::string& cell) {
    auto found = std::ranges::find(rows_, row, &Row::first);
    if (found == rows_.end()) found = rows_.emplace(found, row, "");
    found->second += " " + cell + " |";
  }

  /// The mean cost of `turns` calls, each told its turn, in microseconds. Each says whether its result was right.
  void time(const std::string& row, unsigned turns, const std::function<bool(unsigned)>& call) {
    std::array<double, 7> samples{};
    for (double& sample : samples) {
      const double start = thread_nanoseconds();
      for (unsigned turn = 0; turn < turns; ++turn) {
        if (!call(turn)) throw Error("{}: '{}' gave a wrong result", title_, row);
      }
      sample = (thread_nanoseconds() - start) / turns / 1000;
    }
    std::ranges::sort(samples);
    const double median = samples[samples.size() / 2];
    add(row, fmt::format("{:.{}f}", median, median < 1 ? 2 : median < 10 ? 1 : 0));
  }

  void print() const {
    std::string rule = "|---|";
    fmt::print("| {} |", title_);
    for (unsigned faults = 1; faults <= most_faults; ++faults, rule += "---|") fmt::print(" n={} |", 3 * faults + 1);
    fmt::print("\n{}\n", rule);
    for (const auto& [name, cells] : rows_) fmt::print("| {} |{}\n", name, cells);
    fmt::print("\n");
  }

 private:
  using Row = std::pair<std::string, std::string>;
  std::string title_;
  std::vector<Row> rows_;
};

uint8_t x_of(unsigned index) { return static_cast<uint8_t>(index + 1); }

/// For each holder, what `make` gives from the `count` that follow it. It takes both their indices.
template <typename What>
std::vector<std::vector<From<What>>> from_followers(unsigned holders, unsigned count,
                                                    const std::function<What(unsigned, unsigned)>& make) {
  std::vector<std::vector<From<What>>> all(holders);
  for (unsigned target = 0; target < holders; ++target) {
    for (unsigned step = 1; step <= count; ++step) {
      const unsigned helper = (target + step) % holders;
      all[target].push_back({x_of(helper), make(target, helper)});
    }
  }
  return all;
}

void time_fallback(Table& table, const Vss& vss, const Shared& shared) {
  SystemRandomness randomness;
  const unsigned n = 3 * vss.degree() + 1;
  const Commitment& commitment = shared.transcript.commitment;
  // By target, and then by helper.
  std::vector blinds(n, std::vector<std::vector<Blind>>(n));
  table.time("Fallback: deal a blind", n, [&](unsigned target) {
    const std::vector<Blind> dealt = deal_blind(vss, x_of(target), n, randomness);
    for (unsigned helper = 0; helper < n; ++helper) {
      if (blinds[target][helper].size() <= vss.degree()) blinds[target][helper].push_back(dealt[helper]);
    }
    return dealt.size() == n;
  });
  table.time("Fallback: verify a blind", n, [&](unsigned target) {
    const unsigned helper = (target + 1) % n;
    return verify_blind(vss, x_of(target), x_of(helper), blinds[target][helper][0]);
  });
  const auto apply = [&](unsigned target, unsigned helper) {
    return apply_blinds(vss, shared.holdings[helper].opening, blinds[target][helper]);
  };
  const auto sums = from_followers<Blinded>(n, vss.degree() + 1, apply);
  table.time("Fallback: apply f+1 blinds", n, [&](unsigned target) {
    return apply(target, (target + 1) % n).masked.sum == sums[target][0].what.masked.sum;
  });
  table.time("Fallback: verify a sum", n,
             [&](unsigned target) { return verify_blinded(vss, commitment, sums[target][0]); });
  table.time("Fallback: unblind", n, [&](unsigned target) {
    return unblind(vss, commitment, x_of(target), sums[target]) == shared.holdings[target].opening;
  });
}

void time_scheme(Table& table, const Vss& vss, bool has_witnesses) {
  SystemRandomness randomness;
  const unsigned f = vss.degree();
  const unsigned n = 3 * f + 1;
  const Vssr vssr(vss, ristretto255());
  const PrfKey key = vssr.make_key(randomness);
  const Exponent secret = vss.field().draw(randomness);
  Shared shared;
  table.time("Share", 2, [&](unsigned) {
    shared = vssr.share(secret, key, randomness);
    return shared.holdings.size() == n;
  });
  const Transcript& transcript = shared.transcript;
  const std::vector<Holding>& holdings = shared.holdings;
  table.time("Verify", n, [&](unsigned holder) { return vssr.verify(transcript, x_of(holder), holdings[holder]); });

  const auto openings =
      from_followers<Opening>(n, f + 1, [&](unsigned, unsigned holder) { return holdings[holder].opening; });
  table.time("Reconstruct", n, [&](unsigned turn) { return vssr.reconstruct(openings[turn]) == secret; });

  const auto contribute = [&](unsigned target, unsigned helper) {
    return vssr.contribute(transcript, holdings[helper], x_of(target));
  };
  const auto help = from_followers<Contribution>(n, 2 * f, contribute);
  table.time("RecoverContrib", n, [&](unsigned target) {
    return contribute(target, (target + 1) % n).part.response == help[target][0].what.part.response;
  });
  table.time("RecoverVerify", n,
             [&](unsigned target) { return vssr.verify_contribution(transcript, x_of(target), help[target][0]); });
  table.time("Recover", n, [&](unsigned target) {
    return vssr.recover(transcript, x_of(target), std::span(help[target]).first(f + 1)) == holdings[target].opening;
  });
  if (has_witnesses) {
    std::vector<From<Contribution>> lied_to = help[0];
    for (unsigned liar = 0; liar < f; ++liar)
      lied_to[liar].what.masked.witness = vss.deal(secret, 1, randomness).openings[0].proof;
    table.time("Recover, after f false witnesses", 1,
               [&](unsigned) { return vssr.recover(transcript, 1, lied_to) == holdings[0].opening; });
  }
  time_fallback(table, vss, shared);

  const auto size = [&](const std::string& row, size_t bytes) { table.add(row, fmt::format("{} B", bytes)); };
  size("One commitment", transcript.commitment.bytes.size());
  size("A holder's share", encode(holdings[0]).size());
  size("Public: five commitments and the nonce", encode(transcript).size() - encode(transcript.prf).size());
  size("Public: the dealer's PRF key", encode(transcript.prf).size());
}

/// One node's part and proof, 2f others' verified, and the combination.
void time_threshold_coin(Table& table, unsigned f) {
  SystemRandomness randomness;
  const Group& group = ristretto255();
  const unsigned n = 3 * f + 1;
  const PrfKey key = deal_prf_key(group, 2 * f + 1, n, randomness);
  const auto input = randomness.draw<std::array<uint8_t, 64>>();
  const PrfOutput coin = evaluate_prf(group, key.secret, input);
  std::vector<Point> keys(n);
  std::vector<PrfPart> parts(n);
  for (unsigned node = 0; node < n; ++node) {
    keys[node] = holder_key(group, key.published, x_of(node));
    parts[node] = contribute_to_prf(group, key.shares[node], input);
  }
  const auto heard = from_followers<PrfPart>(n, 2 * f, [&](unsigned, unsigned peer) { return parts[peer]; });
  table.time("Threshold coin", n, [&](unsigned node) {
    std::vector<From<PrfPart>> all = heard[node];
    for (const auto& [x, part] : all) {
      if (!verify_prf_part(group, keys[x - 1U], input, part)) return false;
    }
    all.push_back({x_of(node), contribute_to_prf(group, key.shares[node], input)});
    return combine_prf(group, input, all) == coin;
  });
}

/// A coin uses up f + 1 contributions, which the nodes take turns to deal. For each, a node verifies its own opening
/// and f others', and reconstructs.
void time_agreed_coin(Table& table, unsigned f) {
  SystemRandomness randomness;
  const std::unique_ptr<Vss> vss = make_pedersen(ristretto255(), f);
  const unsigned n = 3 * f + 1;
  const Exponent secret = vss->field().draw(randomness);
  Dealt dealt = vss->deal(secret, n, randomness);
  table.time("Agreed contributions", n, [&](unsigned node) {
    if (node <= f) dealt = vss->deal(secret, n, randomness);
    for (unsigned contribution = 0; contribution <= f; ++contribution) {
      std::vector<From<Opening>> openings;
      for (unsigned step = 0; step <= f; ++step) {
        const unsigned holder = (node + step) % n;
        if (!vss->verify(dealt.commitment, x_of(holder), dealt.openings[holder])) return false;
        openings.push_back({x_of(holder), dealt.openings[holder]});
      }
      if (vss->reconstruct(openings) != secret) return false;
    }
    return true;
  });
}

void time_one_more_value(Table& table) {
  const auto coin = SystemRandomness().draw<PrfOutput>();
  std::array<uint8_t, 32> last{};
  table.time("Each value of 32 B from a coin", 500, [&](unsigned index) {
    const auto previous = last;
    expand(coin, "bench", index, last);
    return last != previous;
  });
}

void time_decoder(Table& table, unsigned f) {
  SystemRandomness randomness;
  const unsigned n = 3 * f + 1;
  const Plaintext secret{Bytes::copy_of(randomness.draw<std::array<uint8_t, 100>>())};
  const auto deal = [&] {
    return Dealing::fresh(Scheme::shamir, f + 1, secret, CoefficientSource::aes_ctr, randomness);
  };
  const auto dealing = deal();
  std::vector<Share> stored(n);
  std::vector<From<ByteView>> shares(n);
  for (unsigned holder = 0; holder < n; ++holder) {
    stored[holder] = dealing->share_for(x_of(holder));
    shares[holder] = {x_of(holder), stored[holder].bytes.view()};
  }
  const auto opens = [&](Decoder& decoder, size_t count, size_t liars) {
    const auto decoded = decoder.bytes(secret.bytes.size(), std::span(shares).first(count));
    return decoded && decoded->secret.bytes == secret.bytes && decoded->wrong.size() == liars;
  };
  Decoder decoder(f);
  table.time("2f+1 true shares", 5000, [&](unsigned) { return opens(decoder, 2 * f + 1, 0); });
  for (unsigned liar = 0; liar < f; ++liar) {
    stored[liar] = deal()->share_for(x_of(liar));
    shares[liar].what = stored[liar].bytes.view();
  }
  table.time("3f+1 shares, f from known liars", 5000, [&](unsigned) { return opens(decoder, n, f); });
  table.time("The same, with the longest search", 10, [&](unsigned) {
    Decoder fresh(f);
    return opens(fresh, n, f);
  });
}

void run() {
  SystemRandomness randomness;
  Table pedersen("Pedersen, µs");
  Table kzg("KZG, µs");
  Table coins("A coin at one node, µs");
  Table decoding("Decoding 100 B, µs");
  for (unsigned f = 1; f <= most_faults; ++f) {
    time_scheme(pedersen, *make_pedersen(ristretto255(), f), false);
    if (has_kzg()) time_scheme(kzg, *make_kzg(make_kzg_setup(f, randomness).view(), f), true);
    time_threshold_coin(coins, f);
    time_agreed_coin(coins, f);
    time_one_more_value(coins);
    time_decoder(decoding, f);
  }
  pedersen.print();
  if (has_kzg()) kzg.print();
  coins.print();
  decoding.print();
  if (!has_kzg()) fmt::print("This build has no KZG.\n");
}

}  // namespace
}  // namespace sherd::verifiable

int main(int count, char**) try {
  if (count != 1) throw sherd::Error("it takes no arguments");
  sherd::verifiable::run();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "vssr_bench: %s\n", error.what());
  return 1;
}
