// The roll under the camera: its figures, its map and its defects' pictures.

import { $, capital, command, distance, element, explain, get, repeat, report, request, tell, toast, write } from "./common.js";
import { drawMap, projection } from "./map.js";

const CHECK_MS = 500;
const REFRESH_MS = 3000;
const CARDS_AT_ONCE = 12;
const FINGER_PX = 18;
const ZOOM = 6;

let state = null;
let roll = null;
let defects = [];
let loaded = { tag: null, atMs: 0 };
let zoomed = null;
let cards = CARDS_AT_ONCE;

const stretch = () => zoomed ?? { from: roll.start, to: Math.max(roll.end, roll.start + 1) };
const place = (defect) => distance(defect.along - roll.start, roll.mm_per_px);
const pictureOf = (defect) => `/api/rolls/${roll.id}/defects/${defect.number}.jpg?score=${defect.score}`;
const inStretch = () =>
  zoomed ? defects.filter((it) => it.along + it.length / 2 >= zoomed.from && it.along - it.length / 2 <= zoomed.to) : defects;

export function showRoll(news) {
  state = news;
  const current = roll?.id === state.roll_id;
  write("#roll-name", state.roll);
  write("#along", distance(state.along - (current ? roll.start : 0), state.mm_per_px));
  write("#defect-count", `${state.defects - (current ? roll.ungraded : 0)}`);
  write("#fabric-name", state.fabric || "None");
}

async function load() {
  const path = `/api/rolls/${state.roll_id}`;
  const [news, response] = await Promise.all([get(path), request(`${path}/defects`, {}, 30000)]);
  const tag = response.headers.get("ETag");
  if (tag !== loaded.tag) {
    defects = (await response.json()).map(([number, kind, score, along, across, length, width, running, graded, withdrawn, period, returns]) => (
      { number, kind, score, along, across, length, width, running, graded, withdrawn, period, returns }
    ));
  }
  if (news.id !== roll?.id) {
    [zoomed, cards] = [null, CARDS_AT_ONCE];
    $("#defect").close();
  }
  // As in the report: the log's defects and gaps can be newer than the roll's length.
  const places = [news.start, news.end, ...news.gaps.flat()].concat(defects.filter((it) => it.graded).map((it) => it.along));
  const [start, end] = [places.reduce((a, b) => Math.min(a, b)), places.reduce((a, b) => Math.max(a, b))];
  const across = defects.reduce((most, it) => Math.max(most, it.across), news.width || 1);
  roll = { ...news, start, end: Math.max(end, state.along), across, ungraded: defects.filter((it) => !it.graded).length };
  loaded = { tag, atMs: performance.now(), stop: state.stop };
  draw();
}

async function follow() {
  if (!state?.roll_id || $("[data-tab=roll]").hidden) return;
  const behind = roll?.id !== state.roll_id || roll.defects !== state.defects || loaded.stop !== state.stop;
  if (!behind && performance.now() - loaded.atMs < REFRESH_MS) return;
  await load().catch((error) => write("#map-hint", `The map is behind. ${explain(error)}`));
}

function card(defect) {
  const title = element("span", {}, `${defect.number} ${capital(defect.kind)}`);
  title.dataset.kind = defect.kind;
  return element(
    "button",
    { className: defect.graded ? "" : "ungraded", onclick: () => open(defect) },
    element("img", { src: pictureOf(defect), alt: "", loading: "lazy" }),
    title,
    element("small", {}, defect.graded ? place(defect) : defect.withdrawn ? "withdrawn" : "not graded"),
  );
}

let shownCards = new Map();
function draw() {
  if (!roll || !$("#map").clientWidth) return;
  const shown = inStretch();
  drawMap(stretch(), roll, shown, state.along);
  // A card that has not changed stays, with its picture and any finger on it.
  const keyed = shown.slice(-cards).reverse().map((it) => [JSON.stringify([roll.id, it, place(it)]), it]);
  const wanted = new Map(keyed.map(([key, it]) => [key, shownCards.get(key) ?? card(it)]));
  for (const [key, made] of shownCards) if (!wanted.has(key)) made.remove();
  [...wanted.values()].forEach((made, i) => {
    if ($("#defects").children[i] !== made) $("#defects").insertBefore(made, $("#defects").children[i] ?? null);
  });
  shownCards = wanted;
  $("#more-defects").hidden = shown.length <= cards;
  $("#whole-roll").hidden = !zoomed;
  write("#map-hint", defects.length ? "Tap a picture or a mark to see a defect, or the map to zoom in." : "No defects have been found in this roll.");
}

function open(defect) {
  const size = (length) => Math.max(Math.round(length), 1);
  const facts = [
    `At ${place(defect)}, ${size(defect.length)} × ${size(defect.width)} ${roll.mm_per_px ? "mm" : "px"}.`,
    `Score ${defect.score}; the alarm is at 1000.`,
    defect.running ? "It runs along the cloth." : "",
    defect.period ? `It has come ${defect.returns + 1} times, every ${size(defect.period)} ${roll.mm_per_px ? "mm" : "px"}.` : "",
    defect.withdrawn ? "It is withdrawn: later frames showed good cloth at its place." : "",
    defect.graded || defect.withdrawn ? "" : "It is not graded: it was called good, or has not moved with the cloth for long enough.",
  ];
  const query = `?roll=${roll.id}`;
  write("#defect h2", `Defect ${defect.number}: ${defect.kind}`);
  write("#defect-facts", facts.join(" "));
  $("#defect img").removeAttribute("src");
  $("#defect img").src = pictureOf(defect);
  $("#learn form").onsubmit = () => {
    toast("Learning…");
    command("GoodCloth", { number: defect.number }, query)
      .then(toast, (error) => (toast(""), tell("It was not learnt", explain(error))))
      .then(() => (loaded.atMs = 0));
  };
  // What was withdrawn was lint, and must not be learnt as cloth.
  $("#defect .hint").hidden = $("#defect [data-opens=learn]").hidden = Boolean(defect.withdrawn);
  $("#defect").showModal();
}

$("#map").onclick = ({ offsetX, offsetY }) => {
  if (!roll) return;
  const { x, y, placeAt } = projection(stretch(), roll);
  const away = (it) => Math.hypot(x(it.along) - offsetX, y(it.across) - offsetY);
  const near = inStretch().filter((it) => away(it) < FINGER_PX).sort((a, b) => away(a) - away(b));
  const half = (stretch().to - stretch().from) / ZOOM / 2;
  const closest = half < roll.across / 8;
  if (near.length === 1 || (near.length && closest)) return open(near[0]);
  if (closest) return;
  const from = Math.max(Math.min(placeAt(offsetX) - half, roll.end - 2 * half), roll.start);
  [zoomed, cards] = [{ from, to: from + 2 * half }, CARDS_AT_ONCE];
  draw();
};
$("#whole-roll").onclick = () => ((zoomed = null), draw());
$("#more-defects").onclick = () => ((cards += 2 * CARDS_AT_ONCE), draw());
$("#new-roll form").onsubmit = ({ target }) => report(command("NewRoll", { name: target.elements.roll.value }));
new ResizeObserver(draw).observe($("#map"));
repeat(follow, CHECK_MS);
