// AES-256-GCM behind the AEAD interface. A source and its Aeads may be made on one thread and used on another, and the
// two libraries are interchangeable on the wire.
#pragma once

#include "link/aead.hpp"

namespace sherd {

/// IPsec-MB's where it is built in and runs on this processor, otherwise OpenSSL's.
std::unique_ptr<AeadSource> make_aead_source();

std::unique_ptr<AeadSource> make_openssl_aead_source();

}  // namespace sherd
