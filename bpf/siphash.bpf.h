// SipHash-2-4 of exactly four little-endian words, as Aumasson and Bernstein define it. BPF can call no library, and
// the kernel offers it no keyed hash. The tests compare this with libsodium's.
#pragma once

#include <linux/types.h>

#include <bpf/bpf_helpers.h>

static __always_inline __u64 rotated(__u64 word, unsigned bits) { return word << bits | word >> (64 - bits); }

static __always_inline void sip_round(__u64 v[4]) {
  v[0] += v[1];
  v[2] += v[3];
  v[1] = rotated(v[1], 13) ^ v[0];
  v[3] = rotated(v[3], 16) ^ v[2];
  v[0] = rotated(v[0], 32) + v[3];
  v[2] += v[1];
  v[1] = rotated(v[1], 17) ^ v[2];
  v[3] = rotated(v[3], 21) ^ v[0];
  v[2] = rotated(v[2], 32);
}

static __always_inline void sip_absorb(__u64 v[4], __u64 word) {
  v[3] ^= word;
  sip_round(v);
  sip_round(v);
  v[0] ^= word;
}

static __always_inline __u64 siphash_of_four(const __u64 key[2], const __u64 words[4]) {
  __u64 v[4] = {key[0] ^ 0x736f6d6570736575, key[1] ^ 0x646f72616e646f6d, key[0] ^ 0x6c7967656e657261,
                key[1] ^ 0x7465646279746573};
#pragma unroll
  for (int index = 0; index < 4; ++index) sip_absorb(v, words[index]);
  sip_absorb(v, (__u64)(4 * sizeof *words) << 56);
  v[2] ^= 0xff;
#pragma unroll
  for (int round = 0; round < 4; ++round) sip_round(v);
  return v[0] ^ v[1] ^ v[2] ^ v[3];
}
