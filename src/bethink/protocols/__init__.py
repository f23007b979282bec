"""The three protocols of chat models: OpenAI's chat completions and Responses, and Anthropic's Messages.

Memory stores and fits chat messages. A codec reads its protocol into them, and writes them back. Nothing here does I/O.
"""

from bethink.protocols.codec import Codec, Prompt, Protocol
from bethink.protocols.detection import CHAT, CODECS, MESSAGES, RESPONSES, codec_named
from bethink.protocols.replies import Reply

__all__ = ["CHAT", "CODECS", "MESSAGES", "RESPONSES", "Codec", "Prompt", "Protocol", "Reply", "codec_named"]
