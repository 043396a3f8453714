#include "sidecar/users.hpp"

#include <sodium.h>

#include <algorithm>

#include "base/bytes.hpp"

namespace sherd::sidecar {

PasswordHash PasswordHash::of(std::string_view password, const Salt& salt) {
  PasswordHash hash{salt};
  crypto_generichash(hash.digest.data(), hash.digest.size(), bytes_of(password).data(), password.size(), salt.data(),
                     salt.size());
  return hash;
}

bool PasswordHash::matches(std::string_view password) const {
  return sodium_memcmp(of(password, salt).digest.data(), digest.data(), digest.size()) == 0;
}

bool Rights::may_name(std::string_view key) const {
  return prefixes.empty() ||
         std::ranges::any_of(prefixes, [&](const std::string& prefix) { return key.starts_with(prefix); });
}

const User* Users::find(std::string_view name) const {
  const auto found = std::ranges::find(all, name, &User::name);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace sherd::sidecar
