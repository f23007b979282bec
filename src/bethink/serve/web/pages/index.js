// Every page, in the order of the menu, and which keys may open it.

import { may, me } from "../core/api.js";
import { t } from "../core/language.js";
import { audit } from "./audit.js";
import { cases } from "./cases.js";
import { chat } from "./chat.js";
import { conversation } from "./conversation.js";
import { data } from "./data.js";
import { facts } from "./facts.js";
import { grading } from "./grading.js";
import { graph } from "./graph.js";
import { inspector } from "./inspector.js";
import { knowledge } from "./knowledge.js";
import { profile } from "./profile.js";
import { quality } from "./quality.js";
import { reference } from "./reference.js";
import { review } from "./review.js";
import { sessions } from "./sessions.js";
import { system } from "./system.js";
import { users } from "./users.js";

const page = (show, icon, title, about, more) => ({ show, icon, title, about, allowed: () => true, ...more });
const measuring = (more) => page(quality, "quality", () => t("Quality"), () => t("Whether memory is helping, measured on real turns."), more);
const sampling = (more) => page(grading, "grading", () => t("Grading"), () => t("Say whether a sampled turn's prompt held what its question needed."), more);

export const TENANT_PAGES = {
  users: page(users, "users", () => t("Users"), () => t("Everyone whom this tenant remembers."), { allowed: () => !me.user }),
  knowledge: page(knowledge, "knowledge", () => t("Knowledge bases"), () => t("Documents and proven fixes that users share."), { allowed: () => !me.user }),
  quality: measuring({ allowed: may.admin }),
  grading: sampling({ allowed: may.admin }),
  system: page(system, "system", () => t("Jobs and storage"), () => t("Background work, failures, and where the data is."), { allowed: () => may.admin() || me.store_wide }),
  api: page(reference, "api", () => t("API reference"), () => t("Every REST operation of this server."), { open: true }),
};

export const USER_PAGES = {
  sessions: page(sessions, "sessions", () => t("Sessions"), () => t("Every conversation and its summary, the latest first.")),
  conversation: page(conversation, "sessions", () => t("Conversation"), () => t("One session, as it is stored."), { under: "sessions" }),
  profile: page(profile, "profile", () => t("Profile"), () => t("The user's own sentences that will matter later, and their standing instructions.")),
  facts: page(facts, "facts", () => t("Facts"), () => t("What is believed, since when, and on whose word.")),
  graph: page(graph, "graph", () => t("Graph"), () => t("The people, places and things in the facts, and how they are related.")),
  cases: page(cases, "cases", () => t("Cases"), () => t("Problems that were reported, and what was tried.")),
  review: page(review, "review", () => t("Review"), () => t("Facts that are in doubt or in conflict, and wait for a decision.")),
  audit: page(audit, "audit", () => t("Audit trail"), () => t("Every decision and deletion, the latest first.")),
  inspector: page(inspector, "search", () => t("Inspector"), () => t("Ask a question, and see the prompt that it would get. Nothing is stored.")),
  chat: page(chat, "chat", () => t("Chat"), () => t("Talk through the proxy as this user, with each prompt beside the reply.")),
  quality: measuring(),
  grading: sampling({ under: "quality", allowed: () => !me.user }),
  data: page(data, "data", () => t("Data"), () => t("Import, export, reset and erase. A dry run always comes first.")),
};

export function pageAt({ user, page: name }) {
  const pages = user === undefined ? TENANT_PAGES : USER_PAGES;
  return Object.hasOwn(pages, name) ? pages[name] : undefined;
}
