/* One slot, with every ballot's proposer running at once. A message that is lost or late is a step that is not taken,
 * or taken later. A proposer that crashes takes no more steps, and a voter that restarts has lost nothing. */

/* Row 0 is the voters' disks. Row b is the pages that ballot b has read. */
#define ROWS (BALLOTS + 1)
#include "rules.pml"

byte promised[N];
byte chosen;

#define ANY_VOTER(step) :: step(0) :: step(1) :: step(2) :: step(3) :: step(4) :: step(5)

inline prepare(voter) {
  d_step {
    voter < N && promised[voter % N] < ballot;
    promised[voter % N] = ballot;
    AT(ballot, voter % N) = AT(0, voter % N);
    answered = answered | 1 << voter
  }
}

inline accept(voter) {
  d_step {
    voter < N && promised[voter % N] <= ballot && !HAS(answered, voter);
    promised[voter % N] = ballot;
    AT(0, voter % N) = RECORD(ballot, proposal);
    answered = answered | 1 << voter;
    if
    :: IS_Q2(answered) ->
      assert(chosen == 0 || chosen == proposal);
      chosen = proposal
    :: else
    fi;
    count_shares(0, EVERYONE, chosen);
    assert(chosen == 0 || shares >= T)
  }
}

active [BALLOTS] proctype proposer() {
  byte ballot = _pid + 1;
  byte answered, proposal;
  do
  ANY_VOTER(prepare)
  :: d_step {
      IS_Q1(answered);
      recover(ballot, answered, proposal);
      proposal = (proposal == 0 -> ballot : proposal);
      answered = 0;
      /* Forgetting the pages merges states that differ in nothing else. */
      for (each : 0 .. N - 1) {
        AT(ballot, each) = 0
      }
      skip
    }
    break
  od;
end:
  do
  ANY_VOTER(accept)
  od
}
