#include "controlplane/byzantine/founding.hpp"

#include "sharing/wipe.hpp"

namespace sherd::byzantine {

Founding found_council(Constitution draft, Randomness& randomness, Suite suite) {
  const auto size = static_cast<unsigned>(draft.seats.size());
  const unsigned faults = size / 3;
  verifiable::PrfKey coin = deal_prf_key(*suite.group, 2 * faults + 1, size, randomness);
  explicit_bzero(coin.secret.data(), coin.secret.size());
  draft.coin = coin.published;
  if (draft.key_scheme == KeyScheme::kzg) draft.kzg_setup = verifiable::make_kzg_setup(faults, randomness);

  std::vector<Secrets> secrets;
  for (unsigned index = 0; index < size; ++index) {
    Wiped<std::array<uint8_t, 32>> seed;
    randomness.fill(seed.value);
    secrets.push_back({suite.signatures->key_from(seed.value), coin.shares[index]});
    draft.seats[index].key = verifiable::public_half(secrets.back().signing);
  }
  return {std::move(draft), std::move(secrets)};
}

}  // namespace sherd::byzantine
