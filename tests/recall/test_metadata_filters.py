import json
import operator
import random
from datetime import UTC, date, datetime

import pytest

from bethink import Memory
from bethink.errors import InputError
from bethink.items.store import ItemWrite
from bethink.records.filter_notation import parse_filter
from bethink.store.metadata import MetadataTable

STORED = {
    "a": {"tags": ["garden", "手工"], "stars": 4, "author": {"name": "Ann"}, "due": "2026-03-01T23:30:00Z"},
    "b": {"tags": "garden", "stars": 4.0, "done": True, "due": "2026-03-02T07:00:00+08:00", "mark": "*"},
    "c": {"tags": [], "stars": [1, 5], "done": None, "author": [{"name": "Ann"}, {"name": "Bo"}], "due": "never"},
    "d": {"stars": "10", "mark": "100%_\\\0", "due": "2026-03-02"},
    "e": None,
}


@pytest.fixture
def ann(store):
    with Memory(store, embedder=None) as memory:
        ann = memory.user("ann", timezone="Asia/Shanghai")
        for id, metadata in STORED.items():
            ann.add({"role": "user", "content": f"plum tree {id}7", "id": id, "metadata": metadata}, session=id)
        yield ann


def test_recall_a_prompt_and_a_listing_read_a_filter_alike(ann):
    for wanted, expected in [
        ({}, "abcde"),
        ({"tags": "garden"}, "ab"),
        ({"tags": "手工"}, "a"),
        ({"tags": "gard"}, ""),
        ({"tags": ["手工", "kitchen"]}, "a"),
        ({"tags": {"all": ["garden", "手工"]}}, "a"),
        ({"tags": {"eq": []}}, "c"),
        ({"tags": {"nin": ["手工"]}}, "bcde"),
        ({"tags": {"contains": "gard"}}, "b"),
        ({"tags": {"icontains": "GARDEN"}}, "ab"),
        ({"stars": 4}, "ab"),
        ({"stars": {"gte": 5}}, "cd"),
        ({"stars": {"$gt": 1, "$lt": 5}}, "ab"),
        ({"done": True}, "b"),
        ({"done": 1}, ""),
        ({"done": None}, "acde"),
        ({"mark": "*"}, "bd"),
        ({"mark": {"eq": "*"}}, "b"),
        ({"mark": "100%_\\\0"}, "d"),
        ({"mark": "\ud800"}, ""),
        ({"author.name": "Ann", "tags": "garden"}, "a"),
        ({"author": {"eq": {"name": "Bo"}}}, "c"),
        ({"due": {"gt": "2026-03-01T23:15:00Z"}}, "a"),
        ({"due": {"gte": date(2026, 3, 2), "lt": "2026-03-02 07:15"}}, "bd"),
        ({"OR": [{"done": True}, {"author.name": "Bo"}]}, "bc"),
        ({"NOT": [{"done": True}, {"author.name": "Bo"}]}, "ade"),
        ({"$and": [{"stars": {"$in": [4, 5]}}, {"$not": {"tags": "garden"}}]}, "c"),
    ]:
        hits = ann.recall("plum tree", metadata=wanted).hits
        assert "".join(sorted(hit.session for hit in hits)) == expected, wanted
        assert "".join(message.session for message in ann.messages(metadata=wanted)) == expected, wanted
    prompt = str(ann.context("Which plum tree?", filters={"metadata": {"stars": {"gte": 5}}}).messages)
    assert [f"tree {name}7" in prompt for name in "acde"] == [False, True, True, False]


def test_a_filtered_listing_has_pages_and_words(memory):
    mei = memory.user("mei")
    rows = [{"role": "user", "content": f"{'pear' if n % 2 else 'plum'} {n}", "metadata": {"n": n}} for n in range(450)]
    mei.add(rows, transcript=False)
    wanted = {"OR": [{"n": {"lt": 2}}, {"n": {"gt": 446}}]}

    def numbers(**page):
        return [message.metadata["n"] for message in mei.messages(metadata=wanted, **page)]

    assert (numbers(first=3), numbers(last=4), numbers(words="pear")) == (
        [0, 1, 447],
        [1, 447, 448, 449],
        [1, 447, 449],
    )
    assert numbers(after=mei.messages(first=2)[1].id, first=2) == [447, 448]


def nested(levels):
    return {"NOT": nested(levels - 1)} if levels else {"n": 1}


def test_a_filter_that_is_not_valid_is_refused_even_if_nothing_is_stored(memory):
    endless = {}
    endless["AND"] = [endless]
    nobody = memory.user("nobody")
    for wanted, cause in [
        ({"stars": {"between": [3, 4]}}, "'stars' has the unknown operator 'between'.*gte"),
        ({"stars": {">=": 3}}, "unknown operator '>='"),
        ({"author": {"name": "Ann"}}, "write 'author.name'"),
        ({"stars": {}}, "no operator"),
        ({"$gt": 3}, "where a key"),
        ({"OR": {"stars": 4}}, "OR takes a list"),
        ({"OR": []}, "one or more"),
        ({"AND": ["stars"]}, "must be a dict"),
        ({"tags": {"in": "garden"}}, "needs a list"),
        ({"tags": {"contains": ["a"]}}, "use in or all"),
        ({"tags": {"exists": "no"}}, "true or false"),
        ({"stars": {"gt": None}}, "needs a number"),
        ({"day": date(2026, 1, 1)}, "'day'.*must be text"),
        ({"stars": float("nan")}, "finite"),
        ({4: "stars"}, "key must be text"),
        ("stars=4", "must be a dict"),
        (nested(10), "10 deep"),
        (endless, "10 deep"),
        ({"n": {"eq": endless}}, "10 deep"),
        ({"OR": [{"n": n} for n in range(100)]}, "100 conditions"),
        ({"n": list(range(10_001))}, "10,000 values"),
    ]:
        with pytest.raises(InputError, match=cause):
            nobody.recall("plum tree", metadata=wanted)
        with pytest.raises(InputError, match=cause):
            nobody.context("plum tree", filters={"metadata": wanted})
        with pytest.raises(InputError, match=cause):
            nobody.messages(metadata=wanted)
    for largest in (nested(9), {"OR": [{"n": n} for n in range(99)]}, {"n": list(range(10_000))}):
        assert nobody.messages(metadata=largest) == []


SCALARS = [
    0,
    1,
    2.0,
    2.5,
    -3,
    True,
    False,
    None,
    "",
    "1",
    "art",
    "Art",
    "party",
    "手工",
    "2026-03-02",
    "2026-03-01T23:00Z",
]
KEYS = ["a", "b", "c.d"]
ORDERS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def draw_metadata(chance):
    def value():
        return chance.choice(SCALARS) if chance.random() < 0.6 else chance.sample(SCALARS, chance.randrange(4))

    drawn = {"a": value(), "b": value(), "c": {"d": value()}}
    return {key: value for key, value in drawn.items() if chance.random() < 0.8}


def draw_filter(chance, depth=0):
    if depth < 3 and chance.random() < 0.4:
        group = chance.choice(["AND", "OR", "NOT", "$and", "$or", "$not"])
        return {group: [draw_filter(chance, depth + 1) for _ in range(chance.randint(1, 3))]}
    some, dollar = chance.sample(SCALARS, chance.randrange(3)), chance.choice(["", "$"])
    bounds = chance.choice([[0, 1, 2.5, "2"], ["2026-03-02", "2026-03-02T06:00+08:00"], ["art", "b"]])
    operators = [
        {chance.choice(["eq", "ne"]): chance.choice([*SCALARS, some])},
        {chance.choice(["in", "nin", "all"]): some},
        {chance.choice(["contains", "icontains"]): chance.choice(["art", "工", "手工"])},
        {"exists": chance.random() < 0.5},
        {name: chance.choice(bounds) for name in chance.sample(list(ORDERS), chance.randint(1, 2))},
    ]
    chosen = [{dollar + name: operand for name, operand in one.items()} for one in operators]
    return {key: chance.choice([*chosen, chance.choice(SCALARS)]) for key in chance.sample(KEYS, chance.randint(1, 2))}


def reference(wanted, metadata):
    """What the guide says of filters, for one object at a time."""
    groups = {"and": all, "or": any, "not": lambda results: not any(results)}
    for key, asked in wanted.items():
        if group := groups.get(key.lower().lstrip("$")):
            passed = group([reference(one, metadata) for one in asked])
        else:
            value = metadata.get("c", {}).get("d") if key == "c.d" else metadata.get(key)
            passed = meets(value, asked if isinstance(asked, dict) else {"eq": asked})
        if not passed:
            return False
    return True


def meets(value, asked):
    asked = {name.lstrip("$"): operand for name, operand in asked.items()}
    candidates = [value, *value] if isinstance(value, list) else [value]

    def has(operand):
        return any(json.dumps(one) == json.dumps(operand) for one in candidates)

    def contains(text, fold):
        if isinstance(value, list):
            return fold(text) in [fold(one) for one in value if isinstance(one, str)]
        return isinstance(value, str) and fold(text) in fold(value)

    if asked.keys() <= ORDERS.keys():
        return any(all(ordered(one, name, bound) for name, bound in asked.items()) for one in candidates)
    ((name, operand),) = asked.items()
    return {
        "eq": lambda: has(operand),
        "ne": lambda: not has(operand),
        "in": lambda: any(map(has, operand)),
        "nin": lambda: not any(map(has, operand)),
        "all": lambda: all(map(has, operand)),
        "contains": lambda: contains(operand, str),
        "icontains": lambda: contains(operand, str.lower),
        "exists": lambda: (value is not None) == operand,
    }[name]()


def ordered(value, name, bound):
    def as_time(text):
        at = datetime.fromisoformat(text)
        return at if at.tzinfo else at.replace(tzinfo=UTC)

    if bound in ("art", "b"):
        return isinstance(value, str) and ORDERS[name](value, bound)
    read = as_time if str(bound).startswith("2026") else float
    try:
        return not isinstance(value, bool) and ORDERS[name](read(value), read(bound))
    except (TypeError, ValueError):
        return False


def test_filters_agree_with_a_plain_reference_as_the_table_grows():
    chance, table, stored, texts, outcomes = random.Random(7), MetadataTable(), [], [], []
    for _ in range(40):
        stored += [draw_metadata(chance) for _ in range(2)]
        texts = [json.dumps(metadata) if metadata else None for metadata in stored]
        for wanted in [{"a": {"gt": 0}}, *(draw_filter(chance) for _ in range(10)), {"a": {"gt": 0}}]:
            expected = [reference(wanted, metadata) for metadata in stored]
            assert table.passing(parse_filter(wanted, UTC), texts).tolist() == expected, wanted
            outcomes += expected
    assert 0.2 < sum(outcomes) / len(outcomes) < 0.8


@pytest.mark.slow
def test_recall_listing_and_items_agree_with_the_reference(opened, store):
    chance, memory = random.Random(11), opened(store, embedder=None)
    mei, items = memory.user("mei"), memory.items(user_at=0)
    stored = {f"k{number}": draw_metadata(chance) for number in range(25)}
    for key, metadata in stored.items():
        mei.add({"role": "user", "content": f"plum tree {key}", "metadata": metadata}, session=key)
    items.write(ItemWrite(("mei",), key, metadata) for key, metadata in stored.items())
    for _ in range(60):
        wanted = draw_filter(chance)
        expected = {key for key, metadata in stored.items() if reference(wanted, metadata)}
        assert {hit.session for hit in mei.recall("plum tree", budget=4000, metadata=wanted).hits} == expected, wanted
        assert {message.session for message in mei.messages(metadata=wanted)} == expected, wanted
        assert {item.key for item in items.search(("mei",), filter=wanted, limit=99)} == expected, wanted
