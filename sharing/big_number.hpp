// OpenSSL's big numbers, as values that free and wipe themselves.
#pragma once

#include <openssl/bn.h>
#include <openssl/err.h>

#include <algorithm>
#include <memory>

#include "base/bytes.hpp"

namespace sherd {

/// For a call that can only fail for want of memory.
inline void require(int outcome) { SHERD_ASSERT(outcome > 0); }

template <typename T, T* (*make)(), void (*release)(T*)>
class BigHandle {
 public:
  BigHandle() : value_(make(), release) { SHERD_ASSERT(value_ != nullptr); }
  T* get() const { return value_.get(); }

 private:
  std::unique_ptr<T, void (*)(T*)> value_;
};

using BigNumber = BigHandle<BIGNUM, BN_new, BN_clear_free>;
using BigScratch = BigHandle<BN_CTX, BN_CTX_new, BN_CTX_free>;
using Montgomery = BigHandle<BN_MONT_CTX, BN_MONT_CTX_new, BN_MONT_CTX_free>;

/// Both are little-endian.
inline void read_number(ByteView bytes, const BigNumber& into) {
  require(BN_lebin2bn(bytes.data(), static_cast<int>(bytes.size()), into.get()) != nullptr ? 1 : 0);
}

inline Bytes write_number(const BigNumber& number, size_t size) {
  Buffer bytes(size);
  require(BN_bn2lebinpad(number.get(), bytes.data(), static_cast<int>(size)));
  return Bytes(std::move(bytes));
}

}  // namespace sherd
