#!/usr/bin/env python3
"""Shows that the simulator's checks can fail: plants bugs in a scratch copy, one at a time, and has it find each."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SIMULATOR = "tests/simulator/sherd-sim"


@dataclass(frozen=True)
class Edit:
    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Bug:
    name: str
    shortcut: str
    edits: tuple[Edit, ...]

    @property
    def flags(self) -> list[str]:
        """For the simulator, which must run the subject that the bug is in."""
        path = self.edits[0].path
        if "/byzantine/" in path or "/verifiable/" in path:
            return ["--byzantine"]
        if "/crdt/" in path:
            return ["--crdt"]
        return ["--partitioned"] if "/partition/" in path else []


def bug(name: str, shortcut: str, *edits: Edit) -> Bug:
    return Bug(name, shortcut, edits)


# An extent's checksum keeps one that is read from the wrong place from being served, so the stream is only unreadable.
ONLY_STALL = {"stale-extents"}

RECOVERY = "protocol/recovery.cpp"
ACCEPTOR = "protocol/acceptor.cpp"
LEADER = "protocol/leader.cpp"
PARTITION_LEADER = "protocol/partition/leader.cpp"
PARTITION_STATE = "protocol/partition/state.cpp"
LOBBY = "protocol/partition/lobby.cpp"
HELPER = "controlplane/partition/mender_help.cpp"
AGREEMENT = "protocol/byzantine/agreement.cpp"
SUCCESSION = "protocol/byzantine/succession.cpp"
DECODING = "sharing/verifiable/decoding.cpp"
STORE = "protocol/crdt/store.cpp"
BOOTH = "controlplane/crdt/booth.cpp"
PREV_RULE = "if (header.prev != reached.tip) return false;"
NO_PREV_RULE = Edit("protocol/entry.cpp", PREV_RULE, "")
ADOPTION = "if (adopted.verdict == Verdict::adopt) return adopted;"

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
    bug(
        "T1",
        "count only shares accepted at the top ballot",
        Edit(
            RECOVERY,
            ADOPTION,
            """unsigned at_top = 0;
            for (const Testimony& testimony : pages) {
              const StoredEntry* entry = entry_at(testimony.page, slot);
              if (entry != nullptr && entry->accepted == top->accepted) ++at_top;
            }
            if (at_top >= threshold && adopted.verdict == Verdict::adopt) return adopted;""",
        ),
    ),
    bug(
        "T2",
        "adopt any id that has t shares",
        Edit(
            RECOVERY,
            "if (top != nullptr) {",
            """for (const Testimony& testimony : pages) {
              top = entry_at(testimony.page, slot);
              if (top == nullptr) continue;""",
        ),
    ),
    bug(
        "T3",
        "deal afresh when re-proposing",
        Edit(
            LEADER,
            "append(std::move(finding.entry));",
            """struct Counting final : Randomness {
              uint8_t next = 0;
              void fill(MutableBytes out) override { for (uint8_t& byte : out) byte = ++next; }
            } randomness;
            DealtEntry& entry = finding.entry;
            if (entry.dealing) {
              entry.dealing = Dealing::fresh(entry.header.scheme, around_.cluster.threshold, entry.secret,
                                             CoefficientSource::aes_ctr, randomness);
            }
            append(std::move(entry));""",
        ),
    ),
    bug(
        "T4",
        "commit a slot without regard to the id",
        Edit(ACCEPTOR, "if (watermark.covers(held->second.accepted, held->first)) ", ""),
    ),
    bug(
        "T5",
        "leave committed slots out of a promise",
        Edit(
            "controlplane/gatherer.cpp",
            "job->awaited.remove(voter);\n  std::erase_if(",
            """if (const auto* inquiry = std::get_if<Inquiry>(&job->goal); inquiry && inquiry->ballot != Ballot{}) {
              const Slot committed = std::exchange(fetched.page.committed, {});
              std::erase_if(fetched.page.entries, [&](const auto& entry) { return entry.header.slot() <= committed; });
            }
            job->awaited.remove(voter);
            std::erase_if(""",
        ),
    ),
    bug("T6", "only fill the holes, with no prev rule", NO_PREV_RULE),
    bug(
        "T7",
        "cut the log at the first hole",
        Edit(RECOVERY, "slot > highest ? Verdict::end : Verdict::free", "Verdict::end"),
    ),
    bug(
        "T8",
        "accept only in prefix order, with no prev rule",
        NO_PREV_RULE,
        Edit(
            ACCEPTOR,
            "const auto held = open_.find(id.slot);",
            """if (id.slot > committed() + 1) {
              const auto before = open_.find(id.slot - 1);
              if (before == open_.end() || (!before->second.chosen && before->second.accepted != promised_)) return;
            }
            const auto held = open_.find(id.slot);""",
        ),
    ),
    bug(
        "T9",
        "skip entries of older ballots, in place of the prev rule",
        Edit("protocol/entry.cpp", PREV_RULE, "if (header.id.origin < reached.tip.origin) return false;"),
    ),
    bug(
        "early-vote",
        "vote before the share is durable",
        Edit(ACCEPTOR, "vote(id.slot, open_.at(id.slot).write);", "vote(id.slot, 0);"),
    ),
    bug(
        "early-promise",
        "promise before the promise is durable",
        Edit(ACCEPTOR, "promise_due_ && promise_write_ <= durable_.writes", "promise_due_"),
    ),
    bug(
        "stale-read",
        "answer a read with no confirmation",
        Edit(
            LEADER,
            "ticket_ = std::max(ticket_, ticket);",
            "around_.effects.events.emplace_back(Confirmed{ballot_, ticket});",
        ),
    ),
    bug(
        "copied-share",
        "repair a voter with a copy of a peer's share",
        Edit("controlplane/gatherer.cpp", "dealing->share_for(x)", "dealing->share_for(x ? judgement.shares[0].x : x)"),
    ),
    bug(
        "T16",
        "call a write failed when its retry finds no quorum",
        Edit(
            "sidecar/requester.cpp",
            "may_have_run() ? Failure::uncertain :",
            "may_have_run() ? Failure::not_applied :",
        ),
    ),
    bug(
        "T19",
        "erase old shares on hearing of ACTIVATE",
        Edit("controlplane/epochs/steward.cpp", "if (settled_ && !erasing_", "if (!erasing_"),
    ),
    bug(
        "lost-tail",
        "leave clients' changes out of a seed once its snapshot is whole",
        Edit(
            "sidecar/copier.cpp",
            "(cursor_ && !cursor_->started())) return;",
            "!cursor_ || !cursor_->started()) return;",
        ),
    ),
    bug(
        "stale-extents",
        "keep the old places of a stream's records after a change of epoch",
        Edit("sidecar/executor.cpp", "state_.extents = std::move(*seeded);", ""),
    ),
    bug(
        "lost-extent",
        "leave the latest extent out of a snapshot",
        Edit(
            "sidecar/state_cursor.cpp", "live->at(live->size() - 1).label();", "live->at(live->size() - 1).label() - 1;"
        ),
    ),
    bug(
        "early-activate",
        "propose ACTIVATE before a new Q2 holds the seed",
        Edit("controlplane/epochs/seeder.cpp", "quorum_held_ == draft_.seed_end", "draft_.seed_end != Slot{}"),
    ),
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
]


class Failure(Exception):
    """Its text is for the user."""


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        raise Failure(f"{command[0]} is not installed; run scripts/simulate once, which installs it") from None


def require(*command: str | Path) -> str:
    result = run(*command)
    if result.returncode != 0:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{result.stdout[-4000:]}{result.stderr[-4000:]}")
    return result.stdout


def planted(chosen: Bug) -> dict[str, str]:
    """The text of each file that the bug changes."""
    texts: dict[str, str] = {}
    for edit in chosen.edits:
        text = texts.get(edit.path) or (ROOT / edit.path).read_text()
        if text.count(edit.old) != 1:
            raise Failure(f"{chosen.name} no longer applies: {edit.path} must have `{edit.old}` once; update the edit")
        texts[edit.path] = text.replace(edit.old, edit.new)
    return texts


class Scratch:
    """A copy of the source with a build folder of its own. Files that have not changed keep their times."""

    def __init__(self, folder: Path, jobs: int) -> None:
        self.folder = folder
        self.build = folder / "build"
        self.jobs = str(jobs)
        listing = require("git", "-C", ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        self.files = [name for name in listing.split("\0") if (ROOT / name).is_file()]

    def fill(self, changed: dict[str, str]) -> None:
        for name in self.files:
            wanted = changed[name].encode() if name in changed else (ROOT / name).read_bytes()
            copy = self.folder / name
            if not copy.exists() or copy.read_bytes() != wanted:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(wanted)
                shutil.copymode(ROOT / name, copy)

    def make(self, changed: dict[str, str]) -> Path:
        """Builds the simulator with these files changed."""
        self.fill(changed)
        if not (self.build / "build.ninja").exists():
            require("meson", "setup", self.build, self.folder)
        require("ninja", "-C", self.build, "-j", self.jobs, SIMULATOR)
        return self.build / SIMULATOR

    def first_failure(self, simulator: Path, chosen: Bug, first: int, seeds: int) -> tuple[int, str] | None:
        """The lowest seed that fails, and what it violates."""
        result = run(simulator, *chosen.flags, "--first", str(first), "--seeds", str(seeds), "--jobs", self.jobs)
        found = [(int(seed), why) for seed, why in re.findall(r"^seed (\d+) failed: (.*)$", result.stdout, re.M)]
        if result.returncode != 0 and not found:
            raise Failure(f"the simulator did not run:\n{result.stderr}")
        return min(found, default=None)


def hunt(scratch: Scratch, sound: Path, chosen: Bug, seeds: int) -> bool:
    print(f"{chosen.name}: {chosen.shortcut}", flush=True)
    simulator = scratch.make(planted(chosen))
    found = scratch.first_failure(simulator, chosen, 0, seeds)
    # That a bug of safety also stalls a cluster shows nothing about the checks that should find it.
    while found is not None and found[1].startswith("progress") and chosen.name not in ONLY_STALL:
        first = found[0] + 1
        found = scratch.first_failure(simulator, chosen, first, seeds - first) if first < seeds else None
    if found is None:
        print(f"  SURVIVED {seeds} seeds", flush=True)
        return False
    seed, violation = found
    if scratch.first_failure(sound, chosen, seed, 1) is not None:
        replay = " ".join(["scripts/simulate", *chosen.flags, "--seed", str(seed), "--verbose"])
        raise Failure(f"seed {seed} fails with no bug planted; see {replay}")
    print(f"  caught at seed {seed} by {violation}", flush=True)
    return True


def main() -> int:
    names = [each.name for each in BUGS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG", help=f"only these, of: {' '.join(names)}")
    parser.add_argument(
        "--seeds", type=int, default=20_000, help="how many seeds a bug must survive to count as missed"
    )
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)), help="how many cores to use")
    parser.add_argument("--dry-run", action="store_true", help="only check that every edit still applies")
    options = parser.parse_args()
    if unknown := sorted(set(options.bugs) - set(names)):
        parser.error(f"there is no bug {unknown[0]}; choose from {' '.join(names)}")
    if options.seeds < 1 or options.jobs < 1:
        parser.error("--seeds and --jobs must be at least 1")
    chosen = [each for each in BUGS if each.name in (options.bugs or names)]
    try:
        for each in chosen:
            planted(each)
        if options.dry_run:
            print(f"all {len(chosen)} bugs apply")
            return 0
        scratch = Scratch(ROOT / "build" / "planted", options.jobs)
        sound = Path(shutil.copy(scratch.make({}), scratch.folder / "sherd-sim"))
        caught = sum(hunt(scratch, sound, each, options.seeds) for each in chosen)
    except Failure as failure:
        print(f"plant_bugs: {failure}", file=sys.stderr)
        return 1
    print(f"{caught} of {len(chosen)} bugs were caught")
    return 0 if caught == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
