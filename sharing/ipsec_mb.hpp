// An instance of the IPsec-MB library, set up for this processor. Include this only under SHERD_HAS_IPSEC_MB.
#pragma once

#include <intel-ipsec-mb.h>

#include <memory>

namespace sherd {

/// Its job queue is for one thread at a time. Its direct calls keep no state in it.
class IpsecMb {
 public:
  /// False on a processor without the AES and carry-less multiply instructions.
  static bool runs_here();

  IpsecMb();
  IMB_MGR* get() const { return instance_.get(); }

 private:
  std::unique_ptr<IMB_MGR, decltype(&free_mb_mgr)> instance_;
};

}  // namespace sherd
