// What stands in for kzg.cpp in a build without blst.
#include "base/error.hpp"
#include "sharing/verifiable/vss.hpp"

namespace sherd::verifiable {
namespace {

[[noreturn]] void refuse() {
  throw Error("this build of Sherd has no KZG commitments. Use Pedersen's, or build with blst and -Dkzg=enabled");
}

}  // namespace

bool has_kzg() { return false; }
Bytes make_kzg_setup(unsigned, Randomness&) { refuse(); }
std::unique_ptr<Vss> make_kzg(ByteView, unsigned) { refuse(); }

}  // namespace sherd::verifiable
