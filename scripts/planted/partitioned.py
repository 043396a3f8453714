"""Bugs in the partitioned log."""

from planted.bug import Edit, bug

PARTITION_LEADER = "protocol/partition/leader.cpp"
PARTITION_STATE = "protocol/partition/state.cpp"
LOBBY = "protocol/partition/lobby.cpp"
HELPER = "controlplane/partition/mender_help.cpp"

BUGS = [
    bug(
        "T10",
        "after a fast round, adopt any id that has t votes",
        Edit(
            "protocol/partition/recovery.cpp",
            "fast_quorum(cluster).value() + promises.size() - cluster.voters().size();",
            "cluster.threshold;",
        ),
    ),
    bug(
        "T11",
        "acknowledge a fast slot before those ahead of it are decided",
        Edit(
            PARTITION_LEADER,
            "if (around_.holder.applied() == before) return;",
            """for (const auto& [slot, poll] : polls_) {
              for (const auto& [id, voters] : poll.votes) {
                const Deposit* own = around_.holder.deposit(id);
                if (!is_fast() || voters.size() < *around_.fast_quorum || own == nullptr) continue;
                const SessionKey& owner = own->origin.owner;
                around_.post.conclude(owner, {owner.session, own->origin.sequence, false, {Result::done}});
              }
            }
            if (around_.holder.applied() == before) return;""",
        ),
    ),
    bug(
        "T12",
        "propose what a fast round left, with no repair first",
        Edit(PARTITION_LEADER, "if (!around_.state().is_spent(origin) && ", "if (false && "),
    ),
    bug(
        "T20",
        "fold an integer before a Q2 holds the sum",
        Edit(
            "protocol/partition/chores.cpp",
            "around_.quorums.is_q2(lobby_.holders(folding_->deposit));",
            "lobby_.holders(folding_->deposit).size() >= around_.cluster.threshold;",
        ),
    ),
    bug(
        "few-holders",
        "propose a dealing that only t voters hold",
        Edit(
            LOBBY,
            "!around_.quorums.is_q2(waiting.holders)",
            "waiting.holders.size() < around_.cluster.threshold",
        ),
    ),
    bug(
        "unmasked-repair",
        "help with a repair under no pads",
        Edit(HELPER, "if (helper == self_ || stream.empty()) continue;", "if (helper != NodeId{}) continue;"),
    ),
    bug(
        "bare-mask",
        "send only the pads for a share that a helper lacks",
        Edit(HELPER, ": randomness_.fill(body);", ": void();"),
    ),
    bug(
        "stale-candidate",
        "support a candidate that has applied less, and promise it",
        Edit("protocol/partition/replica.cpp", " && sounding.applied >= holder_.applied()", ""),
        Edit("protocol/partition/replica.cpp", " || prepare.applied < holder_.applied()", ""),
    ),
    bug(
        "no-deduplication",
        "forget at each new ballot which dealings have been applied",
        Edit(
            PARTITION_STATE,
            "core_.memory_limit = barrier.memory_limit;",
            """core_.memory_limit = barrier.memory_limit;
            for (SessionState& each : core_.sessions) each = {each.key};""",
        ),
        Edit(PARTITION_STATE, "docket.sequence != (known", "docket.sequence < (known"),
        Edit(LOBBY, "origin.sequence != expected", "expected == 0"),
    ),
    bug(
        "one-tenant",
        "keep every tenant's records together",
        Edit("controlplane/partition/counter.cpp", "tenant_named(*tenant),", 'tenant_named("a"),'),
    ),
    bug(
        "no-conditions",
        "write whatever version a record has",
        Edit(PARTITION_STATE, "if (step.expected != any_version && ", "if (is_tenant_key && "),
    ),
    bug(
        "no-locks",
        "write to a record that an evaluation is using",
        Edit(PARTITION_STATE, "return locked_.contains(key) || (record", "return (record"),
    ),
    bug(
        "early-deposit",
        "report votes and deposits before they are durable",
        Edit("protocol/partition/holder.cpp", "durable = journal_->durable;", "durable = journal_->written;"),
    ),
    bug(
        "flat-subshares",
        "deal sub-shares at too low a degree",
        Edit("controlplane/partition/resharer.cpp", "deal_elements(sums, next.threshold,", "deal_elements(sums, 1,"),
    ),
]
