"""A TPC-C-style terminal on SQLite: its nine tables and five transactions, with no keying or thinking time.

It knows nothing of Sherd. perf/tpcc.py runs it, and gives it one line for each turn: a seed and a number of decks. It
answers with a line of JSON that has each transaction's time in seconds, by type.
"""

import json
import random
import sqlite3
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

DISTRICTS = 10
# One deck of the standard mix.
MIX = {"New-Order": 45, "Payment": 43, "Order-Status": 4, "Delivery": 4, "Stock-Level": 4}
SYLLABLES = ["BAR", "OUGHT", "ABLE", "PRI", "PRES", "ESE", "ANTI", "CALLY", "ATION", "EING"]
# Money is in cents, and rates in hundredths of a percent.
SCHEMA = """
create table warehouse(w integer primary key, name, address, tax, ytd);
create table district(w, d, name, address, tax, ytd, next_order, primary key(w, d));
create table customer(w, d, c, first, last, address, credit, discount, balance, ytd, payments, deliveries, data,
                      primary key(w, d, c));
create index customer_by_name on customer(w, d, last, first);
create table history(customer_w, customer_d, c, w, d, time, amount, data);
create table orders(w, d, o, c, time, carrier, lines, all_local, primary key(w, d, o)) without rowid;
create index orders_by_customer on orders(w, d, c, o);
create table new_order(w, d, o, primary key(w, d, o)) without rowid;
create table order_line(w, d, o, line, item, supplier, delivered, quantity, amount, info,
                        primary key(w, d, o, line)) without rowid;
create table item(item integer primary key, name, price, data);
create table stock(w, item, quantity, infos, ytd, orders, remote_orders, data, primary key(w, item));
"""


@dataclass(frozen=True)
class Scale:
    warehouses: int = 1
    items: int = 100_000
    # In each district.
    customers: int = 3000


def last_name(number: int) -> str:
    return "".join(SYLLABLES[int(digit)] for digit in f"{number:03}")


def populate(path: str, scale: Scale) -> None:
    dice = random.Random(0)
    database = sqlite3.connect(path)
    database.executescript(SCHEMA)

    def text(least: int, most: int) -> str:
        return dice.randbytes(dice.randint(least, most) // 2).hex()

    def insert(table: str, *rows: Iterable[Any]) -> None:
        for row in map(tuple, rows):
            database.execute(f"insert into {table} values({','.join('?' * len(row))})", row)

    items = range(1, scale.items + 1)
    insert("item", *((item, text(14, 24), dice.randint(100, 10_000), text(26, 50)) for item in items))
    paid = 1000 * scale.customers
    for w in range(1, scale.warehouses + 1):
        insert("warehouse", (w, text(6, 10), text(41, 71), dice.randint(0, 2000), paid * DISTRICTS))
        insert("stock", *((w, item, dice.randint(10, 100), text(240, 240), 0, 0, 0, text(26, 50)) for item in items))
        for d in range(1, DISTRICTS + 1):
            insert("district", (w, d, text(6, 10), text(41, 71), dice.randint(0, 2000), paid, scale.customers + 1))
            customers = list(range(1, scale.customers + 1))
            for c in customers:
                names = text(8, 16), last_name(c - 1 if c <= 1000 else skewed(dice, 255, 0, 999))
                terms = "BC" if dice.random() < 0.1 else "GC", dice.randint(0, 5000)
                insert("customer", (w, d, c, *names, text(57, 87), *terms, -1000, 1000, 1, 0, text(300, 500)))
                insert("history", (w, d, c, w, d, 0, 1000, text(12, 24)))
            dice.shuffle(customers)
            for o, c in enumerate(customers, 1):
                is_new, lines = o > scale.customers * 0.7, dice.randint(5, 15)
                insert("orders", (w, d, o, c, 0, None if is_new else dice.randint(1, 10), lines, 1))
                insert("new_order", *[(w, d, o)] * is_new)
                for line in range(1, lines + 1):
                    state = (None, 5, dice.randint(1, 999_999)) if is_new else (0, 5, 0)
                    insert("order_line", (w, d, o, line, dice.choice(items), w, *state, text(24, 24)))
    database.commit()
    database.close()


def skewed(dice: random.Random, spread: int, least: int, most: int) -> int:
    """The specification's NURand."""
    return (dice.randint(0, spread) | dice.randint(least, most)) % (most - least + 1) + least


class Terminal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.run = database.execute
        self.dice = random.Random()
        counts = "(select max(w) from warehouse), (select max(item) from item), (select max(c) from customer)"
        self.scale = Scale(*self.one(f"select {counts}"))
        # Counted and not read from a clock, so that every contender ends with the same rows.
        self.now = 0
        self.w = self.d = 1

    def one(self, statement: str, *values: Any) -> Any:
        return self.run(statement, values).fetchone()

    def warehouse(self, remote_chance: float) -> int:
        if self.scale.warehouses == 1 or self.dice.random() >= remote_chance:
            return self.w
        return self.dice.choice([w for w in range(1, self.scale.warehouses + 1) if w != self.w])

    def customer(self, w: int, d: int) -> int:
        if self.dice.random() >= 0.6:
            return skewed(self.dice, 1023, 1, self.scale.customers)
        name = last_name(skewed(self.dice, 255, 0, min(999, self.scale.customers - 1)))
        found = self.run("select c from customer where w=? and d=? and last=? order by first", (w, d, name)).fetchall()
        return int(found[(len(found) - 1) // 2][0])

    def new_order(self) -> None:
        w, d, c = self.w, self.d, skewed(self.dice, 1023, 1, self.scale.customers)
        lines = [
            (skewed(self.dice, 8191, 1, self.scale.items), self.warehouse(0.01), self.dice.randint(1, 10))
            for _ in range(self.dice.randint(5, 15))
        ]
        if self.dice.random() < 0.01:
            lines[-1] = (0, w, 1)
        self.run("begin immediate")
        self.one("select tax from warehouse where w=?", w)
        _, o = self.one("select tax, next_order from district where w=? and d=?", w, d)
        self.one("update district set next_order=? where w=? and d=?", o + 1, w, d)
        self.one("select discount, last, credit from customer where w=? and d=? and c=?", w, d, c)
        all_local = all(supplier == w for _, supplier, _ in lines)
        self.one("insert into orders values(?,?,?,?,?,null,?,?)", w, d, o, c, self.now, len(lines), all_local)
        self.one("insert into new_order values(?,?,?)", w, d, o)
        for line, (item, supplier, quantity) in enumerate(lines, 1):
            if not (found := self.one("select price, name, data from item where item=?", item)):
                self.run("rollback")
                return
            held, infos, _ = self.one("select quantity, infos, data from stock where w=? and item=?", supplier, item)
            left = held - quantity + (91 if held - quantity < 10 else 0)
            changes = "quantity=?, ytd=ytd+?, orders=orders+1, remote_orders=remote_orders+?"
            self.one(f"update stock set {changes} where w=? and item=?", left, quantity, supplier != w, supplier, item)
            row = w, d, o, line, item, supplier, quantity, quantity * found[0], infos[24 * (d - 1) : 24 * d]
            self.one("insert into order_line values(?,?,?,?,?,?,null,?,?,?)", *row)
        self.run("commit")

    def payment(self) -> None:
        w, d, amount = self.w, self.d, self.dice.randint(100, 500_000)
        home = self.warehouse(0.15)
        home_d = d if home == w else self.dice.randint(1, DISTRICTS)
        self.run("begin immediate")
        self.one("update warehouse set ytd=ytd+? where w=?", amount, w)
        warehouse, _ = self.one("select name, address from warehouse where w=?", w)
        self.one("update district set ytd=ytd+? where w=? and d=?", amount, w, d)
        district, _ = self.one("select name, address from district where w=? and d=?", w, d)
        key = home, home_d, self.customer(home, home_d)
        where = "where w=? and d=? and c=?"
        credit, data, *_ = self.one(f"select credit, data, first, last, address, balance from customer {where}", *key)
        self.one(f"update customer set balance=balance-?, ytd=ytd+?, payments=payments+1 {where}", amount, amount, *key)
        if credit == "BC":
            self.one(f"update customer set data=? {where}", f"{key} {w} {d} {amount} {data}"[:500], *key)
        self.one("insert into history values(?,?,?,?,?,?,?,?)", *key, w, d, self.now, amount, f"{warehouse} {district}")
        self.run("commit")

    def order_status(self) -> None:
        self.run("begin")
        key = self.w, self.d, self.customer(self.w, self.d)
        self.one("select balance, first, last from customer where w=? and d=? and c=?", *key)
        o, *_ = self.one("select o, time, carrier from orders where w=? and d=? and c=? order by o desc limit 1", *key)
        self.run("select * from order_line where w=? and d=? and o=?", (self.w, self.d, o)).fetchall()
        self.run("commit")

    def delivery(self) -> None:
        carrier, where = self.dice.randint(1, 10), "where w=? and d=? and o=?"
        self.run("begin immediate")
        for d in range(1, DISTRICTS + 1):
            [o] = self.one("select min(o) from new_order where w=? and d=?", self.w, d)
            if o is None:
                continue
            key = self.w, d, o
            self.one(f"delete from new_order {where}", *key)
            [c] = self.one(f"select c from orders {where}", *key)
            self.one(f"update orders set carrier=? {where}", carrier, *key)
            self.one(f"update order_line set delivered=? {where}", self.now, *key)
            [total] = self.one(f"select sum(amount) from order_line {where}", *key)
            changes = "balance=balance+?, deliveries=deliveries+1"
            self.one(f"update customer set {changes} where w=? and d=? and c=?", total, self.w, d, c)
        self.run("commit")

    def stock_level(self) -> None:
        self.run("begin")
        [o] = self.one("select next_order from district where w=? and d=?", self.w, self.d)
        recent = "select item from order_line where w=?1 and d=?2 and o >= ?3 - 20 and o < ?3"
        count = f"select count(*) from stock where w=?1 and item in ({recent}) and quantity < ?4"
        self.one(count, self.w, self.d, o, self.dice.randint(10, 20))
        self.run("commit")

    def play(self, seed: int, decks: int) -> dict[str, list[float]]:
        bodies = self.new_order, self.payment, self.order_status, self.delivery, self.stock_level
        transactions: dict[str, Callable[[], None]] = dict(zip(MIX, bodies, strict=True))
        times: dict[str, list[float]] = {name: [] for name in MIX}
        self.dice.seed(seed)
        for _ in range(decks):
            for name in self.dice.sample(list(MIX), counts=list(MIX.values()), k=sum(MIX.values())):
                self.w, self.d = self.dice.randint(1, self.scale.warehouses), self.dice.randint(1, DISTRICTS)
                self.now += 1
                began = time.perf_counter()
                transactions[name]()
                times[name].append(time.perf_counter() - began)
        return times


def main() -> None:
    path, journal_mode, synchronous = sys.argv[1:]
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(f"pragma journal_mode={journal_mode}; pragma synchronous={synchronous}")
    terminal = Terminal(database)
    for line in sys.stdin:
        print(json.dumps(terminal.play(*map(int, line.split()))), flush=True)
    database.close()


if __name__ == "__main__":
    main()
