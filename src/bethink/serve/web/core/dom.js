// Builds elements. A string only ever becomes a text node or an attribute's value, so stored markup stays text.

const SVG = "http://www.w3.org/2000/svg";

/** `h("a.button", {href, onclick}, "text")`. The properties may be left out; `vars` sets CSS custom properties. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return furnish(document.createElementNS(SVG, tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

/** Marks one child of a list as the current one. */
export function markCurrent(elements, chosen) {
  for (const element of elements) element.setAttribute("aria-current", element === chosen);
}

/** Runs single-key shortcuts until the page is left, except while somebody types or a dialog is open. */
export function shortcuts(signal, actions) {
  const listener = (event) => {
    const typing = event.target.closest("input:not([type=checkbox]), textarea, select, dialog");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    if (!event.repeat) actions[event.key]();
  };
  addEventListener("keydown", listener, { signal });
}

function furnish(element, classes, rest) {
  const properties = rest[0]?.constructor === Object ? rest.shift() : {};
  element.classList.add(...classes.filter(Boolean));
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null || value === false) continue;
    if (name === "vars") for (const [key, size] of Object.entries(value)) element.style.setProperty(`--${key}`, size);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

function nodes(children) {
  return children.flat(Infinity).filter((child) => child || child === 0);
}
