"""A random model over the tables of star_data, and the plain SQL that it stands for."""

from datetime import date

import pyarrow as pa
from expressions import Column, Expressions, literal
from queries import draw_query

# Each role's table, and its join.
ROLES = {
    "product": ("product", {"orders.product_id": "product_id"}),
    "buyer": ("account", {"orders.buyer_id": "account_id"}),
    "seller": ("account", {"orders.seller_id": "account_id"}),
    "country": ("country", {"buyer.country_code": "country_code"}),
    "shop": ("shop", {"orders.region": "region", "orders.shop_no": "shop_no"}),
    "band": ("band", {"orders.slot": "band_no"}),
}
SLOT = "orders.quantity % 3"  # a foreign key that is computed
HIERARCHIES = {
    "goods": ["product.family", "product.brand"],
    "places": ["country.continent", "country.country_name"],
    "time": ["orders.period", "orders.sold"],
}
PARTITIONS = [
    None,
    None,
    {"column": "sold"},
    {"column": "sold", "by": "month"},
    {"column": "sold", "by": "week", "start": date(2024, 1, 10)},
    {"column": "period", "by": "year"},
    {"column": "stamp", "by": "day"},
    {"column": "batch", "by": 20},
    {"column": "batch", "by": 7, "start": -10},
    {"column": "day_number", "by": "month", "format": "%Y%m%d"},
    {"column": "day_text", "by": "month", "format": "%d.%m.%Y"},
    {"column": "product.launched", "by": "year"},
]
TYPE_TESTS = {
    "int": pa.types.is_integer,
    "decimal": pa.types.is_decimal,
    "float": pa.types.is_floating,
    "bool": pa.types.is_boolean,
    "text": pa.types.is_string,
    "date": pa.types.is_date,
    "timestamp": pa.types.is_timestamp,
}


def describe(role, table):
    for name in table.column_names:
        type = next(type for type, test in TYPE_TESTS.items() if test(table[name].type))
        values = tuple(table[name].slice(0, 30).drop_null().to_pylist())
        yield Column(
            f"{role}.{name}", type, values, name in ("big", "fortune", "day_number") or name.endswith(("_id", "_code"))
        )


def role_of(column):
    return column.sql.partition(".")[0]


def equalities(role):
    return [f"{foreign} = {role}.{key}" for foreign, key in ROLES[role][1].items()]


class Star:
    def __init__(self, random, tables):
        self.random = random
        self.roles = [role for role in ROLES if random.random() < 0.8]
        if "buyer" not in self.roles:
            self.roles = [role for role in self.roles if role != "country"]
        self.inner = {role for role in self.roles if random.random() < 0.15}
        self.tables = {name: tables[name] for name in ["orders", *(ROLES[role][0] for role in self.roles)]}
        self.columns = list(describe("orders", tables["orders"]))
        for role in self.roles:
            self.columns += describe(role, tables[ROLES[role][0]])
        self.model = {"name": "sales", "fact": self._draw_fact(), "lookups": [self._lookup(r) for r in self.roles]}
        self._draw_dimensions()
        self._draw_measures()

    def _lookup(self, role):
        table, on = ROLES[role]
        return {"name": role, "table": table, "on": on, "join": "inner" if role in self.inner else "left"}

    def _draw_fact(self):
        random = self.random
        expressions = Expressions(random, list(self.columns))
        computed = {"period": "DATE_TRUNC('month', orders.sold)", "net": "orders.price * orders.quantity"}
        self.columns += [Column("orders.period", "date"), Column("orders.net", "decimal")]
        for index in range(random.randint(0, 3)):
            type = random.choice(self.columns).type
            sql = expressions.of(type, 2)
            if sql.endswith((")", "END")) and "." in sql:  # Two names for one value cannot both be in a group.
                computed[f"made{index}"] = sql
                self.columns.append(Column(f"orders.made{index}", type))
        fact = {"name": "orders", "computed": computed | {"slot": SLOT}}
        self.columns.append(Column("orders.slot", "int"))
        if random.random() < 0.3:
            fact["columns"] = {"price": "decimal(11,2)", "batch": "bigint", "note": "varchar"}
        if random.random() < 0.3:
            fact["filter"] = f"{expressions.condition(1)} OR orders.id % 3 = 0"
        partition = random.choice(PARTITIONS)
        if partition and ("product" in self.roles or "." not in partition["column"]):
            fact["partition"] = partition
        return fact

    def _draw_dimensions(self):
        random = self.random
        self.cuboids = []  # lists of dimensions that some cuboid is likely to hold
        by_name = {column.sql: column for column in self.columns}
        if random.random() < 0.15:
            attributes = [column for column in self.columns if column.type in ("text", "bool", "date")]
            self.cuboids = [[column] for column in attributes]
            self.model["budget"] = 10**6
            return
        hierarchies = {n: h for n, h in HIERARCHIES.items() if h[0] in by_name and random.random() < 0.6}
        levels = [level for hierarchy in hierarchies.values() for level in hierarchy]
        others = random.sample([name for name in by_name if name not in levels], 6)
        self.model |= {"dimensions": levels + others, "hierarchies": hierarchies}
        if random.random() < 0.15:
            self.cuboids = [[by_name[name]] for name in levels + others]
            self.model["budget"] = random.choice([3000, 10**6])
            return
        groups = [self._draw_group(hierarchies, others) for _ in range(random.randint(1, 2))]
        listed = [random.sample(levels + others, random.randint(1, 5)) for _ in range(random.randint(0, 2))]
        self.model |= {"aggregation_groups": groups, "cuboids": listed}
        self.cuboids = [[by_name[name] for name in names] for names in [g["include"] for g in groups] + listed]

    def _draw_group(self, hierarchies, others):
        random = self.random
        named = random.sample(list(hierarchies), min(len(hierarchies), random.randint(0, 2)))
        free = random.sample(others, random.randint(3, 4))
        group = {"include": free + [level for name in named for level in hierarchies[name]], "hierarchies": named}
        if random.random() < 0.3:
            group["mandatory"] = free[:1]
        if random.random() < 0.4:
            group["joint"] = [free[1:3]]
        if random.random() < 0.3:
            group["max_dimensions"] = random.randint(1, 3)
        return group

    def _draw_measures(self):
        random = self.random
        of_fact = Expressions(random, [column for column in self.columns if role_of(column) == "orders"])
        of_all = Expressions(random, self.columns)
        usual = [
            Column("sum(orders.big)", "int", large=True),
            Column("sum(orders.fortune)", "decimal", large=True),
            Column("sum(orders.net)", "decimal"),
            Column("count(DISTINCT orders.buyer_id)", "int"),
            Column("min(orders.note)", "text"),
            Column("max(orders.status)", "text"),
        ]
        self.stored = random.sample(usual, 3) + [random.choice([of_fact, of_all]).aggregate() for _ in range(4)]
        self.quotients = [of_fact.quotient()]
        formulas = [measure.sql for measure in self.stored] + self.quotients
        self.model["measures"] = {f"m{index}": sql for index, sql in enumerate(formulas)}

    def _joined(self, inner):
        joins = (f" {'' if r in inner else 'LEFT '}JOIN {r} ON {' AND '.join(equalities(r))}" for r in self.roles)
        return "orders" + "".join(joins)

    def teach(self, oracle):
        """Leaves in the oracle's `orders` the rows that the cube shows, with their computed columns."""
        fact = self.model["fact"]
        for role in self.roles:
            if role != ROLES[role][0]:
                oracle.execute(f"CREATE VIEW {role} AS FROM {ROLES[role][0]}")
        oracle.execute(f"CREATE OR REPLACE TABLE orders AS SELECT *, {SLOT} AS slot FROM orders")
        conditions = [fact.get("filter", "true")]
        if "start" in (partition := fact.get("partition", {})):
            conditions.append(f"(orders.{partition['column']} < {literal(partition['start'])}) IS NOT TRUE")
        computed = ", ".join(f"{sql} AS {name}" for name, sql in fact["computed"].items() if name != "slot")
        where = " AND ".join(f"({condition})" for condition in conditions)
        oracle.execute(
            f"CREATE TABLE held AS SELECT orders.*, {computed} FROM {self._joined(self.inner)} WHERE {where}"
        )
        oracle.execute("DROP TABLE orders; ALTER TABLE held RENAME TO orders")

    def _draw_joins(self, roles):
        """Returns the FROM clause, and the conditions that WHERE must add."""
        random = self.random
        source, conditions = "orders", []
        if random.random() < 0.25:
            tables = ["orders"] + [f"{ROLES[role][0]} AS {role}" for role in roles]
            return ", ".join(random.sample(tables, len(tables))), [e for role in roles for e in equalities(role)]
        for role in roles:
            table = random.choice([role, f"{ROLES[role][0]} {role}"])
            source += f" {random.choice(['JOIN', 'INNER JOIN', 'LEFT JOIN', 'LEFT OUTER JOIN'])} {table} "
            terms = [" = ".join(random.sample(each.split(" = "), 2)) for each in equalities(role)]
            chance = random.random()
            if chance < 0.3 and role in ("product", "shop"):
                source += f"USING ({', '.join(ROLES[role][1].values())})"
                continue
            if chance > 0.9:  # The rest are not the model's joins.
                near = [column for column in self.columns if role_of(column) in ("orders", role)]
                terms.append(Expressions(random, near).condition(1))
            elif chance > 0.8 and role in ("shop", "seller"):
                terms = terms[:1] if role == "shop" else ["orders.buyer_id = seller.account_id"]
            elif chance > 0.75 and role == "buyer":
                terms = ["orders.quantity = buyer.level"]
            source += "ON " + " AND ".join(terms)
        return source, conditions

    def draw_query(self):
        """A query for the cube, whose `plain_sql` is for the oracle."""
        random = self.random
        columns = random.choice(self.cuboids) if random.random() < 0.7 else random.sample(self.columns, 6)
        if random.random() < 0.2:  # A cuboid that holds a foreign key also serves the lookup's attributes.
            columns = [*columns, random.choice(self.columns)]
        if random.random() < 0.5:
            query = draw_query(random, "sales", columns, self.stored, self.quotients)
            sql = query.sql
            for name, formula in self.model["measures"].items():
                if random.random() < 0.3:
                    sql = sql.replace(f" {formula} AS", f" measure({name}) AS")
            if random.random() < 0.5:
                sql = sql.replace("orders.", "")
            plain_sql = query.plain_sql.replace("FROM sales", f"FROM {self._joined(())}")
            return query._replace(sql=sql, plain_sql=plain_sql)
        wanted = {role_of(column) for column in columns} | {role for role in self.roles if random.random() < 0.2}
        roles = [role for role in self.roles if role in wanted or (role == "buyer" and "country" in wanted)]
        stored = [m for m in self.stored if not any(f"{role}." in m.sql for role in self.roles if role not in roles)]
        source, conditions = self._draw_joins(roles)
        return draw_query(random, source, columns, stored, self.quotients, conditions)
