// Line icons, each one path on a grid of 24.

import { svg } from "../core/dom.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  users: `${ring(9, 8, 3.5)}M2.5 20a6.5 6 0 0 1 13 0M16 4.7a3.5 3.5 0 0 1 0 6.6M18.5 14.8a6 6 0 0 1 3 5.2`,
  sessions: "M3 4h13v10H8l-3.5 3v-3H3zM19.5 8.5H21V18h-1.5v3L16 18h-5",
  profile: `${ring(12, 8, 4)}M4.5 20.5a7.5 6.5 0 0 1 15 0`,
  facts: "M6 3.5h12V21l-6-4.5L6 21zM9.5 8.5h5",
  graph: `${ring(6, 12, 2.5)}${ring(18, 5.5, 2.5)}${ring(18, 18.5, 2.5)}M8.2 10.8l7.6-4.1M8.2 13.2l7.6 4.1`,
  cases: `${ring(12, 12, 9)}${ring(12, 12, 3.5)}M5.6 5.6l3.9 3.9M14.5 14.5l3.9 3.9M18.4 5.6l-3.9 3.9M9.5 14.5l-3.9 3.9`,
  review: "M3 13l3-8h12l3 8v6H3zM3 13h5.5l1 2.5h5l1-2.5H21",
  audit: `${ring(12, 12, 9)}M12 7v5l3.5 2`,
  search: `${ring(10.5, 10.5, 6.5)}M15.5 15.5l5 5`,
  chat: "M4 4.5h16V16H11l-4.5 4v-4H4zM8.5 10.3h7",
  quality: "M4 4v16h16M8.5 16v-4M13 16V7M17.5 16v-6",
  grading: "M4 6.5l1.8 1.8L9 5M4 16.5l1.8 1.8L9 15M13 7h7M13 17h7",
  knowledge: "M12 6.5C10 5 7 4.5 3.5 5v13c3.5-.5 6.5 0 8.5 1.5c2-1.5 5-2 8.5-1.5V5c-3.5-.5-6.5 0-8.5 1.5v13",
  data: "M4.5 6a7.5 3 0 1 0 15 0a7.5 3 0 1 0-15 0v12a7.5 3 0 0 0 15 0V6M4.5 12a7.5 3 0 0 0 15 0",
  system: "M3.5 4.5h17v6h-17zM3.5 13.5h17v6h-17zM7 7.5h.5M7 16.5h.5",
  api: "M8 7l-5 5 5 5M16 7l5 5-5 5M13.5 5l-3 14",
  pin: "M8 3.5h8M9.5 3.5V10L6 15h12l-3.5-5V3.5M12 15v6",
  edit: "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
  undo: "M8.5 4.5L4 9l4.5 4.5M4 9h10.5a5.25 5.25 0 0 1 0 10.5H10",
  erase: "M4 6.5h16M9.5 6.5v-3h5v3M6 6.5l1 14h10l1-14M10 11v5.5M14 11v5.5",
  check: "M4.5 12.5l5 5 10-11",
  cross: "M6 6l12 12M18 6L6 18",
  plus: "M12 5v14M5 12h14",
  back: "M14.5 5l-7 7 7 7",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4 15v5h16v-5",
  download: "M12 4v11M7.5 10.5L12 15l4.5-4.5M4 15v5h16v-5",
  lock: "M5.5 10.5h13v10h-13zM8.5 10.5v-3a3.5 3.5 0 0 1 7 0v3",
  alert: "M12 3.5L21.5 20h-19zM12 10v4.5M12 17.2v.3",
  menu: "M4 6.5h16M4 12h16M4 17.5h16",
  leave: "M10 4H4.5v16H10M10 12h10.5M16 7.5l4.5 4.5-4.5 4.5",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d: PATHS[name] }));
}
