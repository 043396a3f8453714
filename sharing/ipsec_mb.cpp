#include "sharing/ipsec_mb.hpp"

#include <new>

#include "base/error.hpp"

namespace sherd {

bool IpsecMb::runs_here() {
  // Asking is slow, since a hypervisor traps CPUID.
  static const bool runs = (imb_get_feature_flags() & IMB_CPUFLAGS_SSE) == IMB_CPUFLAGS_SSE;
  return runs;
}

IpsecMb::IpsecMb() : instance_(alloc_mb_mgr(0), free_mb_mgr) {
  if (!instance_) throw std::bad_alloc();
  IMB_ARCH architecture = IMB_ARCH_NONE;
  init_mb_mgr_auto(get(), &architecture);
  if (architecture == IMB_ARCH_NONE || get()->imb_errno != 0) {
    throw Error("IPsec-MB did not start: {}. Build with -Dipsec_mb=disabled to use OpenSSL instead",
                imb_get_strerror(imb_get_errno(get())));
  }
}

}  // namespace sherd
