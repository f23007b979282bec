// Holds a streamed conversation with the SDK's defaults. Arguments: a provider, a model, and what the user says.
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import { type ModelMessage, stepCountIs, streamText, tool } from "ai";
import { z } from "zod";

globalThis.AI_SDK_LOG_WARNINGS = false;
const [provider, name, ...said] = process.argv.slice(2);
const settings = { baseURL: process.env.PROXY, apiKey: process.env.BETHINK_KEY, headers: { "X-Bethink-User": "mei" } };
const model = provider === "anthropic" ? createAnthropic(settings)(name) : createOpenAI(settings)(name);
const tools = { read: tool({ inputSchema: z.object({ page: z.number(), of: z.string() }), execute: async () => "7741" }) };
const messages: ModelMessage[] = [];

for (const content of said) {
  messages.push({ role: "user", content });
  const result = streamText({
    model,
    system: "Be brief.",
    messages,
    ...(process.env.TOOLS ? { tools, stopWhen: stepCountIs(5) } : { maxOutputTokens: 8 }),
    onError: ({ error }) => {
      console.error(error);
      process.exitCode = 1;
    },
  });
  console.log(JSON.stringify(await result.text));
  messages.push(...(await result.response).messages);
}
