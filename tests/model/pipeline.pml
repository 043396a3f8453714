/* SLOTS slots (up to 5) under successive leaders, as in protocol/leader.cpp: each recovers the slots in order, fills
 * the free ones with entries computed on what it has proposed so far, and may be deposed at any point. No-ops,
 * barriers and changes are alike here. NO_PREV drops the prev rule, so that every chosen entry takes effect.
 *
 * Two reductions keep the search small. Ballots run one after another: a voter acts in ballots in rising order, so
 * sorting any run by ballot changes nothing that anyone sees. (slot.pml does without this.) And each slot may use any
 * Q1 and reach any voters, so where quorums go by size, only how many voters hold each record matters. */

/* Row s is slot s on the voters' disks. */
#define ROWS SLOTS
#include "rules.pml"

/* Entries are numbered from 1. Zero is the tip of an empty log. */
#define ENTRY(slot, id) ((slot) * BALLOTS + (id))
byte prev[SLOTS * BALLOTS + 1];

/* A keyspace is named by the entries that made it: an octal digit for each slot. */
#define AFTER(keyspace, slot, id) ((keyspace) | (id) << 3 * (slot))
short computed_on[SLOTS * BALLOTS + 1];

byte chosen[SLOTS];

#ifdef NO_PREV
#define TAKES_EFFECT(entry, tip) true
#else
#define TAKES_EFFECT(entry, tip) (prev[entry] == tip)
#endif

hidden byte at, applied_tip, swapped;
hidden short applied;

/* What any node does with the committed prefix. */
inline apply_committed() {
  at = 0;
  applied = 0;
  applied_tip = 0;
  do
  :: at < SLOTS && chosen[at] != 0 ->
    if
    :: TAKES_EFFECT(ENTRY(at, chosen[at]), applied_tip) ->
      assert(computed_on[ENTRY(at, chosen[at])] == applied);
      applied = AFTER(applied, at, chosen[at]);
      applied_tip = ENTRY(at, chosen[at])
    :: else
    fi;
    at++
  :: else -> break
  od
}

inline sort_voters(row) {
  for (other : 1 .. N - 1) {
    for (each : 1 .. N - 1) {
      if
      :: AT(row, each - 1) > AT(row, each) ->
        swapped = AT(row, each);
        AT(row, each) = AT(row, each - 1);
        AT(row, each - 1) = swapped
      :: else
      fi
    }
  }
}

inline pick_voters() {
  voters = 0;
  do
  :: voters < EVERYONE -> voters++
  :: break
  od
}

active proctype leaders() {
  byte ballot = 1, slot, voters, proposal;
  /* The leader's speculative state, and whether it has seen all that it proposed chosen. */
  byte tip;
  short keyspace;
  bool committed = true;

  do
  :: atomic {
      slot < SLOTS && proposal == 0 ->
      pick_voters();
      d_step {
        if
        :: IS_Q1(voters) ->
          recover(slot, voters, proposal);
          if
          :: proposal == 0 ->
            proposal = ballot;
            prev[ENTRY(slot, ballot)] = tip;
            computed_on[ENTRY(slot, ballot)] = keyspace
          :: else
          fi;
          assert(chosen[slot] == 0 || chosen[slot] == proposal)
        :: else
        fi;
        voters = 0
      }
    }
  :: atomic {
      proposal != 0 ->
      pick_voters();
      d_step {
        for (each : 0 .. N - 1) {
          AT(slot, each) = (HAS(voters, each) -> RECORD(ballot, proposal) : AT(slot, each))
        }
#ifndef GRID
        sort_voters(slot);
#endif
        if
        :: IS_Q2(voters) -> chosen[slot] = proposal
        :: else -> committed = false
        fi;
        if
        :: TAKES_EFFECT(ENTRY(slot, proposal), tip) ->
          tip = ENTRY(slot, proposal);
          keyspace = AFTER(keyspace, slot, proposal)
        :: else
        fi;
        apply_committed();
        /* The leader now answers its client. Its entry took effect, and on the state that it saw. */
        assert(!committed || proposal != ballot ||
               (tip == ENTRY(slot, ballot) && applied % (1 << 3 * (slot + 1)) == keyspace));
        slot++;
        proposal = 0;
        voters = 0
      }
    }
  :: d_step {
      ballot < BALLOTS && proposal == 0;
      ballot++;
      slot = 0;
      tip = 0;
      keyspace = 0;
      committed = true
    }
  od
}
