import pytest

from bethink.models.overflow import overflow_in

REFUSALS = [
    ("This model's maximum context length is 8192 tokens. However, your messages resulted in 9100 tokens.", 9100, 8192),
    (
        "maximum context length is 4096 tokens. You requested 6000 (5000 in the messages, 1000 in the completion)",
        5000,
        4096,
    ),
    ("maximum context length is 8192 tokens and your request has 512 input tokens (32000 > 8192 - 512)", 512, 8192),
    ("Input tokens exceed the configured limit of 272,000 tokens. Your messages resulted in 297,006", 297_006, 272_000),
    ("prompt is too long: 215000 tokens > 200000 maximum", 215_000, 200_000),
    ("input length and `max_tokens` exceed context limit: 197000 + 21333 > 200000", 197_000, 200_000),
    ("Your request exceeded model token limit: 262144 (requested: 265424)", None, 262_144),
    ("This model's maximum prompt length is 131072 but the request contains 537812 tokens.", 537_812, 131_072),
    ("The input token count (1196265) exceeds the maximum number of tokens allowed (1048575).", 1_196_265, 1_048_575),
    ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", 9000, 8192),
    ("request (700 tokens) exceeds the available context size (512 tokens), try increasing it", 700, 512),
    ("Prompt contains 40000 tokens, too large for model with 32768 maximum context length", 40_000, 32_768),
    ("prompt token count of 70000 exceeds the limit of 64000", 70_000, 64_000),
    ("Range of input length should be [1, 30720]", None, 30_720),
    ("the model is loaded with context length of only 4096 tokens", None, 4096),
    ("Input length (9000) exceeds the maximum context length (8192)", None, 8192),
    ("Input length 9000 exceeds the maximum allowed", None, None),
    ("prompt too long; exceeded max context length by 900 tokens", None, None),
    ("Prompt exceeds max length", None, None),
    ("Please reduce the length of the messages or completion.", None, None),
    ("Input is too long for requested model.", None, None),
    ("输入长度超过模型上限", None, None),
]
OTHERS = [
    "max_tokens: 32000 > 8192, which is the maximum allowed number of output tokens",
    "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.",
    "Invalid 'tools[0].function.name': string too long. Expected a string with maximum length 64",
    "messages.1.content.0.image.source.base64: image exceeds 5 MB maximum",
]


def test_each_providers_refusal_gives_the_sizes_that_it_states():
    found = [(words, overflow_in(400, words, None)) for words, _, _ in REFUSALS]
    assert [(words, refusal.prompt_tokens, refusal.window) for words, refusal in found if refusal] == REFUSALS


@pytest.mark.parametrize("words", OTHERS)
def test_another_refusal_is_no_overflow(words):
    assert overflow_in(400, words, None) is None


def test_a_rate_limit_is_no_overflow():
    assert overflow_in(429, "Too many tokens, please wait before trying again.", None) is None
