"""An agent's loop in each protocol, written on the real SDKs as their users write it."""

import anthropic
import openai

PROTOCOLS = ("chat", "responses", "messages")
_SCHEMA = {"type": "object", "properties": {"page": {"type": "integer"}}}


def client_for(protocol, root, key="none", **options):
    """`root` is a server's URL without `/v1`."""
    if protocol == "messages":
        return anthropic.Anthropic(base_url=root, api_key=key, max_retries=0, **options)
    return openai.OpenAI(base_url=f"{root}/v1", api_key=key, max_retries=0, **options)


class Agent:
    """Keeps one conversation's transcript, and answers each tool call with `result`."""

    def __init__(self, protocol, client, *, stream=True, tools=False, system=None, model="small", **options):
        self.history, self.result = [], "The page says 7741."
        self.protocol, self.client, self.stream, self.tools, self.system = protocol, client, stream, tools, system
        self.options = {"model": model, **options}

    def say(self, content):
        """Return the model's last words."""
        self.history.append({"role": "user", "content": content})
        while True:
            text, results = getattr(self, f"_{self.protocol}")()
            if not results:
                return text
            self.history += results

    def _chat(self):
        lead = [{"role": "system", "content": self.system}] if self.system else []
        tools = (
            {"tools": [{"type": "function", "function": {"name": "read", "parameters": _SCHEMA}}]} if self.tools else {}
        )
        request = {
            "messages": [*lead, *self.history],
            "safety_identifier": "mei",
            "max_tokens": 8,
            **tools,
            **self.options,
        }
        if self.stream:
            with self.client.chat.completions.stream(**request) as stream:
                message = stream.until_done().current_completion_snapshot.choices[0].message
        else:
            message = self.client.chat.completions.create(**request).choices[0].message
        calls = [
            {"id": call.id, "type": "function", "function": {"name": "read", "arguments": call.function.arguments}}
            for call in message.tool_calls or ()
        ]
        fields = {"tool_calls": calls, "reasoning_content": getattr(message, "reasoning_content", None)}
        self.history.append({"role": "assistant", "content": message.content} | {k: v for k, v in fields.items() if v})
        return message.content, [{"role": "tool", "tool_call_id": call["id"], "content": self.result} for call in calls]

    def _responses(self):
        request = {"input": self.history, "safety_identifier": "mei", "max_output_tokens": 8, **self.options}
        request |= {"instructions": self.system} if self.system else {}
        request |= {"tools": [{"type": "function", "name": "read", "parameters": _SCHEMA}]} if self.tools else {}
        if self.stream:
            with self.client.responses.stream(**request) as stream:
                response = stream.get_final_response()
        else:
            response = self.client.responses.create(**request)
        self.history += response.output
        calls = [item.call_id for item in response.output if item.type == "function_call"]
        return response.output_text, [
            {"type": "function_call_output", "call_id": id, "output": self.result} for id in calls
        ]

    def _messages(self):
        request = {"messages": self.history, "metadata": {"user_id": "mei"}, "max_tokens": 8, **self.options}
        request |= {"system": self.system} if self.system else {}
        request |= {"tools": [{"name": "read", "input_schema": _SCHEMA}]} if self.tools else {}
        if self.stream:
            with self.client.messages.stream(**request) as stream:
                message = stream.get_final_message()
        else:
            message = self.client.messages.create(**request)
        self.history.append({"role": "assistant", "content": message.content})
        calls = [block.id for block in message.content if block.type == "tool_use"]
        results = [{"type": "tool_result", "tool_use_id": id, "content": self.result} for id in calls]
        text = "".join(block.text for block in message.content if block.type == "text")
        return text, [{"role": "user", "content": results}] if results else []
