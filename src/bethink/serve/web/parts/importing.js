// Importing a file, which a user's page and the tenant's both offer.

import { fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { t, told } from "../core/language.js";
import { redraw } from "../core/router.js";
import { rehearse } from "./dialogs.js";
import { counts } from "./receipts.js";
import { button, card, checkbox, field, problem, select } from "./widgets.js";

const MOST_LISTED = 8;
const ENCODINGS = ["gb18030", "big5", "shift_jis", "cp949", "cp1252"];

export function importing(view) {
  const { user, upload } = view;
  const file = h("input", { type: "file" });
  const other = h("input", { placeholder: user ?? "me" });
  const revive = checkbox(t("Take messages that were erased here earlier"));
  const encoding = select({}, [["", "UTF-8, UTF-16"], ...ENCODINGS.map((name) => [name, name.toUpperCase()])]);
  const dates = select({}, [["", t("As the file shows")], ["day", t("Day first: 31/01/2024")], ["month", t("Month first: 01/31/2024")], ["year", t("Year first: 24/01/31")]]);
  const [columns, roles] = [h("input", { placeholder: "user=customer_ref, role=direction" }), h("input", { placeholder: "inbound=user, outbound=assistant" })];
  const report = h("div", { role: "alert" });

  function options() {
    const pairs = ({ value }) => value.split(/[,，]/).map((pair) => pair.trim()).filter(Boolean);
    return {
      [user === undefined ? "default_user" : "source_user"]: other.value.trim() || undefined,
      revive: revive.control.checked,
      encoding: encoding.value || undefined,
      day_first: { day: true, month: false }[dates.value],
      year_first: dates.value === "year",
      columns: pairs(columns),
      roles: pairs(roles),
    };
  }

  async function start() {
    const [chosen, asked] = [file.files[0], options()];
    fill(report);
    try {
      if (!chosen) throw new Error(t("Choose a file first."));
      const dry = { ...(await upload(chosen, { ...asked, dry_run: true })), commit: () => upload(chosen, asked) };
      const words = { title: t("Import {name}", { name: chosen.name }), confirm: t("Import") };
      if (await rehearse(view, dry, { ...words, reach: { exact: true }, describe, matters: ({ stored, items }) => stored + items > 0 })) redraw();
    } catch (error) {
      fill(report, problem(error.code === "invalid_request" ? advised(error) : error));
    }
  }

  return card(t("Import"), t("ChatGPT, Claude, mem0, ShareGPT, OpenAI messages, CSV or a bethink export. What is already here is skipped."),
    field(t("File"), file),
    field(user === undefined ? t("Who gets the records that name nobody") : t("What the file calls this user"), other),
    h(".fields", field(t("Encoding"), encoding), field(t("Order of dates"), dates)),
    h("details", h("summary", t("Columns and roles")), h(".fields", field(t("Columns"), columns), field(t("Roles"), roles))),
    revive,
    report,
    h("footer", button(t("Preview the import"), start, { symbol: "upload" })),
  );
}

/** The server's advice names the options of a command. Returns the one of this page's controls that does the same. */
function control(advice) {
  if (/encoding/.test(advice)) return t("The file is not in this encoding. Choose its own under “Encoding”; Chinese files are often GB18030.");
  if (/(day|year)[-_]first/.test(advice)) return t("The file's dates can be read in more than one way. Choose one under “Order of dates”.");
  return /--(column|role)|(columns|roles)=/.test(advice) && t("Say what the file's columns or speakers mean, under “Columns and roles”.");
}

function advised(error) {
  const said = error.quoted ?? error.message;
  return control(said) ? { message: control(said), quoted: said } : error;
}

function describe({ stored, duplicates, erased, expired, bad, problems, users, others }) {
  const left = Object.values(others).reduce((sum, count) => sum + count, 0);
  const names = Object.entries(users).filter(([, count]) => count);
  const advice = new Set(problems.map(({ reason }) => control(reason)).filter(Boolean));
  return [
    counts([[t("New"), stored], [t("Already here"), duplicates], [t("Erased earlier"), erased], [t("Expired"), expired], [t("Other users'"), left], [t("Unreadable"), bad]]),
    names.length > 0 && h("p.soft.small", names.slice(0, MOST_LISTED).map(([name, count]) => `“${name}” (${number(count)})`).join(", "), names.length > MOST_LISTED && ", …"),
    [...advice].map((words) => h("p", words)),
    problems.slice(0, MOST_LISTED).map(({ position, reason }) => h("p.small", h("code", position), " ", told(reason))),
  ];
}
