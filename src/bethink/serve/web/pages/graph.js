import { fill, h, markCurrent } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { t, told } from "../core/language.js";
import { link, note } from "../core/router.js";
import { slotName, subjectName } from "../parts/facts.js";
import { button, card, empty, pairs, select } from "../parts/widgets.js";

const KINDS = ["person", "place", "organisation", "animal", "thing"];
const MOST_SHOWN = 100;

export async function graph({ user, call, query }) {
  const { entities, relations } = await call("graph");
  if (!entities.length) return empty("graph", t("No entities yet"), t("The graph is drawn from facts, such as “My sister Ana lives in Porto”."));
  const named = new Map(entities.map((entity) => [entity.name, entity]));
  const [canvas, detail] = [h(".card"), h("aside.aside.sheet")];
  const names = entities.map(({ name }) => [name, subjectName(name)]);
  const first = [query.centre, "user", entities[0].name].find((name) => named.has(name));
  const chooser = select({ "aria-label": t("Centre"), onchange: ({ target }) => centre(target.value) }, names, first);

  function choose(name) {
    const { kind, facts } = named.get(name);
    const nodes = [...canvas.querySelectorAll(".node")];
    markCurrent(nodes, nodes.includes(document.activeElement) ? document.activeElement : nodes.find((node) => node.dataset.name === name));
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

  function branch({ name, label, children }) {
    return h("li",
      h(".step", label && h("span.edge", label), h(`button.node.${named.get(name).kind}`, { "data-name": name, onclick: () => choose(name) }, h("bdi", subjectName(name)))),
      children.length > 0 && h("ul", children.map(branch)),
    );
  }

  function centre(name) {
    chooser.value = name;
    if (name !== first || query.centre) note({ centre: name });
    const { roots, size } = trees([name, ...named.keys()], relations);
    fill(canvas,
      h("ul.graph", { "aria-label": t("Graph") }, roots.map(branch)),
      h("ul.legend", KINDS.filter((kind) => entities.some((one) => one.kind === kind)).map((kind) => h("li", h(`i.${kind}`), sentence(told(kind))))),
      size < entities.length && h("p.soft.small", t("The nearest {n} of {all} entities. Choose another centre to see others.", { n: size, all: entities.length })),
    );
    choose(name);
  }

  centre(first);
  return [h(".toolbar", h("label.row", h("span.soft", t("Centre")), chooser)), h(".split", canvas, detail)];
}

/**
 * Returns a tree from the first name outwards, and one for each group that it does not reach.
 * An entity that several relations lead to stands at the end of each, so that no lines cross.
 */
function trees(names, relations) {
  const [roots, placed, unused] = [[], new Set(), new Set(relations)];
  for (const start of names) {
    if (placed.has(start) || placed.size >= MOST_SHOWN) continue;
    const queue = [{ name: start, children: [] }];
    roots.push(queue[0]);
    placed.add(start);
    // The first to name a place or a thing would otherwise take the others who name it as its branches.
    for (const isOutward of [true, false]) {
      for (const node of queue) {
        for (const relation of unused) {
          const [near, far] = relation.subject === node.name ? [relation.subject, relation.object] : [relation.object, relation.subject];
          const isIncoming = near !== relation.subject;
          if (near !== node.name || (isIncoming && isOutward) || (!placed.has(far) && placed.size >= MOST_SHOWN)) continue;
          unused.delete(relation);
          const slot = slotName(relation.slot);
          const child = { name: far, label: isIncoming ? t("{slot} of", { slot }) : slot, children: [] };
          node.children.push(child);
          if (!placed.has(far)) queue.push(child);
          placed.add(far);
        }
      }
    }
  }
  return { roots, size: placed.size };
}
