"""Checks that PostgreSQL ranks the recall sets as SQLite does, on a copy made by `migrate`."""

import sys
import time
import uuid

import psycopg
from corpus import arguments, read_sets, stocked
from sqlalchemy import make_url

from bethink import Memory
from bethink.evaluate.sets import Conversation

BUDGETS = (500, 2000)


def answers(memory: Memory, name: str, conversations: list[Conversation]) -> list[list]:
    found = []
    for conversation in conversations:
        scope = memory.user(conversation.id, tenant=name)
        for question in conversation.questions:
            recalled = [scope.recall(question.text, budget=budget, now=question.at) for budget in BUDGETS]
            if any(one.degraded or one.pending for one in recalled):
                sys.exit("some vectors are missing, so this would not compare the whole ranker")
            found.append([(one.text, [(hit.id, hit.score) for hit in one.hits]) for one in recalled])
    return found


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("postgres", help="a postgresql:// URL, in whose database a schema is made and then dropped")
    given = parser.parse_args()
    sets, schema, differing = read_sets(given.folder), f"parity_{uuid.uuid4().hex}", 0
    url = make_url(given.postgres).update_query_dict({"options": f"-csearch_path={schema}"}).render_as_string(False)
    settings = {"background": False}
    with psycopg.connect(given.postgres, autocommit=True) as admin, Memory(stocked(sets), settings=settings) as old:
        admin.execute(f"CREATE SCHEMA {schema}")
        try:
            start = time.perf_counter()
            done = old.migrate(url)
            print(f"migrated {done.messages:,} messages in {time.perf_counter() - start:.1f} s")
            with Memory(url, settings=settings) as new:
                for name, conversations in sets.items():
                    pairs = zip(answers(old, name, conversations), answers(new, name, conversations), strict=True)
                    same = [a == b for a, b in pairs]
                    differing += same.count(False)
                    print(f"{name}: {sum(same)} of {len(same)} questions have the same hits, scores and text")
        finally:
            admin.execute(f"DROP SCHEMA {schema} CASCADE")
    sys.exit(bool(differing))


if __name__ == "__main__":
    main()
