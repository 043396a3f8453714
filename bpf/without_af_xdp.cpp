#include "base/error.hpp"
#include "bpf/af_xdp_support.hpp"

namespace sherd {

void require_af_xdp() { throw Error("this build has no af_xdp; rebuild with -Ddpdk=enabled -Dbpf=enabled"); }

void try_af_xdp(const std::string&) { require_af_xdp(); }

}  // namespace sherd
