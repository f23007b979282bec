// The REST reference, drawn from openapi.json.

import { ROOT } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { t, told } from "../core/language.js";
import { note } from "../core/router.js";
import { badge, empty, searchBox, table } from "../parts/widgets.js";

export async function reference({ query, actions }) {
  const source = new URL("openapi.json", ROOT);
  const { paths, components, info } = await (await fetch(source)).json();
  const listed = Object.entries(paths).flatMap(([path, methods]) => Object.entries(methods).map(([method, about]) => ({ path, method, ...about })));
  const results = h(".stack");

  function search(q = "") {
    note({ q });
    const found = listed.filter(({ path, summary }) => `${path} ${summary} ${told(summary)}`.toLowerCase().includes(q.toLowerCase()));
    const groups = [...Map.groupBy(found, ({ tags }) => tags[0]).values()];
    fill(results, found.length ? groups.map((some) => h("ul.card.flush.rows", some.map((one) => operation(one, components.schemas)))) : empty("search", t("No operation matches")));
  }

  fill(actions, badge(info.version), h("a.button", { href: source }, "openapi.json"));
  search(query.q);
  return [h("p.soft", t("Send JSON, with the header “Authorization: Bearer KEY”. The proxy is at /v1/chat/completions, and MCP is at /mcp.")), h(".toolbar", searchBox(t("Search operations"), query.q, search)), results];
}

function operation({ path, method, summary, description, parameters = [], requestBody, responses }, schemas) {
  const json = (part) => part?.content?.["application/json"]?.schema;
  const given = { properties: Object.fromEntries(parameters.map(({ name, schema, description: meaning, in: place }) => [`${name} (${place})`, { description: meaning, ...schema }])) };
  const body = h(".stack");
  const ontoggle = () => fill(body,
    description && h("p.soft", told(description)),
    json(requestBody) && h("pre.command", command(path, json(requestBody), schemas)),
    (requestBody || parameters.length > 0) && h("h3", t("Takes")),
    fields(given, schemas),
    requestBody && (json(requestBody) ? shapes(json(requestBody), schemas) : h("p", t("A file, as the body."))),
    h("h3", t("Returns")),
    json(responses[200]) ? shapes(json(responses[200]), schemas) : h("p", t("A file, as the body.")),
  );
  return h("li", h("details.operation", { ontoggle }, h("summary", badge(method.toUpperCase(), "accent"), h("code", path), h("span.soft", told(summary))), body));
}

/** A request with the example of each field that is needed. */
function command(path, schema, schemas) {
  const { properties, required = [] } = schemas[typeOf(schema)];
  const needed = Object.entries(properties).filter(([name]) => name === "user" || required.includes(name));
  const body = JSON.stringify(Object.fromEntries(needed.map(([name, one]) => [name, one.examples[0]])));
  return `curl ${new URL(path.slice(1), ROOT)} \\\n  -H "Authorization: Bearer $BETHINK_KEY" \\\n  -d '${body}'`;
}

/** A type, and every type that it holds. */
function shapes(schema, schemas) {
  const named = (within) => [...JSON.stringify(within).matchAll(/"#\/components\/schemas\/([^"]+)"/g)].map((match) => match[1]);
  const names = new Set(named(schema));
  for (const name of names) for (const inner of named(schemas[name])) names.add(inner);
  return [!schema.$ref && h("code", typeOf(schema)), [...names].map((name) => [h("code", name), fields(schemas[name], schemas)])];
}

function fields(schema, schemas) {
  const { properties = {}, required = [] } = schema.$ref ? schemas[typeOf(schema)] : schema;
  const list = table(t("Field"), t("Type"), t("Meaning"), t("Example"));
  for (const [name, one] of Object.entries(properties)) {
    const preset = one.default === undefined ? "" : ` = ${JSON.stringify(one.default)}`;
    list.body.append(list.row([h("code", name), required.includes(name) && " *"], h("code", typeOf(one) + preset), one.description, one.examples && h("code", JSON.stringify(one.examples[0]))));
  }
  return list.body.firstChild && list.table;
}

function typeOf({ $ref, anyOf, enum: values, type = "any", items }) {
  if ($ref) return $ref.split("/").pop();
  if (anyOf || values) return (anyOf?.map(typeOf) ?? values.map((value) => JSON.stringify(value))).join(" | ");
  return type === "array" ? `[${typeOf(items ?? {})}]` : type;
}
