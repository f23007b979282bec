import { fill, h, markCurrent, svg } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link, note } from "../core/router.js";
import { slotName, subjectName } from "../parts/facts.js";
import { button, card, empty, pairs, select } from "../parts/widgets.js";

const MOST_LABEL = 18;
const KINDS = ["person", "place", "organisation", "animal", "thing"];
const WIDE = { width: 760, height: 580, most: 36 };
const NARROW = { width: 440, height: 600, most: 14 };

export async function graph({ user, call, query }) {
  const { entities, relations } = await call("graph");
  if (!entities.length) return empty("graph", t("No entities yet"), t("The graph is drawn from facts, such as “My sister Ana lives in Porto”."));
  const named = new Map(entities.map((entity) => [entity.name, entity]));
  const [canvas, detail] = [h(".card"), h("aside.aside")];
  const names = entities.map(({ name }) => [name, subjectName(name)]);
  const first = [query.centre, "user", entities[0].name].find((name) => named.has(name));
  const chooser = select({ "aria-label": t("Centre"), onchange: ({ target }) => centre(target.value) }, names, first);

  function choose(name) {
    const { kind, facts } = named.get(name);
    const nodes = [...canvas.querySelectorAll(".node")];
    markCurrent(nodes, nodes.find((node) => node.dataset.name === name));
    const valued = (id, text) => h("a", { href: link({ user, page: "facts", fact: id }) }, h("bdi", text));
    const incoming = relations.filter(({ object }) => object === name);
    fill(detail, card(h("bdi", subjectName(name)), sentence(told(kind)),
      pairs(
        ...facts.map((fact) => [slotName(fact.slot), valued(fact.id, fact.value)]),
        ...incoming.map(({ subject, slot, fact }) => [t("{slot} of", { slot: slotName(slot) }), valued(fact, subjectName(subject))]),
      ),
      name !== chooser.value && h("footer", button(t("Put at the centre"), () => centre(name))),
    ));
  }

  function centre(name) {
    chooser.value = name;
    if (name !== first || query.centre) note({ centre: name });
    const size = matchMedia("(max-width: 640px)").matches ? NARROW : WIDE;
    const places = laidOut(name, entities, relations, size);
    fill(canvas,
      drawing(places, named, relations, size, choose),
      h("ul.legend", KINDS.filter((kind) => entities.some((one) => one.kind === kind)).map((kind) => h("li", h(`i.${kind}`), sentence(told(kind))))),
      places.size < entities.length && h("p.soft.small", t("The nearest {n} of {all} entities. Choose another centre to see others.", { n: places.size, all: entities.length })),
    );
    choose(name);
  }

  centre(first);
  return [h(".toolbar", h("label.row", h("span.soft", t("Centre")), chooser)), h(".split", canvas, detail)];
}

/** A tree in rings around the centre, in which each leaf has the same angle. What is unconnected joins the first ring. */
function laidOut(centre, entities, relations, { width, height, most }) {
  const nodes = new Map([[centre, { depth: 0, children: [] }]]);
  function adopt(parent, name) {
    if (nodes.has(name) || nodes.size >= most) return false;
    nodes.set(name, { depth: parent.depth + 1, children: [] });
    return parent.children.push(nodes.get(name));
  }
  function grow() {
    for (const [name, node] of nodes) {
      for (const { subject, object } of relations) if (subject === name || object === name) adopt(node, subject === name ? object : subject);
    }
  }
  grow();
  for (const { name } of entities) if (adopt(nodes.get(centre), name)) grow();

  const leaves = (node) => node.children.reduce((sum, child) => sum + leaves(child), 0) || 1;
  const [rings, turn] = [Math.max(...[...nodes.values()].map(({ depth }) => depth), 1), (2 * Math.PI) / leaves(nodes.get(centre))];
  function place(node, start) {
    const [angle, reach] = [start + (leaves(node) * turn) / 2, (node.depth / rings) ** 0.7];
    node.x = width / 2 + Math.sin(angle) * reach * (width / 2 - 40);
    node.y = height / 2 - Math.cos(angle) * reach * (height / 2 - 44);
    for (const child of node.children) {
      place(child, start);
      start += leaves(child) * turn;
    }
  }
  place(nodes.get(centre), 0.3);
  return nodes;
}

function drawing(places, named, relations, { width, height }, choose) {
  const short = (text) => ([...text].length > MOST_LABEL ? `${[...text].slice(0, MOST_LABEL - 1).join("")}…` : text);
  const radius = (place) => (place.depth ? 15 : 33);
  const shown = relations.filter(({ subject, object }) => subject !== object && places.has(subject) && places.has(object));
  const edges = [...Map.groupBy(shown, ({ subject, object }) => JSON.stringify([subject, object])).values()].map((same) => {
    const [from, to] = [places.get(same[0].subject), places.get(same[0].object)];
    const length = Math.hypot(to.x - from.x, to.y - from.y);
    const along = (far) => [from.x + ((to.x - from.x) * far) / length, from.y + ((to.y - from.y) * far) / length];
    const [x, y] = along((length + radius(from) - radius(to) - 8) / 2);
    const end = along(length - radius(to) - 4);
    const label = short([...new Set(same.map(({ slot }) => told(slot)))].join(", "));
    return svg("g.edge", svg("path", { d: `M${from.x} ${from.y}L${end}`, "marker-end": "url(#arrow)" }), svg("text", { x, y }, label));
  });
  const nodes = [...places].map(([name, place]) => {
    function onkeydown(event) {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      choose(name);
    }
    const acts = { role: "button", tabindex: 0, "aria-label": subjectName(name), "data-name": name, onclick: () => choose(name), onkeydown };
    const outside = place.y < height / 2 ? -radius(place) - 12 : radius(place) + 14;
    return svg(`g.node.${named.get(name).kind}.${place.depth ? "" : "centre"}`, { transform: `translate(${place.x} ${place.y})`, ...acts },
      svg("circle", { r: radius(place) }),
      svg("text", { y: place.depth ? outside : 0 }, short(subjectName(name))),
    );
  });
  const arrow = svg("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" }, svg("path", { d: "M0 0l8 4-8 4z" }));
  return svg("svg.graph", { viewBox: `0 0 ${width} ${height}`, role: "group", "aria-label": t("Graph") }, arrow, edges, nodes);
}
