"""What the tagger can say of a token. The shipped weights depend on the order of each list."""

POSITIONS = ("outside", "only", "first", "inner", "last")
"""Where a token stands in a marked stretch."""

VALUE_SLOTS = (
    *("name", "alias", "city", "address", "employer", "occupation", "school", "age", "birthday", "origin", "language"),
    *("allergy", "diet", "condition", "medication", "likes", "dislikes", "owns", "plan", "tier", "family", "trait"),
    "pet",
)
SLOTS = (*VALUE_SLOTS, "relative", "person")
PEOPLE = ("relative", "person", "pet")
"""These mark the words for somebody other than the writer."""

CHANGES = ("plain", "new", "ended", "ends")
"""A value is stated, replaces another, or no longer holds. `ends` marks words that end one without naming it."""

MOODS = ("said", "fiction", "unsure", "playing", "real")
"""`playing` begins a role-play, and `real` leaves it."""

POINTER_WIDTH = 24
HEADS = {
    "position": len(POSITIONS),
    "slot": len(SLOTS),
    "change": len(CHANGES),
    "mood": len(MOODS),
    "news": len(VALUE_SLOTS),
    "query": POINTER_WIDTH,
    "key": POINTER_WIDTH,
}
"""How the network's outputs for a token are divided. A value's query is matched with the key of whom it is about."""
