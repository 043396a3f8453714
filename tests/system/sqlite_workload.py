"""A program that does random things to a database until it is killed: sqlite_workload.py FILE JOURNAL_MODE SEED

Before each commit it prints `intends DIGEST`, and after it `committed NUMBER`. It knows nothing of Sherd.
"""

import hashlib
import os
import random
import sqlite3
import sys
import threading


def digest(database):
    rows = database.execute("select * from counter").fetchall() + database.execute("select * from item").fetchall()
    return hashlib.sha1(repr(rows).encode()).hexdigest()


def say(line):
    os.write(1, f"{line}\n".encode())


def connect(path, mode, dice, exclusive):
    database = sqlite3.connect(path + dice.choice(["", "?psow=0"]), timeout=60, isolation_level=None, uri=True)
    pragmas = {
        "locking_mode": "exclusive" if exclusive else "normal",
        "journal_mode": mode,
        "synchronous": dice.choice(["off", "normal", "full", "extra"]),
        # A small cache spills, and so rewrites frames.
        "cache_size": dice.choice([1, 1, 2000]),
        "mmap_size": dice.choice([0, 1 << 26]),
        "secure_delete": dice.choice(["on", "off"]),
        "wal_autocheckpoint": dice.choice([10, 1000]),
        "journal_size_limit": dice.choice([-1, 0]),
    }
    for name, value in pragmas.items():
        database.execute(f"pragma {name}={value}").fetchall()
    return database


def change(database, dice):
    for _ in range(dice.choice([1, 1, 3, 30])):
        key, size = dice.randrange(60), dice.choice([0, 10, 300, 9000])
        match dice.randrange(8):
            case 0:
                database.execute("delete from item where id between ? and ?", (key, key + dice.randrange(30)))
            case 1:
                database.execute("update item set tag = ? where id >= ?", (dice.randrange(3), key))
            case _:
                database.execute("replace into item values(?, ?, ?)", (key, dice.randrange(3), dice.randbytes(size)))


def transact(database, dice, can_undo):
    database.execute("begin immediate")
    change(database, dice)
    if can_undo and dice.random() < 0.3:
        database.execute("savepoint inner")
        change(database, dice)
        database.execute("rollback to inner")
    if can_undo and dice.random() < 0.15:
        database.execute("rollback")
        return
    [(number,)] = database.execute("update counter set value = value + 1 returning value").fetchall()
    say(f"intends {digest(database)}")
    database.execute("commit")
    say(f"committed {number}")


def maintain(database, dice, mode, alone):
    chores = ["vacuum", "pragma incremental_vacuum"]
    chores += [f"pragma wal_checkpoint({how})" for how in ("passive", "full", "restart", "truncate")]
    if alone:
        layout = f"pragma page_size={dice.choice([512, 1024, 4096, 65536])}; pragma auto_vacuum={dice.randrange(3)}"
        chores += [f"pragma journal_mode=delete; {layout}; vacuum; pragma journal_mode={mode}"] * 2
    database.executescript(dice.choice(chores))


def work(path, mode, seed, alone):
    dice = random.Random(seed)
    exclusive = alone and dice.random() < 0.5
    while True:
        database = connect(path, mode, dice, exclusive)
        for _ in range(dice.randrange(1, 25)):
            transact(database, dice, can_undo=mode != "off")
            if dice.random() < 0.15:
                maintain(database, dice, mode, alone)
        database.close()


def fail_at_once(arguments):
    print("Traceback in a thread:", repr(arguments.exc_value), file=sys.stderr, flush=True)
    os._exit(1)


def main(path, mode, seed):
    threading.excepthook = fail_at_once
    path = f"file:{path}"
    database = sqlite3.connect(path, isolation_level=None, uri=True)
    database.executescript(f"""
        pragma journal_mode={mode};
        begin;
        create table if not exists counter as select 0 as value;
        create table if not exists item(id integer primary key, tag, body);
        create index if not exists by_tag on item(tag);
        commit;""")
    database.close()
    if seed % 2 == 0:
        work(path, mode, seed, alone=True)
    in_child = os.fork() == 0
    threading.Thread(target=work, args=(path, mode, f"{seed} {in_child} thread", False)).start()
    work(path, mode, f"{seed} {in_child}", alone=False)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
