"""Bugs in the CRDTs."""

from planted.bug import Edit, bug

STORE = "protocol/crdt/store.cpp"
BOOTH = "controlplane/crdt/booth.cpp"

BUGS = [
    bug("early-answer", "answer before the update is durable", Edit(BOOTH, "Held{store_.own_mark(),", "Held{0,")),
    bug(
        "early-delta",
        "tell peers of an update before it is durable",
        Edit("controlplane/crdt/gossip.cpp", "Held{store_.own_mark(),", "Held{0,"),
    ),
    bug(
        "repeated-update",
        "carry out an update again when it is sent again",
        Edit(BOOTH, "is_repeated ? Answer", "false ? Answer"),
    ),
    bug(
        "shared-cells",
        "keep every tenant's cells together",
        Edit(BOOTH, "(store_, session.tenant)", '(store_, partition::tenant_named("a"))'),
    ),
    bug(
        "no-guard",
        "spend rights that may have been spent since the dealer looked",
        Edit("protocol/crdt/clerk_counters.cpp", "spends && call.guard != Dot{store_->actor(), row.spent_at}", "false"),
    ),
    bug(
        "lazy-rights",
        "tell of rights from a peer before they are durable",
        Edit(STORE, "Type::bounded ? Haste::urgent", "Type::bounded ? Haste::lazy"),
    ),
    bug(
        "sure-at-once",
        "spend after damage without hearing from the members",
        Edit(STORE, "Born{fresh, damaged_}", "Born{fresh, false}"),
    ),
    bug(
        "same-actor",
        "go on as the same actor after damage",
        Edit(STORE, "Born{fresh, damaged_}", "Born{actor() == Actor{} ? fresh : actor(), damaged_}"),
    ),
    bug(
        "blind-replay",
        "replay an edit on whatever state a lost note has left",
        Edit(STORE, "edit = follows ?", "edit = true ?"),
    ),
    bug(
        "resumed-session",
        "resume a session that was forgotten as if it were new",
        Edit(STORE, "if (resumes) return false;", "static_cast<void>(resumes);"),
    ),
    bug(
        "sessionless-snapshot",
        "leave the sessions out of a snapshot",
        Edit(STORE, "progress : sessions_.all()", "progress : std::vector<Progress>()"),
    ),
    bug(
        "no-backfill",
        "never look behind the cursor when passing updates on",
        Edit(STORE, "++trail.backfills", "trail.backfills = 0"),
    ),
    bug(
        "remove-wins",
        "let a removal take additions that it has not seen",
        Edit("protocol/crdt/cell.cpp", "added.seen.covers(member.dot) && ", ""),
    ),
    bug(
        "clock-alone",
        "order a register's writes by the clock alone",
        Edit("protocol/crdt/clerk.cpp", "old->time + 1", "uint64_t{1}"),
    ),
    bug(
        "early-leave",
        "say that all is handed over before a member has it",
        Edit("controlplane/crdt/exchange.cpp", " || !awake_->gossip.is_backed_up()", ".has_value()"),
    ),
]
