/* One slot of the partitioned log: deposits, fast and classic ballots, collision recovery and blinded repair.
 *
 * Given with -D: N voters (up to 7), threshold T, the sizes Q1, Q2 and QF, BALLOTS (up to 7) and DEALERS (up to 3).
 * T10, T12 or RAW_REPAIR swaps in that shortcut. An id is a dealer's number, and stands for its polynomial.
 *
 * A message that is lost, or whose sender has died, is a step that is not taken. Two reductions hide no violation:
 *  - Leaders run one after another. Each voter takes part in ballots in rising order, and holding more shares never
 *    disables a vote or a proposal. So any run can be sorted by ballot, with the deposits and repairs first.
 *  - Voters differ only in what they store, so they are kept sorted by that. */

/* The entry that fills a slot and has no shares. Zero is no id at all. */
#define NOTHING (DEALERS + 1)

/* For each voter: its latest vote, and how many points of each polynomial it knows. */
short voters[N];
#define BALLOT_OF(who) (voters[who] >> 12)
#define ID_OF(who) (voters[who] >> 9 & 7)
#define POINT(id) (1 << 3 * ((id) - 1))
#define POINTS(who, id) (voters[who] / POINT(id) & 7)
#define KNOWLEDGE(who) (voters[who] & 511)

#define HAS(set, member) (((set) >> (member)) & 1)
#define EVERYONE ((1 << N) - 1)
#define ANY_VOTER(step) :: step(0) :: step(1) :: step(2) :: step(3) :: step(4) :: step(5) :: step(6)

/* `proposal` is what the leader has found that it must propose, or has proposed. */
byte ballot = 1, fast_ballots, proposal, chosen;
bool proposed;
#define IS_FAST(number) HAS(fast_ballots, number)
#define UNDECIDED (!proposed && !IS_FAST(ballot))

/* Who takes a step, with which id, and whom phase 1 does not hear. These are zero between steps. */
byte voter, id, silent, silent_count;
/* How many voters hold each id. It follows from `voters`, and is kept so that guards can read it. */
byte holders[NOTHING + 1];

/* Scratch for use within one d_step. */
hidden byte each, other, votes, top, bound, helpers, pooled, most, taken;
hidden short moved;

/* Every step raises its voter's number. */
inline sort_upward() {
  for (each : voter .. N - 2) {
    moved = voters[each];
    voters[each] = (moved > voters[each + 1] -> voters[each + 1] : moved);
    voters[each + 1] = (moved > voters[each + 1] -> moved : voters[each + 1])
  }
  skip
}

inline count_votes(among, in_ballot, for_id) {
  votes = 0;
  for (each : 0 .. N - 1) {
    votes = votes + (HAS(among, each) && BALLOT_OF(each) == in_ballot && ID_OF(each) == for_id)
  }
}

/* Pools the t - 1 voters that know most, as if no two knew the same point. */
inline check_privacy() {
  pooled = 0;
  taken = 0;
  for (other : 1 .. T - 1) {
    top = 0;
    most = 0;
    for (each : 0 .. N - 1) {
      if
      :: !HAS(taken, each) && POINTS(each, id) >= most -> most = POINTS(each, id); top = each
      :: else
      fi
    }
    taken = taken | 1 << top;
    pooled = pooled + most
  }
  assert(pooled < T)
}

inline learn(points) {
  voters[voter] = voters[voter] + points * POINT(id);
  holders[id]++;
  check_privacy();
  sort_upward()
}

#ifdef RAW_REPAIR
/* The target interpolates its own point from those of its t helpers. */
#define POINTS_FROM_REPAIR (T + 1)
#else
#define POINTS_FROM_REPAIR 1
#endif

inline deposit() {
  d_step {
    id != NOTHING && POINTS(voter, id) == 0;
    learn(1)
  }
}

/* Blinded, it leads where a late deposit would. That its pads hide the helpers' points is assumed. */
inline repair() {
  d_step {
    id != NOTHING && POINTS(voter, id) == 0 && holders[id] >= T;
    learn(POINTS_FROM_REPAIR)
  }
}

/* A fast vote is for any deposit that the voter has. A classic one is on the header, and needs no share. */
inline vote() {
  d_step {
    BALLOT_OF(voter) < ballot &&
      (IS_FAST(ballot) -> id != NOTHING && POINTS(voter, id) != 0 : proposed && proposal == id);
    voters[voter] = ballot << 12 | id << 9 | KNOWLEDGE(voter);
    sort_upward();
    count_votes(EVERYONE, ballot, id);
    if
    :: votes >= (IS_FAST(ballot) -> QF : Q2) ->
      assert(chosen == 0 || chosen == id);
      chosen = id;
      /* Even the Q1 that has the fewest. Shares are never dropped, so it stays true. */
      assert(holders[id] - (N - Q1) >= T)
    :: else
    fi
  }
}

#ifdef T12
#define MAY_PROPOSE (proposal == id || proposal == 0 && holders[id] >= Q2)
#else
#define MAY_PROPOSE ((proposal == id || proposal == 0) && holders[id] >= Q2)
#endif

inline propose() {
  d_step {
    UNDECIDED && MAY_PROPOSE;
    proposal = id;
    proposed = true
  }
}

#ifdef T10
#define FAST_VOTES_THAT_BIND T
#else
#define FAST_VOTES_THAT_BIND (QF + (N - silent_count) - N)
#endif

/* Sets `bound` to the id that must be proposed again, or to zero if the slot is free. */
inline recover() {
  top = 0;
  for (each : 0 .. N - 1) {
    top = (!HAS(silent, each) && BALLOT_OF(each) > top -> BALLOT_OF(each) : top)
  }
  bound = 0;
  for (other : 1 .. NOTHING) {
    count_votes(EVERYONE - silent, top, other);
    bound = (votes >= (IS_FAST(top) -> FAST_VOTES_THAT_BIND : 1) -> other : bound)
  }
  assert(chosen == 0 || chosen == bound);
  if
  :: bound != 0 && bound != NOTHING ->
    /* The leader is not stuck, though the dealer and the silent voters are dead: the rest can repair each other. */
    helpers = 0;
    for (each : 0 .. N - 1) {
      helpers = helpers + (!HAS(silent, each) && POINTS(each, bound) != 0)
    }
    assert(helpers >= T)
  :: else
  fi
}

/* In rising order, and of voters that are alike, the first. */
inline fall_silent(candidate) {
  d_step {
    candidate < N && silent < 1 << candidate && silent_count < N - Q1 &&
      (candidate == 0 || HAS(silent << 1, candidate) || voters[candidate % N] != voters[(candidate + N - 1) % N]);
    silent = silent | 1 << candidate;
    silent_count++
  }
}

/* One more leader than BALLOTS runs phase 1, and does no more. */
inline take_over() {
  atomic {
    do
    ANY_VOTER(fall_silent)
    :: break
    od;
    d_step {
      recover();
      silent = 0;
      silent_count = 0;
      if
      :: ballot < BALLOTS -> ballot++; proposal = bound; proposed = false
      :: else
      fi
    }
  }
}

/* Of voters that are alike, only the last takes steps. */
inline pick(candidate) {
  d_step {
    candidate < N && (candidate == N - 1 || voters[candidate % N] != voters[(candidate + 1) % N]);
    voter = candidate
  }
}

active proctype slot() {
  holders[NOTHING] = N;
  do
  :: atomic {
      select(id : 1 .. NOTHING);
      if
      :: propose()
      :: if
         ANY_VOTER(pick)
         fi;
         if
         :: deposit()
         :: repair()
         :: vote()
         :: else
         fi
      fi;
      voter = 0;
      id = 0
    }
  :: d_step { UNDECIDED && proposal == 0; fast_ballots = fast_ballots | 1 << ballot }
  :: take_over()
  od
}
