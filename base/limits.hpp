// Every limit that a user or a peer can meet. docs/limits.md lists them.
#pragma once

#include <cstddef>

namespace sherd {

inline constexpr size_t KiB = 1024;
inline constexpr size_t MiB = 1024 * KiB;
inline constexpr size_t GiB = 1024 * MiB;

namespace limits {

// Clients.
inline constexpr size_t key_bytes = 64 * KiB;
inline constexpr size_t value_bytes = 64 * MiB;
inline constexpr size_t command_bytes = 128 * MiB;
inline constexpr size_t command_arguments = 1024 * 1024;
inline constexpr size_t inline_command_bytes = 64 * KiB;
inline constexpr size_t reply_bytes = 128 * MiB;
inline constexpr size_t connections = 10'000;
/// What a connection may send in one command before it has authenticated.
inline constexpr size_t unauthenticated_command_bytes = 16 * KiB;
/// Once this much waits for a client to read it, the client's further commands wait too.
inline constexpr size_t unread_reply_bytes = 64 * MiB;
inline constexpr size_t unauthenticated_reply_bytes = 64 * KiB;
/// The names in one COMMAND INFO or COMMAND DOCS.
inline constexpr size_t described_commands = 1024;
inline constexpr size_t databases = 16;
/// The commands between MULTI and EXEC.
inline constexpr size_t transaction_bytes = 64 * MiB;
/// What one command, transaction or script may add to the log: its changes, and its reply if it has changed anything.
inline constexpr size_t effect_bytes = 136 * MiB;
/// Messages that wait for a subscriber to read them. Past this it is disconnected.
inline constexpr size_t unread_message_bytes = 32 * MiB;
/// One connection's subscriptions, or its watched keys, by what they take in memory.
inline constexpr size_t subscription_bytes = 16 * MiB;

// Streams.
inline constexpr size_t stream_name_bytes = 1 * KiB;
/// One record, or one part of a snapshot.
inline constexpr size_t record_bytes = 4 * MiB;

// The partitioned keyspace.
/// One key with its value.
inline constexpr size_t partitioned_value_bytes = 4 * MiB;
/// The shares that one command or transaction writes, or reads, padding and preprocessing included.
inline constexpr size_t dealing_bytes = 12 * MiB;
/// The keys that one command or transaction names.
inline constexpr size_t dealing_keys = 16 * 1024;
/// One dealer's dealings that await their outcome.
inline constexpr size_t open_dealings = 16;
/// What a node holds of one tenant's dealings that are not yet ordered.
inline constexpr size_t deposited_bytes = 128 * MiB;
/// Connected to one node.
inline constexpr size_t dealers = 1024;
/// Those of dealers that have gone count until they expire.
inline constexpr size_t dealer_sessions = 10'000;
/// The gates of one INT.EVAL, and the comparisons among them.
inline constexpr size_t circuit_gates = 1024;
inline constexpr size_t circuit_comparisons = 64;

// The Byzantine store. The limits of a dealing hold there too.
inline constexpr size_t byzantine_faults = 5;
/// The integers with commitments that one command or transaction writes or sums. Each takes arithmetic on a curve.
inline constexpr size_t committed_integers = 1024;
/// One client's dealers. Those that have gone count until they expire.
inline constexpr size_t client_sessions = 256;
inline constexpr size_t access_rules = 4096;

// CRDTs. A register's value has the limit of a partitioned one, and a name or a member that of a key.
/// What one set takes in memory, at the node that adds to it.
inline constexpr size_t crdt_set_bytes = 64 * MiB;

// Clusters.
inline constexpr size_t voters = 16;
inline constexpr size_t members = 32;
inline constexpr size_t highest_node_id = 63;
inline constexpr size_t name_bytes = 32;
inline constexpr size_t configuration_bytes = 1 * MiB;
inline constexpr size_t password_bytes = 1 * KiB;
/// All that is public about an epoch, encoded. It must fit an entry's public body, and a connection's first frame.
inline constexpr size_t charter_bytes = 12 * KiB;
inline constexpr size_t users = 1024;
inline constexpr size_t least_password_bytes = 16;
/// A recovery kit finds its cluster after this many changes of authority.
inline constexpr size_t endorsements = 24;
inline constexpr size_t revoked_certificates = 10'000;

// The log.
/// The plaintext of one slot. A larger change is staged in pieces.
inline constexpr size_t entry_bytes = 256 * KiB;
inline constexpr size_t entry_public_bytes = 16 * KiB;
inline constexpr size_t change_bytes = 144 * MiB;
/// Slots that an acceptor holds beyond its committed prefix. Past this it votes no more until it has caught up.
inline constexpr size_t open_slots = 64 * 1024;
/// One page of the log, as sent for catch-up or recovery.
inline constexpr size_t page_slots = 2048;
inline constexpr size_t page_bytes = 2 * MiB;

// Links.
inline constexpr size_t least_mtu = 1280;
inline constexpr size_t greatest_mtu = 9000;
inline constexpr size_t datagram_message_bytes = entry_bytes + entry_public_bytes + 4 * KiB;
/// A control frame between trusted nodes, which may carry a forwarded command or its reply.
inline constexpr size_t trusted_frame_bytes = 144 * MiB;
inline constexpr size_t frame_bytes = 2 * page_bytes;
/// What the lists in one message may take in memory, beside its byte strings.
inline constexpr size_t list_bytes = 16 * MiB;
/// A node's answer to `sherd status`.
inline constexpr size_t status_bytes = 64 * KiB;
/// Control connections that have not yet shown a member's certificate, admin calls among them.
inline constexpr size_t guest_connections = 64;

}  // namespace limits
}  // namespace sherd
