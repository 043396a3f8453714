// Times splitting at t=2, n=5 on one core: Sherd, libgfshare, and IPsec-MB AES-256-CTR followed by ISA-L.
//
// The contenders take turns on the same buffers, and each figure is a median of thread CPU time. Sherd pays for making
// a Dealing on every split, with its key from the operating system. The peers set up their contexts, tables and key
// once, outside the timing, and both take their coefficients from IPsec-MB. All shares are checked by combining them.
#include <fmt/core.h>
#include <isa-l/erasure_code.h>
#include <sched.h>

extern "C" {
#include <libgfshare.h>
}

#include <algorithm>
#include <functional>
#include <vector>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "perf/thread_time.hpp"
#include "sharing/ipsec_mb.hpp"
#include "sharing/kernels/choice.hpp"
#include "sharing/split.hpp"

namespace sherd {
namespace {

constexpr unsigned threshold = 2;
constexpr unsigned holders = 5;
constexpr size_t largest_secret = 64 * KiB;
constexpr size_t packet_bytes = 1408;
/// ISA-L is slow, and not constant-time, on less than this.
constexpr size_t least_isal_bytes = 64;

/// Aligned, and one cache line longer than it need be so that the rows do not compete for the same cache sets.
struct alignas(64) Row {
  uint8_t bytes[largest_secret + 64];
};
using ShareRows = std::array<Row, holders>;

class IpsecMbKeystream {
 public:
  IpsecMbKeystream() {
    const auto key = SystemRandomness().draw<std::array<uint8_t, sharing::aes_key_bytes>>();
    sharing::KeySchedule unused{};
    IMB_AES_KEYEXP_256(library_.get(), key.data(), schedule_.bytes, unused.bytes);
  }

  void fill(uint8_t* out, size_t count) {
    ++nonce_[0];
    IMB_JOB* job = IMB_GET_NEXT_JOB(library_.get());
    job->cipher_mode = IMB_CIPHER_CNTR;
    job->cipher_direction = IMB_DIR_ENCRYPT;
    job->hash_alg = IMB_AUTH_NULL;
    job->chain_order = IMB_ORDER_CIPHER_HASH;
    job->enc_keys = job->dec_keys = schedule_.bytes;
    job->key_len_in_bytes = sharing::aes_key_bytes;
    job->iv = reinterpret_cast<const uint8_t*>(nonce_.data());
    job->iv_len_in_bytes = sizeof nonce_;
    // In place is quickest, and whatever was there is as good as zeros once encrypted.
    job->src = job->dst = out;
    job->cipher_start_src_offset_in_bytes = 0;
    job->msg_len_to_cipher_in_bytes = count;
    const IMB_JOB* finished = IMB_SUBMIT_JOB_NOCHECK(library_.get());
    SHERD_ASSERT(finished == job && finished->status == IMB_STATUS_COMPLETED);
  }

 private:
  IpsecMb library_;
  sharing::KeySchedule schedule_{};
  std::array<uint64_t, 2> nonce_{};
};

/// A function's static, because libgfshare's callback takes no context.
IpsecMbKeystream& peer_keystream() {
  static IpsecMbKeystream keystream;
  return keystream;
}

/// Shows how much of a small split is the system call for its key.
class PeerRandomness final : public Randomness {
 public:
  void fill(MutableBytes out) override {
    std::ranges::fill(out, 0);
    peer_keystream().fill(out.data(), out.size());
  }
};

class GfshareSplitter {
 public:
  explicit GfshareSplitter(size_t bytes) {
    gfshare_fill_rand = [](unsigned char* out, unsigned count) { peer_keystream().fill(out, count); };
    std::array<uint8_t, holders> x{1, 2, 3, 4, 5};
    context_.reset(gfshare_ctx_init_enc(x.data(), holders, threshold, static_cast<unsigned>(bytes)));
    if (!context_) throw std::bad_alloc();
  }

  void split(Row& secret, ShareRows& shares) {
    gfshare_ctx_enc_setsecret(context_.get(), secret.bytes);
    for (uint8_t index = 0; index < holders; ++index) {
      gfshare_ctx_enc_getshare(context_.get(), index, shares[index].bytes);
    }
  }

 private:
  std::unique_ptr<gfshare_ctx, decltype(&gfshare_ctx_free)> context_{nullptr, gfshare_ctx_free};
};

class IsalSplitter {
 public:
  explicit IsalSplitter(size_t bytes) : bytes_(std::max(bytes, least_isal_bytes)) {
    std::array<uint8_t, holders * threshold> vandermonde{1, 1, 1, 2, 1, 3, 1, 4, 1, 5};
    ec_init_tables(threshold, holders, vandermonde.data(), tables_.data());
  }

  void split(Row& secret, ShareRows& shares) {
    peer_keystream().fill(slopes_->bytes, bytes_);
    std::array<uint8_t*, threshold> in{secret.bytes, slopes_->bytes};
    std::array<uint8_t*, holders> out{};
    for (unsigned index = 0; index < holders; ++index) out[index] = shares[index].bytes;
    ec_encode_data(static_cast<int>(bytes_), threshold, holders, tables_.data(), in.data(), out.data());
  }

 private:
  size_t bytes_;
  std::unique_ptr<Row> slopes_ = std::make_unique<Row>();
  std::array<uint8_t, 32 * holders * threshold> tables_{};
};

void split_with_sherd(Scheme scheme, const Plaintext& secret, size_t bytes_per_write, Randomness& randomness,
                      ShareRows& shares) {
  const auto dealing = Dealing::fresh(scheme, threshold, secret, CoefficientSource::aes_ctr, randomness);
  const size_t share_bytes = dealing->share_bytes();
  for (size_t offset = 0; offset < share_bytes; offset += bytes_per_write) {
    std::array<ShareTarget, holders> targets;
    for (unsigned index = 0; index < holders; ++index) {
      targets[index] = {static_cast<uint8_t>(index + 1), shares[index].bytes + offset};
    }
    dealing->write(offset, std::min(bytes_per_write, share_bytes - offset), targets);
  }
}

struct Contender {
  const char* name;
  Scheme scheme;
  std::function<void()> split;
  std::vector<double> nanoseconds;
};

/// Runs for a few milliseconds, in batches that double so that reading the clock costs next to nothing.
double nanoseconds_per_split(const Contender& contender) {
  contender.split();
  const double start = thread_nanoseconds();
  double elapsed = 0;
  size_t splits = 0;
  for (size_t batch = 1; elapsed < 2e6; batch *= 2) {
    for (size_t index = 0; index < batch; ++index) contender.split();
    splits += batch;
    elapsed = thread_nanoseconds() - start;
  }
  return elapsed / static_cast<double>(splits);
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

void check_shares(const Contender& contender, const Plaintext& secret, ShareRows& shares) {
  shares = {};
  contender.split();
  const SplitShape shape{contender.scheme, threshold, secret.bytes.size()};
  const auto held = [&](unsigned index) {
    const ByteView bytes(shares[index].bytes, share_size(shape.scheme, threshold, shape.secret_bytes));
    return HeldShare{static_cast<uint8_t>(index + 1), {Bytes::copy_of(bytes)}};
  };
  for (unsigned index = 1; index < holders; ++index) {
    if (combine(shape, std::array{held(0), held(index)}).bytes != secret.bytes) {
      throw Error("the shares from {} do not combine to the secret", contender.name);
    }
  }
}

void compare_at(size_t bytes) {
  const auto secret_row = std::make_unique<Row>();
  const auto shares = std::make_unique<ShareRows>();
  SystemRandomness().fill({secret_row->bytes, bytes});
  const Plaintext secret{Bytes::copy_of({secret_row->bytes, bytes})};
  GfshareSplitter gfshare(bytes);
  IsalSplitter isal(bytes);
  SystemRandomness system;
  PeerRandomness peer;
  const auto sherd = [&](const char* name, Scheme scheme, size_t bytes_per_write, Randomness* randomness) {
    return Contender{name, scheme, [=, &secret, &shares] {
                       split_with_sherd(scheme, secret, bytes_per_write, *randomness, *shares);
                     }};
  };

  std::vector<Contender> contenders{
      {"libgfshare", Scheme::shamir, [&] { gfshare.split(*secret_row, *shares); }},
      {"IPsec-MB CTR, then ISA-L", Scheme::shamir, [&] { isal.split(*secret_row, *shares); }},
      sherd("Sherd", Scheme::shamir, bytes, &system),
      sherd("Sherd, key from IPsec-MB", Scheme::shamir, bytes, &peer),
      sherd("Sherd, a packet at a time", Scheme::shamir, packet_bytes, &system),
      sherd("Sherd, SSMS in packets", Scheme::ssms, packet_bytes, &system),
  };
  for (const Contender& contender : contenders) check_shares(contender, secret, *shares);
  constexpr int turns = 51;
  for (int turn = 0; turn < turns; ++turn) {
    for (Contender& contender : contenders) contender.nanoseconds.push_back(nanoseconds_per_split(contender));
  }

  fmt::print("\n{:<28}{:>10}{:>8}{:>16}{:>16}\n", fmt::format("{} bytes", bytes), "ns", "GB/s", "vs libgfshare",
             "vs CTR+ISA-L");
  for (const Contender& contender : contenders) {
    const double time = median(contender.nanoseconds);
    fmt::print("{:<28}{:>10.0f}{:>8.2f}{:>15.2f}x{:>15.2f}x\n", contender.name, time, static_cast<double>(bytes) / time,
               median(contenders[0].nanoseconds) / time, median(contenders[1].nanoseconds) / time);
  }
}

void stay_on_this_core() {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) != 0) throw Error("cannot pin to a core: {}", describe_errno(errno));
}

}  // namespace
}  // namespace sherd

int main() try {
  using namespace sherd;
  stay_on_this_core();
  fmt::print("Splitting at t={}, n={} with the {} kernel\n", threshold, holders, sharing::fastest_kernel().name);
  compare_at(50);
  compare_at(largest_secret);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "split_bench: %s\n", error.what());
  return 1;
}
