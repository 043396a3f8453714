"""Bugs in the Byzantine store."""

from planted.bug import Edit, bug

AGREEMENT = "protocol/byzantine/agreement.cpp"
SUCCESSION = "protocol/byzantine/succession.cpp"
DECODING = "sharing/verifiable/decoding.cpp"

BUGS = [
    bug(
        "small-quorum",
        "prepare and commit with f + 1 votes",
        Edit(AGREEMENT, "quorum = around_.council.quorum();", "quorum = around_.council.witnesses();"),
        Edit(SUCCESSION, "proof.endorsements.size() == council.quorum() &&", ""),
        Edit(SUCCESSION, "return council.is_quorum(", "return !proof.endorsements.empty() || council.is_quorum("),
    ),
    bug(
        "forgetful-view",
        "begin a view without what was prepared before it",
        Edit(SUCCESSION, "bequest.batches.back() = proof->batch;", ""),
    ),
    bug(
        "unchecked-view",
        "take a NewView on its primary's word",
        Edit("protocol/byzantine/views.cpp", " || !holds(around_.council, announcement)", ""),
    ),
    bug(
        "early-prepare",
        "vote before the disk has the batch",
        Edit(AGREEMENT, "around_.declare(vote);", "around_.broadcast(vote);\naround_.declare(vote);"),
    ),
    bug(
        "early-attest",
        "attest before the disk has the shares",
        Edit(
            "protocol/byzantine/replica.cpp",
            "unattested_.emplace(kept.header, kept.mark);",
            "unattested_.emplace(kept.header, 0);",
        ),
    ),
    bug(
        "one-claim",
        "execute what a single peer says that it has executed",
        Edit(AGREEMENT, "if (alike >= around_.council.witnesses()) decide(", "if (alike >= 1) decide("),
    ),
    bug(
        "no-certificate",
        "vote for a request that too few have attested to",
        Edit("protocol/byzantine/replica.cpp", "pool_.is_certified(header) ||", "header.sequence != 0 ||"),
    ),
    bug(
        "unverified-deal",
        "attest to a key's share without verifying it",
        Edit(
            "protocol/byzantine/inspection.cpp",
            "if (!council_->keys().verify(",
            "if (x_ == 0 && council_->keys().verify(",
        ),
    ),
    bug(
        "fetched-shares",
        "keep the shares that come with a fetched state",
        Edit("protocol/byzantine/trie.cpp", "<Entry>(entry.without_shares())", "<Entry>(entry)"),
    ),
    bug(
        "paper-decoding",
        "accept a bare value that f + 1 combinations give, as Belisarius does",
        Edit(DECODING, "order.count < 2 * faults + 1", "order.count < faults + 2"),
        Edit(DECODING, "order.count - (2 * faults + 1)", "order.count - (faults + 2)"),
    ),
    bug(
        "unverified-share",
        "have the dealer open a value from shares that it has not verified",
        Edit(
            "client/dealer/byzantine/opener.cpp",
            "vss.verify(commitment, share.x, share.what)",
            "vss.well_formed(commitment) || !vss.field().well_formed(share.what.value)",
        ),
    ),
    bug(
        "unverified-help",
        "recover a share from help that is not verified",
        Edit(
            "sharing/verifiable/blinding.cpp",
            "vss.verify(vss.add(commitment, what.mask), x, what.masked.sum)",
            "x != 0 && vss.well_formed(commitment)",
        ),
        Edit("sharing/verifiable/pedersen.cpp", "verify(commitment, mask.x, opening) ?", "well_formed(commitment) ?"),
    ),
    bug(
        "mixed-blinds",
        "add up blinds that were dealt for different requests with one ticket",
        Edit(
            "controlplane/byzantine/helper.cpp",
            "theirs->second.request == request;",
            "theirs->second.request.ticket == request.ticket &&"
            " theirs->second.blinds.size() == request.sharings.size();",
        ),
    ),
    bug(
        "early-coin",
        "give out a coin share once the batch is proposed",
        Edit(
            "protocol/byzantine/executor.cpp",
            "if (batch == nullptr) {",
            """if (batch == nullptr) {
            if (agreement_.first_undecided() == slot) coins_for(slot, *agreement_.ahead().front());""",
        ),
    ),
    bug(
        "unverified-coin",
        "take a part of the threshold coin without its proof",
        Edit(
            "protocol/byzantine/coin.cpp",
            "verify_prf_part(council_.group(), council_.coin_key(from), input_, *shares.part)",
            "council_.group().well_formed(shares.part->point)",
        ),
    ),
    bug(
        "adder-writes",
        "let a client that may only add write anything",
        Edit(
            "protocol/byzantine/state_writes.cpp", "(rights & may_write) != 0", "(rights & (may_write | may_add)) != 0"
        ),
    ),
    bug(
        "one-verdict",
        "have the dealer believe the first node to answer",
        Edit("client/dealer/byzantine/sequencer.cpp", "said), council_.witnesses())", "said), 1)"),
    ),
    bug(
        "early-fold",
        "fold bare terms before every node is known to have executed them",
        Edit("protocol/byzantine/state_writes.cpp", "end_of_fold(terms, core().bare_folded);", "terms.end();"),
        Edit("protocol/byzantine/state_writes.cpp", " || terms[1].last > core().bare_folded", ""),
    ),
]
