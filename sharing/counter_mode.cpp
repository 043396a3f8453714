#include "sharing/counter_mode.hpp"

#include <endian.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "sharing/wipe.hpp"

#ifdef SHERD_HAS_IPSEC_MB
#include "sharing/ipsec_mb.hpp"
#endif

namespace sherd::sharing {
namespace {

/// What one call into either library is given. OpenSSL counts bytes in an int, and IPsec-MB blocks in 32 bits.
constexpr size_t call_bytes = GiB;

using CounterBlock = std::array<uint64_t, 2>;

CounterBlock counter_block(uint64_t stream, size_t offset) {
  return {htobe64(stream), htobe64(offset / aes_block_bytes)};
}

#ifdef SHERD_HAS_IPSEC_MB
void apply_by_ipsec_mb(CipherKey key, ByteView in, uint8_t* out) {
  thread_local const IpsecMb library;
  Wiped<KeySchedule> encryption;
  Wiped<KeySchedule> decryption;
  IMB_AES_KEYEXP_256(library.get(), key.data(), encryption.value.bytes, decryption.value.bytes);
  for (size_t done = 0; done < in.size(); done += call_bytes) {
    const CounterBlock counter = counter_block(0, done);
    IMB_JOB* job = IMB_GET_NEXT_JOB(library.get());
    *job = {};
    job->cipher_mode = IMB_CIPHER_CNTR;
    job->cipher_direction = IMB_DIR_ENCRYPT;
    job->hash_alg = IMB_AUTH_NULL;
    job->chain_order = IMB_ORDER_CIPHER_HASH;
    job->enc_keys = job->dec_keys = encryption.value.bytes;
    job->key_len_in_bytes = aes_key_bytes;
    job->iv = reinterpret_cast<const uint8_t*>(counter.data());
    job->iv_len_in_bytes = sizeof counter;
    job->src = in.data() + done;
    job->dst = out + done;
    job->msg_len_to_cipher_in_bytes = std::min(call_bytes, in.size() - done);
    const IMB_JOB* finished = IMB_SUBMIT_JOB(library.get());
    if (finished == nullptr) finished = IMB_FLUSH_JOB(library.get());
    SHERD_ASSERT(finished == job && finished->status == IMB_STATUS_COMPLETED);
  }
}
#endif

}  // namespace

void apply_counter_mode(CipherKey key, ByteView in, uint8_t* out) {
#ifdef SHERD_HAS_IPSEC_MB
  if (IpsecMb::runs_here()) return apply_by_ipsec_mb(key, in, out);
#endif
  OpensslCounterMode(key).apply(0, 0, in, out);
}

OpensslCounterMode::OpensslCounterMode(CipherKey key) : context_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  if (!context_ || EVP_EncryptInit_ex2(context_.get(), EVP_aes_256_ctr(), key.data(), nullptr, nullptr) != 1) {
    throw Error("OpenSSL offers no AES-256-CTR. Check that openssl.cnf activates the default provider");
  }
}

void OpensslCounterMode::apply(uint64_t stream, size_t offset, ByteView in, uint8_t* out) {
  const CounterBlock counter = counter_block(stream, offset);
  const int status =
      EVP_EncryptInit_ex2(context_.get(), nullptr, nullptr, reinterpret_cast<const uint8_t*>(counter.data()), nullptr);
  SHERD_ASSERT(status == 1);
  Wiped<uint8_t[aes_block_bytes]> skipped;
  std::ranges::fill(skipped.value, 0);
  advance({skipped.value, offset % aes_block_bytes}, skipped.value);
  advance(in, out);
}

void OpensslCounterMode::keystream(uint64_t stream, size_t offset, MutableBytes out) {
  std::ranges::fill(out, 0);
  apply(stream, offset, out, out.data());
}

void OpensslCounterMode::advance(ByteView in, uint8_t* out) {
  for (size_t done = 0; done < in.size(); done += call_bytes) {
    const int count = static_cast<int>(std::min(call_bytes, in.size() - done));
    int written = 0;
    const int status = EVP_EncryptUpdate(context_.get(), out + done, &written, in.data() + done, count);
    SHERD_ASSERT(status == 1 && written == count);
  }
}

}  // namespace sherd::sharing
