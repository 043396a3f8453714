#include "sharing/scheme.hpp"

#include "base/assert.hpp"
#include "base/limits.hpp"
#include "sharing/ssms.hpp"

namespace sherd {
namespace {

/// From here on, sealing shorter shares saves more time than SSMS's key and extra pass cost.
constexpr size_t ssms_pays_from_bytes = 2 * KiB;

}  // namespace

Scheme choose_scheme(SchemePolicy policy, unsigned threshold, size_t secret_bytes) {
  if (policy != SchemePolicy::automatic) return policy == SchemePolicy::ssms ? Scheme::ssms : Scheme::shamir;
  // At threshold one a fragment is the whole ciphertext, so nothing is saved.
  return threshold > 1 && secret_bytes >= ssms_pays_from_bytes ? Scheme::ssms : Scheme::shamir;
}

size_t share_size(Scheme scheme, unsigned threshold, size_t secret_bytes) {
  SHERD_ASSERT(threshold >= 1);
  if (scheme == Scheme::shamir || secret_bytes == 0) return secret_bytes;
  return sharing::ssms_key_bytes + sharing::ssms_fragment_bytes(threshold, secret_bytes);
}

}  // namespace sherd
