// English is written in place, and is the key by which the Chinese is found.

const STORED = "bethink.language";

export let language = "en";
let strings = {};
let phrases = new Map();
let patterns = [];

export function chooseLanguage(chosen) {
  localStorage.setItem(STORED, chosen);
}

export async function loadLanguage() {
  const wanted = (localStorage.getItem(STORED) ?? navigator.language).startsWith("zh") ? "zh" : "en";
  if (wanted === language) return;
  const read = async (name) => (wanted === "zh" ? (await fetch(`zh/${name}.json`)).json() : {});
  const [own, servers] = await Promise.all([read("strings"), read("phrases")]);
  [language, strings, phrases] = [wanted, own, new Map(Object.entries(servers))];
  patterns = [...phrases].filter(([english]) => english.includes("{}")).map(([english, to]) => [pattern(english), to]);
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
}

/** The console's own words, always as a literal. A bar divides the singular from the plural, by the value `n`. */
export function t(english, values = {}) {
  const [one, many = one] = (strings[english] ?? english).split("|");
  return (values.n === 1 ? one : many).replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString(language));
}

/** The server's words: a status, a slot or a reason. One that is not known stays as it is. */
export function told(english) {
  if (phrases.has(english)) return phrases.get(english);
  for (const [shape, translation] of patterns) {
    const match = shape.exec(english);
    if (match) return translation.replace(/\{(\d)\}/g, (_, at) => phrases.get(match[at]) ?? match[at]);
  }
  return english;
}

function pattern(english) {
  const literal = (text) => text.replace(/[.*+?^$()|[\]\\]/g, "\\$&");
  return new RegExp(`^${english.split("{}").map(literal).join("(.+)")}$`, "s");
}
