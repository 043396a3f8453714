#include "dataplane/deal_job.hpp"

#include <array>

namespace sherd {

void DealJob::run() {
  for (const ForVoter& share : shares) share.message.write(0, head.view());
  for (const ForFollower& plaintext : plaintexts) {
    plaintext.message.write(0, head.view());
    plaintext.message.write(head.size(), secret.bytes.view());
  }
  if (own_x != 0) own_share.resize(share_bytes);

  // One pass over the secret, a packet's worth at a time, writes every share where it will be sealed.
  std::array<ShareTarget, limits::voters> targets;
  const size_t stride = shares.empty() ? head.size() + share_bytes : shares.front().message.stride;
  size_t packet = head.size() / stride;
  size_t within = head.size() % stride;
  for (size_t offset = 0; offset < share_bytes && (own_x != 0 || !shares.empty()); ++packet, within = 0) {
    const size_t count = std::min(stride - within, share_bytes - offset);
    size_t used = 0;
    for (const ForVoter& share : shares) targets.at(used++) = {share.x, share.message.bytes_in(packet) + within};
    if (own_x != 0) targets.at(used++) = {own_x, own_share.data() + offset};
    dealing->write(offset, count, {targets.data(), used});
    offset += count;
  }
}

}  // namespace sherd
