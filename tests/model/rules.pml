/* What both models share: quorums, and the recovery rule of protocol/recovery.cpp.
 *
 * Given with -D: N voters, threshold T, BALLOTS (up to 7), and either the sizes Q1 and Q2, or GRID for two rows of
 * three. T1 or T2 swaps in that trace's shortcut.
 *
 * A set of voters is a bit mask. Ballots count from 1. Within a slot an id is the ballot that first proposed the
 * entry, and holding an id stands for holding one's own share of it. */

#define HAS(set, voter) (((set) >> (voter)) & 1)
#define SIZE(set) (HAS(set, 0) + HAS(set, 1) + HAS(set, 2) + HAS(set, 3) + HAS(set, 4) + HAS(set, 5))

#ifdef GRID
#define FULL(set, line) (((set) & (line)) == (line))
#define IS_Q1(set) (FULL(set, 9) + FULL(set, 18) + FULL(set, 36) >= T)
#define IS_Q2(set) (FULL(set, 7) || FULL(set, 56))
#else
#define IS_Q1(set) (SIZE(set) >= Q1)
#define IS_Q2(set) (SIZE(set) >= Q2)
#endif

/* Rows of one record for each voter. Zero is empty. */
byte records[ROWS * N];
#define AT(row, voter) records[(row) * N + (voter)]
#define RECORD(ballot, id) ((ballot) * 8 + (id))
#define ID(record) ((record) % 8)

#define EVERYONE ((1 << N) - 1)

/* Scratch for use within one d_step. */
hidden byte each, shares, top, other;

inline count_shares(row, among, id) {
  shares = 0;
  for (each : 0 .. N - 1) {
    shares = shares + (HAS(among, each) && ID(AT(row, each)) == id)
  }
}

/* Sets `adopted` to the id that must be proposed again, or to zero if the slot is free. */
inline recover(row, heard, adopted) {
  top = 0;
  for (each : 0 .. N - 1) {
    top = (HAS(heard, each) && AT(row, each) > top -> AT(row, each) : top)
  }
#if defined(T1)
  shares = 0;
  for (each : 0 .. N - 1) {
    shares = shares + (HAS(heard, each) && AT(row, each) == top)
  }
#else
  count_shares(row, heard, ID(top));
#endif
  adopted = (shares >= T -> ID(top) : 0);
#if defined(T2)
  for (other : 1 .. BALLOTS) {
    count_shares(row, heard, other);
    adopted = (shares >= T && (adopted == 0 || other < adopted) -> other : adopted)
  }
#endif
  skip
}
