"""Facts as a graph: its constraints, its use in recall, and its exports."""

import networkx
import pytest
from knowing import prompt, tell, triples, values
from talk import small_talk


@pytest.mark.parametrize(
    ("link", "detail", "question", "name", "allergen"),
    [
        ("My sister is called Ines", "Ines is allergic to walnuts", "What can't my sister eat?", "Ines", "walnuts"),
        ("我妹妹叫林晓", "林晓对核桃过敏", "给我妹做蛋糕要避开什么？", "林晓", "核桃"),
    ],
)
def test_a_question_reaches_a_fact_two_hops_away(plain, store, link, detail, question, name, allergen):
    tell(plain, link, session="a")
    tell(plain, small_talk(20), session="b")
    tell(plain, detail, session="c")
    assert allergen in plain.recall(question).text
    assert f"{name} allergy: {allergen}" in prompt(plain, question)
    assert triples(plain.graph().follow("user", "sister", "allergy")) == [(name, "allergy", allergen)]


@pytest.mark.parametrize(
    ("said", "name", "alias"),
    [
        (["Margarethe goes by Greta", "Greta has asthma"], "Margarethe", "Greta"),
        (["我妹妹叫林晓", "林晓的小名叫豆豆", "豆豆有哮喘"], "林晓", "豆豆"),
    ],
)
def test_an_alias_is_the_same_entity(plain, store, said, name, alias):
    tell(plain, *said)
    assert [fact.subject for fact in plain.facts(subject=alias, slot="condition")] == [name]
    entity = plain.graph().entity(alias.upper())
    assert (entity.name, entity.aliases) == (name, [alias])


def test_an_only_relative_is_one_entity_with_or_without_the_name(plain, store):
    tell(plain, "My mum has asthma", "My mother is called Rosa")
    assert values(plain, subject="Rosa") == ["asthma"]


def test_what_the_graph_cannot_hold_waits_for_review(plain, store):
    tell(plain, "My sister is called Ines", "My mother is called Ines")
    plain.remember(slot="age", value=400, source="user", confidence=0.9)
    plain.remember(subject="Bo", slot="father", value="bo", source="user", confidence=0.9)
    assert [fact.slot for fact in plain.review()] == ["mother", "age", "father"]
    assert plain.approve(plain.review()[0].id).status == "active"


def test_graphml_is_read_back_by_networkx(plain):
    tell(plain, "我妹妹叫林晓", "林晓住在珠海", "My dad has gout")
    plain.remember(subject="A<&>\x01B", slot='odd "slot"', value="]]>\x02")
    graph = networkx.parse_graphml(plain.graph().graphml())
    label = dict(graph.nodes(data="label"))
    edges = {(label[start], slot, label[end]) for start, end, slot in graph.edges(data="slot")}
    assert edges == {("user", "sister", "林晓"), ("林晓", "city", "珠海"), ("user", "father", "user.father")}
    assert "A<&>B" in label.values()
    assert [entity.name for entity in plain.graph().around("珠海").entities] == ["林晓", "珠海"]


def test_cypher_quotes_names_and_values(plain):
    plain.remember(subject="O'Neil\\", slot="a`b", value="x'}) DETACH DELETE e;\n//")
    assert plain.graph().cypher() == (
        r"MERGE (e:Entity {id: 'O\'Neil\\'}) SET e += {`a_b`: 'x\'}) DETACH DELETE e;\n//', "
        r"`id`: 'O\'Neil\\', `label`: 'O\'Neil\\', `kind`: 'thing'};" + "\n"
    )
