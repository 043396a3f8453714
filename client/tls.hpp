// The client's side of TLS. A server's certificate must come from the authority and name the host that was dialled.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <span>
#include <string>

#include "base/endpoint.hpp"

namespace sherd::client {

using TlsContext = std::shared_ptr<SSL_CTX>;

/// A node speaks only TLS 1.3, but a Redis that is imported may be older.
enum class OldestTls : bool { version_1_2, version_1_3 };

/// With no file, the system's authorities. Throws a Problem.
TlsContext load_tls_context(const std::string& authority_file, OldestTls oldest = OldestTls::version_1_3);

/// It touches no socket, so it cannot raise SIGPIPE: its owner carries the records both ways.
class TlsSession {
 public:
  TlsSession(const TlsContext& context, const Endpoint& server);

  void on_records(std::string_view bytes);
  /// Moves the records that are to be sent to the end of `output`.
  void take_records(std::string& output);

  /// Whether the handshake is complete. Throws a Problem with SHERD_DENIED if the server does not verify.
  bool shake_hands();
  void write(std::string_view plaintext);
  /// 0 if more records are needed. These three throw an Error if the session has ended.
  size_t read(std::span<char> space);

 private:
  void require_alive(int result);

  std::unique_ptr<SSL, void (*)(SSL*)> session_;
};

}  // namespace sherd::client
