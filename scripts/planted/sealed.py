"""Bugs in the sealed log."""

from planted.bug import Edit, bug

RECOVERY = "protocol/recovery.cpp"
ACCEPTOR = "protocol/acceptor.cpp"
LEADER = "protocol/leader.cpp"
PREV_RULE = "if (header.prev != reached.tip) return false;"
NO_PREV_RULE = Edit("protocol/entry.cpp", PREV_RULE, "")
ADOPTION = "if (adopted.verdict == Verdict::adopt) return adopted;"

BUGS = [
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
]
